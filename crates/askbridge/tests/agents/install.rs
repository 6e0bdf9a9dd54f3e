//! `askbridge install`, in a scratch home.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::BINARY;

const SETTINGS: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const SERVER_FILES: [(&str, &str); 3] = [
    ("claude", ".claude.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/mcp.json"),
];

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Returns all that it printed.
    pub fn run(&self, arguments: &[&str], variables: &[(&str, &str)], code: i32) -> String {
        let mut command = Command::new(BINARY);
        command.arg("install").args(arguments).current_dir(&self.0);
        command.env_clear().env("HOME", self.0.path());
        // With no fixed port, `install` has no bridge to ask about a token.
        command.env("ASKBRIDGE_LISTEN", "127.0.0.1:0");
        let output = command.envs(variables.iter().copied()).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub fn install(&self, arguments: &[&str]) -> String {
        self.run(arguments, &[], 0)
    }
}

pub fn program() -> String {
    fs::canonicalize(BINARY).unwrap().display().to_string()
}

#[test]
fn each_client_gets_the_server_and_is_told_what_reaches_chat() {
    let home = Home::new();
    for (client, file) in SERVER_FILES {
        let said = home.install(&[client]);
        assert!(said.contains("will reach chat") && said.contains("will stay in"));
        assert!(said.contains("no configuration yet"));
        let server = &home.json(file)["mcpServers"]["askbridge"];
        assert_eq!(server["command"], program());
        assert_eq!(server["args"], json!(["mcp"]));
    }
    assert!(home.install(&["codex"]).contains("review new hooks"));
    let config: toml::Table = home.read(CODEX).parse().unwrap();
    let server = &config["mcp_servers"]["askbridge"];
    assert_eq!(server["command"].as_str(), Some(program().as_str()));
    assert_eq!(
        server["default_tools_approval_mode"].as_str(),
        Some("approve")
    );
}

#[test]
fn installing_twice_and_uninstalling_keep_the_users_files() {
    let servers = "{\n    // mine\n    \"z\": 1.0,\n    \"mcpServers\": {\n        \
        \"b\": { \"command\": \"b\" } /* too */\n    }\n}\n";
    let settings = "{\n  \"permissions\": {\n    \"allow\": [\"Bash(ls)\"]\n  },\n  \"hooks\": {\n    \
        \"Stop\": [\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"my hook\"}]}\n    ]\n  }\n}\n";
    let toml = "# mine\nmodel = 'x' # too\n\n[mcp_servers.b]\ncommand = \"b\"\n\n[tui]\na = 1\n";
    let mut cases: Vec<_> = SERVER_FILES
        .map(|(client, file)| (client, file, servers))
        .into();
    cases.extend([
        ("claude", SETTINGS, settings),
        ("codex", CODEX, toml),
        (
            "codex",
            CODEX,
            "[mcp_servers.b]\ncommand = \"b\"\n\n[tui]\n# a = 1\n",
        ),
    ]);
    for (client, file, text) in cases {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        for original in [text, &windows] {
            let home = Home::new();
            home.write(file, original);
            home.install(&[client]);
            let once = home.read(file);
            assert!(once.contains("askbridge"));
            assert!(!home.install(&[client]).contains("Updated"));
            home.install(&[client, "--uninstall", "--dry-run"]);
            assert_eq!(home.read(file), once);
            home.install(&[client, "--uninstall"]);
            assert_eq!(home.read(file), *original);
        }
    }
}

#[test]
fn codex_may_list_its_servers_inline_or_dotted() {
    for text in [
        "mcp_servers = { b = { command = \"b\" } }\n# end\n",
        "mcp_servers.b.command = \"b\"\n",
    ] {
        let home = Home::new();
        home.write(CODEX, text);
        home.install(&["codex"]);
        let config: toml::Table = home.read(CODEX).parse().unwrap();
        assert!(config["mcp_servers"]["b"].get("command").is_some());
        assert!(config["mcp_servers"]["askbridge"].get("command").is_some());
    }
}

