//! What `install` writes for these clients.

use serde_json::json;

use crate::install::{Home, program};

const PLUGIN: &str = ".config/opencode/plugins/askbridge.js";
const CONFIG: &str = ".config/askbridge/config.toml";

#[test]
fn hooks_join_the_users_own_and_leave_them_as_they_were() {
    let grouped = |event: &str| {
        format!(
            "{{\n\t// mine\n\t\"hooks\": {{\n\t\t\"{event}\": [\n\t\t\t\
             {{\"hooks\": [{{\"type\": \"command\", \"command\": \"say done\"}}]}},\n\t\t]\n\t}}\n}}"
        )
    };
    let flat = "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [\n      { \"command\": \"say done\" }\n    ]\n  }\n}\n";
    for (client, file, text) in [
        ("codex", ".codex/hooks.json", grouped("Stop")),
        ("gemini", ".gemini/settings.json", grouped("AfterAgent")),
        ("cursor", ".cursor/hooks.json", flat.to_owned()),
    ] {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        for original in [text, windows] {
            let home = Home::new();
            home.write(file, &original);
            home.install(&[client, "--follow-ups"]);
            let ours = format!("hook --client {client} --follow-ups --delay 30s");
            assert!(home.read(file).contains(&ours), "{}", home.read(file));
            assert!(!home.install(&[client, "--follow-ups"]).contains("Updated"));

            home.write(
                file,
                &home
                    .read(file)
                    .replace("--delay 30s", "--delay 2m --binding b"),
            );
            home.install(&[client]);
            let now = home.read(file);
            assert!(now.contains("--delay 2m --binding b") && now.contains("say done"));
            assert!(
                !now.contains("--follow-ups") && !now.contains("30s"),
                "{now}"
            );
            home.install(&[client, "--uninstall"]);
            assert_eq!(home.read(file), original);
        }
    }
}

/// The editing library breaks such a list into lines, so only its content comes back unchanged.
#[test]
fn a_list_on_one_line_keeps_its_hooks() {
    let home = Home::new();
    let original = json!({"version": 1, "hooks": {"stop": [{"command": "say done"}]}});
    home.write(".cursor/hooks.json", &original.to_string());
    home.install(&["cursor"]);
    let stop = &home.json(".cursor/hooks.json")["hooks"]["stop"];
    assert_eq!(stop.as_array().map(Vec::len), Some(2));
    home.install(&["cursor", "--uninstall"]);
    assert_eq!(home.json(".cursor/hooks.json"), original);
}

#[test]
fn our_flags_are_replaced_wherever_the_user_has_left_them() {
    let home = Home::new();
    let command = "askbridge hook --binding ops --client codex --permissions --delay 5s --follow-ups \
                   && tell --client me";
    let group = json!({"hooks": [{"type": "command", "command": command}]});
    home.write(
        ".codex/hooks.json",
        &json!({"hooks": {"Stop": [group]}}).to_string(),
    );
    home.install(&["codex"]);
    assert_eq!(
        home.json(".codex/hooks.json")["hooks"]["Stop"][0]["hooks"][0]["command"],
        format!(
            "{} hook --client codex --binding ops --delay 5s && tell --client me",
            program()
        )
    );

    home.install(&["opencode", "--follow-ups"]);
    let plugin = home.read(PLUGIN).replace(
        r#""hook","--client""#,
        r#""hook","--binding","ops","--client""#,
    );
    home.write(PLUGIN, &plugin);
    home.install(&["opencode"]);
    let flags = r#""hook","--client","opencode","--binding","ops","--delay","30s"];"#;
    assert!(home.read(PLUGIN).contains(flags), "{}", home.read(PLUGIN));
}

#[test]
fn a_hook_that_waits_for_chat_may_outlast_its_card() {
    let home = Home::new();
    home.install(&["gemini", "--follow-ups"]);
    home.install(&["cursor", "--follow-ups"]);
    let day = 24 * 3600;
    let gemini = &home.json(".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0];
    assert!(gemini["timeout"].as_u64() > Some(day * 1000));
    let cursor = home.json(".cursor/hooks.json");
    assert_eq!(cursor["version"], 1);
    assert!(cursor["hooks"]["stop"][0]["timeout"].as_u64() > Some(day));
    assert_eq!(
        cursor["hooks"]["stop"][0].get("loop_limit"),
        Some(&json!(null))
    );
}

#[test]
fn the_plugin_keeps_the_users_flags_and_replaces_no_other_file() {
    let home = Home::new();
    home.install(&["opencode", "--permissions"]);
    let written = home.read(PLUGIN);
    assert!(written.contains(&format!("const SERVER = {};", json!([program(), "mcp"]))));
    assert!(
        !home
            .install(&["opencode", "--permissions"])
            .contains("Updated")
    );
    let formatted = written.replace(r#""30s"]"#, "'2m',\r\n  '--binding', \"b\", // mine\r\n]");
    home.write(PLUGIN, &formatted);
    home.install(&["opencode", "--follow-ups"]);
    let hook = json!([
        program(),
        "hook",
        "--client",
        "opencode",
        "--follow-ups",
        "--delay",
        "2m",
        "--binding",
        "b"
    ]);
    assert!(home.read(PLUGIN).contains(&format!("const HOOK = {hook};")));
    home.install(&["opencode", "--uninstall"]);
    assert!(!home.path(PLUGIN).exists());

    home.write(PLUGIN, "export const Mine = 1;\n");
    for flags in [&["opencode"][..], &["opencode", "--uninstall"]] {
        assert!(home.run(flags, &[], 1).contains("rename it"));
    }
    assert_eq!(home.read(PLUGIN), "export const Mine = 1;\n");
    home.run(&["opencode"], &[("XDG_CONFIG_HOME", "moved")], 0);
    assert!(home.path("moved/opencode/plugins/askbridge.js").exists());
}

#[test]
fn a_client_passes_on_what_the_bridge_needs_but_no_persons_token() {
    let config = "# ${IN_A_COMMENT}\n[connections.tg]\ntoken = \"${BOT_TOKEN}\"\n\
                  api_url = \"$${LITERAL}${HOST}:${PORT}${pasted_dummy}\"\n\
                  [people.ana]\ntoken = \"${ANA_TOKEN}\"\n";
    let variables = [
        ("BOT_TOKEN", "dummy"),
        ("HTTPS_PROXY", "http://dummy.invalid"),
    ];
    for (client, file) in [
        ("codex", ".codex/config.toml"),
        ("gemini", ".gemini/settings.json"),
        ("cursor", ".cursor/mcp.json"),
    ] {
        let home = Home::new();
        home.write(CONFIG, config);
        assert!(home.run(&[client], &variables, 0).contains("ANA_TOKEN"));
        let written = home.read(file);
        for name in ["BOT_TOKEN", "HOST", "PORT", "HTTPS_PROXY"] {
            assert!(written.contains(name), "{written}");
        }
        for word in ["IN_A_COMMENT", "LITERAL", "ANA_TOKEN", "dummy"] {
            assert!(!written.contains(word), "{written}");
        }
        // A client with a token of its own starts no bridge.
        let home = Home::new();
        home.write(CONFIG, config);
        home.run(&[client], &[("ASKBRIDGE_TOKEN", "dummy")], 0);
        assert!(!home.read(file).contains("BOT_TOKEN"));
    }
}
