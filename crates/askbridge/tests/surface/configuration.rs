//! Each rule of the configuration file, with its line and its mend.

use askbridge_testkit::Bridge;
use futures::future::join_all;

use crate::BINARY;
use crate::support::{Home, Ran, request, run};

const VALID: &str = r#"[server]
listen = "127.0.0.1:7466"
local_agent = "deployer"
[connections.tg]
platform = "telegram"
token = "1:hush-bot-token"
[people.ana]
accounts = ["tg:1001"]
token = "hush-ana-token"
[bindings.ops]
to = [{ connection = "tg", chat = -1001234, thread = 7 }]
responders = ["ana"]
timeout = "4h"
[agents.deployer]
token = "${DEPLOYER_TOKEN}"
bindings = ["ops"]
"#;

/// The line to replace, its replacement, and the start of what is said after "line ".
#[rustfmt::skip]
const MISTAKES: &[(usize, &str, &str)] = &[
    (2, r#"lisen = "x""#, "2: unknown key server.lisen; did you mean `listen`?"),
    (2, "listen = 7466", "2: server.listen must be an IP address and port"),
    (3, r#"local_agent = "deploy""#, "3: server.local_agent names no agent: `deploy`; did you mean `deployer`?"),
    (4, "[connection.tg]", "4: unknown key connection; did you mean `connections`?"),
    (5, r#"platform = "irc""#, "5: connections.tg.platform must be one of: telegram"),
    (5, r#"platform = "slack""#, "4: connections.tg.app_token is missing; add"),
    (5, r#"platform = "relay""#, "4: connections.tg.secret is missing; add"),
    (6, "", "4: connections.tg.token is missing; add"),
    (6, "token = hush-bot-token", "6: "),
    (6, r#"token = "hush-bot-token"#, "6: "),
    (6, r#"tokn = "hush-bot-token""#, "6: unknown key connections.tg.tokn; did you mean `token`?"),
    (8, r#"accounts = ["tg:@ana"]"#, "8: people.ana.accounts[0] needs a user id, never a name"),
    (8, r#"accounts = ["tgg:1"]"#, "8: people.ana.accounts[0] names no connection: `tgg`; did you mean `tg`?"),
    (8, r#"accounts = ["1:hush-bot-token"]"#, "8: people.ana.accounts[0] names no connection"),
    (8, r#"admin = "yes""#, "8: people.ana.admin must be true or false"),
    (8, r#"token_file = "x""#, "8: people.ana.token_file cannot be given beside `token`"),
    (9, r#"token = " ""#, "9: people.ana.token is empty"),
    (9, r#"token = "hush token""#, "9: people.ana.token holds a space"),
    (9, r#"token = "${UNSET}""#, "9: people.ana.token needs the environment variable UNSET; set it"),
    (9, r#"token = "${hush_token}""#, "9: people.ana.token needs the environment variable"),
    (9, r#"token = "1:hush-bot-token""#, "9: people.ana.token is the same as connections.tg.token"),
    (9, r#"token = "hush-agent-token""#, "15: agents.deployer.token is the same as people.ana.token"),
    (9, r#"token_file = "hush-ana-token""#, "9: people.ana.token_file cannot be read"),
    (9, r#"token_sha256 = "hush-ana-token""#, "9: people.ana.token_sha256 must be the token's SHA-256"),
    (11, r##"to = [{ connection = "tg", chat = "#ops" }]"##, "11: bindings.ops.to[0].chat must be the chat's id"),
    (11, "to = [\n{ connection = \"tg\", chat = 1, buton = false }]", "12: unknown key bindings.ops.to[0].buton; did you mean `buttons`?"),
    (12, "", "10: bindings.ops.responders is missing; add"),
    (12, "responders = []", "12: bindings.ops.responders is empty; list who may answer"),
    (12, r#"responder = ["ana"]"#, "12: unknown key bindings.ops.responder; did you mean `responders`?"),
    (12, r#"responders = ["antonio"]"#, "12: bindings.ops.responders[0] names no person: `antonio`; define it first"),
    (12, r#"responders = ["anyon"]"#, "12: bindings.ops.responders[0] names no person: `anyon`; did you mean `anyone`?"),
    (12, r#"responders = ["anna"]"#, "12: bindings.ops.responders[0] names no person: `anna`; did you mean `ana`?"),
    (12, r#"responders = ["${DEPLOYER_TOKEN}"]"#, "12: bindings.ops.responders[0] names no person"),
    (13, "timeout = 900", "13: bindings.ops.timeout must be a duration with its unit"),
    (13, r#"timeout = "2y""#, "13: bindings.ops.timeout is more than a year"),
    (13, r#"claim = "some""#, "13: bindings.ops.claim must be one of: careful, all, off"),
    (13, r#"Responders = ["anyone"]"#, "13: bindings.ops.Responders differs from `responders` only in letter case"),
    (13, "[people.Ana]", "13: people.Ana differs from `ana` only in letter case"),
    (16, r#"bindings = ["opps"]"#, "16: agents.deployer.bindings[0] names no binding: `opps`; did you mean `ops`?"),
    (16, "max_open = 0", "16: agents.deployer.max_open must be a whole number above 0"),
];

async fn check(text: &str) -> Ran {
    let home = Home::new();
    home.write("team.toml", text);
    let mut command = home.command(&["check", "--config", "team.toml"]);
    command.env("DEPLOYER_TOKEN", "hush-agent-token");
    run(command).await
}

#[tokio::test]
async fn each_mistake_gives_its_line_and_mend_and_no_token() {
    assert!(check(VALID).await.output().contains("is valid"));
    join_all(MISTAKES.iter().map(async |(line, replacement, said)| {
        let mut lines: Vec<&str> = VALID.lines().collect();
        lines[line - 1] = replacement;
        let ran = check(&lines.join("\n")).await;
        ran.is(1, "", &format!("team.toml, line {said}"));
        assert!(!ran.stderr.contains("hush"), "{ran:?}");
    }))
    .await;
}

#[tokio::test]
async fn every_mistake_is_listed_at_once_and_doubts_are_warnings() {
    let ran = check(&VALID.replace("4h", "soon").replace("telegram", "irc")).await;
    assert!(
        ran.stderr.contains("line 5:") && ran.stderr.contains("line 13:"),
        "{ran:?}"
    );
    let ran = check(
        &VALID
            .replace("\"tg:1001\"", "")
            .replace("timeout = \"4h\"", "inbox = false"),
    )
    .await;
    assert!(
        ran.code == Some(0) && ran.stderr.contains("line 10: nobody can answer"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn the_flag_wins_over_the_variable_and_that_over_the_usual_file() {
    let home = Home::new();
    run(home.command(&["check"])).await.is(1, "", "--config");
    for name in [
        ".config/askbridge/config.toml",
        "variable.toml",
        "flag.toml",
    ] {
        home.write(name, "");
    }
    for (arguments, variable, used) in [
        (&["check"][..], "", "config.toml"),
        (&["check"], "variable.toml", "variable.toml"),
        (
            &["check", "--config", "flag.toml"],
            "variable.toml",
            "flag.toml",
        ),
    ] {
        let mut command = home.command(arguments);
        command.env("ASKBRIDGE_CONFIG", variable);
        assert!(run(command).await.output().contains(used));
    }
}

#[tokio::test]
async fn tokens_work_from_a_file_and_as_a_hash() {
    // The SHA-256 of "abc".
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let config = format!(
        "[people.ana]\ntoken_sha256 = \"{hash}\"\n[bindings.desk]\nresponders = [\"ana\"]\n\
         [agents.a]\ntoken_file = \"a.token\"\nbindings = [\"desk\"]\n"
    );
    let mut bridge = Bridge::prepare(BINARY, &config);
    let file = bridge.home().join("a.token");
    std::fs::write(&file, "abc\n").unwrap();
    run(bridge.command(&["check"]))
        .await
        .is(1, "", "is the same as people.ana.token_sha256");
    std::fs::write(&file, "from-a-file\r\n").unwrap();
    bridge.spawn().await;
    let ask = bridge.api("from-a-file").ask(request()).await;
    assert_eq!(bridge.api("abc").reload(&ask).await, ask);
    assert_eq!(bridge.api(hash).get("/v1/asks").await.status, 401);
}