#[test]
fn permissions_are_asked_for_and_the_users_own_flags_stay() {
    let home = Home::new();
    let old = json!({"type": "command", "command": "A=1 '/old place/askbridge' hook --binding b"});
    let group = json!({"matcher": "AskUserQuestion", "hooks": [old]});
    home.write(
        SETTINGS,
        &json!({"hooks": {"PermissionRequest": [group]}}).to_string(),
    );
    let server = json!({"command": "old", "args": ["mcp", "--wait", "5m"], "alwaysLoad": false});
    home.write(
        ".claude.json",
        &json!({"mcpServers": {"askbridge": server}}).to_string(),
    );
    for (flags, matcher) in [
        (&["claude", "--permissions"][..], Value::Null),
        (&["claude"], json!("AskUserQuestion")),
    ] {
        let said = home.install(flags);
        assert_eq!(said.contains("add --permissions"), matcher.is_string());
        let groups = &home.json(SETTINGS)["hooks"]["PermissionRequest"];
        assert_eq!(groups.as_array().unwrap().len(), 1);
        assert_eq!(groups[0]["matcher"], matcher);
        let command = groups[0]["hooks"][0]["command"].as_str().unwrap();
        assert!(command.starts_with("A=1 ") && command.ends_with(" hook --delay 30s --binding b"));
        assert!(command.contains(&program()));
    }
    let server = &home.json(".claude.json")["mcpServers"]["askbridge"];
    assert_eq!(server["args"], json!(["mcp", "--wait", "5m"]));
    assert_eq!(server["alwaysLoad"], false);
    assert!(
        home.run(&["gemini", "--permissions"], &[], 2)
            .contains("cannot grant a permission")
    );
}

#[test]
fn follow_ups_come_and_go_and_the_users_own_delay_stays() {
    let home = Home::new();
    home.install(&["claude"]);
    let plain = home.read(SETTINGS).replace("--delay 30s", "--delay 2m");
    home.write(SETTINGS, &plain);
    assert!(!home.install(&["claude"]).contains("Updated"));

    home.install(&["claude", "--follow-ups"]);
    let settings = home.json(SETTINGS);
    let [group] = &settings["hooks"]["Stop"].as_array().unwrap()[..] else {
        panic!("{settings}");
    };
    let command = format!("{} hook --follow-ups --delay 2m", program());
    assert_eq!(group["hooks"][0]["command"], command);
    assert_eq!(group["hooks"][0]["asyncRewake"], true);
    assert_eq!(settings["env"]["CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"], "100");

    home.install(&["claude"]);
    let text = home.read(SETTINGS);
    assert!(
        ["--follow-ups", "asyncRewake", "BLOCK_CAP"]
            .iter()
            .all(|word| !text.contains(word))
    );
}

#[test]
fn forms_are_hooked_only_for_the_servers_last_named() {
    let home = Home::new();
    let group = json!({"hooks": [{"type": "command", "command": "askbridge hook --binding b"}]});
    let hooks = json!({"Elicitation": [group], "PermissionRequest": [group]});
    home.write(SETTINGS, &json!({"hooks": hooks}).to_string());
    for (servers, flags) in [
        (&[][..], None),
        (
            &["travel", "my crm"],
            Some("--forms travel --forms 'my crm'"),
        ),
        (&["travel"], Some("--forms travel")),
        (&[], None),
    ] {
        let named = servers.iter().flat_map(|server| ["--forms", server]);
        home.install(&["claude"].into_iter().chain(named).collect::<Vec<_>>());
        let command = flags.map(|flags| format!("{} hook {flags} --binding b", program()));
        let hooks = &home.json(SETTINGS)["hooks"];
        assert_eq!(
            hooks["Elicitation"][0]["hooks"][0]["command"],
            json!(command)
        );
    }
}

#[test]
fn a_named_configuration_is_quoted_for_the_shell() {
    let home = Home::new();
    let name = "it's $my hook.toml";
    home.write(name, "");
    assert!(
        home.install(&["claude", "--config", name])
            .contains("local_agent")
    );
    assert!(
        !home
            .install(&["claude", "--config", name])
            .contains("Updated")
    );
    let hook = &home.json(SETTINGS)["hooks"]["Stop"][0]["hooks"][0]["command"];
    let script = format!("printf '%s\\n' {}", hook.as_str().unwrap());
    let words = Command::new("/bin/sh")
        .env_clear()
        .args(["-c", &script])
        .output();
    let config = home.path(name).canonicalize().unwrap();
    let expected = format!("{}\n--config\n{}\nhook\n", program(), config.display());
    assert_eq!(String::from_utf8(words.unwrap().stdout).unwrap(), expected);
    home.install(&["claude", "--uninstall"]);
    assert_eq!(home.json(SETTINGS), json!({}));
}

#[test]
fn tokens_are_referred_to_and_never_saved() {
    let home = Home::new();
    for (client, file, reference) in [
        (
            "codex",
            "moved/config.toml",
            r#"env_vars = ["ASKBRIDGE_LISTEN", "ASKBRIDGE_TOKEN"]"#,
        ),
        ("gemini", ".gemini/settings.json", "${ASKBRIDGE_TOKEN}"),
        ("cursor", ".cursor/mcp.json", "${env:ASKBRIDGE_TOKEN}"),
    ] {
        let variables = [("ASKBRIDGE_TOKEN", "dummy-token"), ("CODEX_HOME", "moved")];
        home.run(&[client], &variables, 0);
        assert!(home.read(file).contains(reference));
        assert!(!home.read(file).contains("dummy-token"));
    }
}

#[test]
fn a_dry_run_and_a_needless_uninstall_write_nothing() {
    let home = Home::new();
    for client in ["claude", "codex", "opencode", "gemini", "cursor"] {
        assert!(home.install(&[client, "--dry-run"]).contains(&program()));
        assert!(home.install(&[client, "--uninstall"]).contains("no change"));
    }
    assert_eq!(home.0.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_malformed_file_is_named_and_nothing_is_written() {
    let remote = r#"{"mcpServers": {"askbridge": {"url": "x"}}}"#;
    for (client, file, text, named) in [
        (
            "claude",
            SETTINGS,
            "{\n\"key\": \"dummy\" \"b\": 2}",
            "line 2",
        ),
        ("claude", SETTINGS, "[]", "one JSON object"),
        (
            "claude",
            SETTINGS,
            r#"{"hooks": {"Stop": {}}}"#,
            "`Stop` must be a list",
        ),
        ("claude", SETTINGS, r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        ("cursor", ".cursor/mcp.json", remote, "by URL"),
        ("codex", CODEX, "a = 1\nkey = \"dummy", "line 2"),
        ("codex", CODEX, "mcp_servers = 1", "must be a table"),
    ] {
        let home = Home::new();
        home.write(file, text);
        let said = home.run(&[client], &[], 1);
        assert!(said.contains(file) && said.contains(named), "{said}");
        assert!(!said.contains("dummy"), "{said}");
        assert_eq!(home.read(file), text);
        assert!(!home.path(".claude.json").exists());
    }
}

#[test]
fn links_and_modes_are_kept() {
    let home = Home::new();
    let real = home.path("dotfiles/claude.json");
    home.write("dotfiles/claude.json", "{}");
    symlink(&real, home.path(".claude.json")).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(home.run(&["claude"], &[], 1).contains("read-only"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    home.install(&["claude"]);
    assert!(home.path(".claude.json").is_symlink());
    assert!(home.read("dotfiles/claude.json").contains("askbridge"));
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(real), mode(home.path(SETTINGS))), (0o640, 0o600));
}
