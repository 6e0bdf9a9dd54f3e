//! `service`, with a script in place of the service manager, and `completions` and `man`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tokio::process::Command;

use crate::BINARY;
use crate::support::{Home, Ran, config, run};

const UNIT: &str = ".config/systemd/user/askbridge.service";
const PLIST: &str = "Library/LaunchAgents/askbridge.plist";
const ASK: [&str; 3] = ["ask", "Go?", "--no-wait"];

/// Both managers record their arguments, and start the bridge when they are told to.
fn home() -> Home {
    let home = Home::new();
    let script = format!(
        r#"#!/bin/sh
        echo "$*" >>"$HOME/calls"
        if [ -e "$HOME/unreachable" ]; then echo "Failed to connect to bus" >&2; exit 1; fi
        case "$*" in
            *" start "* | bootstrap*) '{BINARY}' serve >/dev/null 2>&1 & ;;
            *" disable "* | bootout*) '{BINARY}' stop ;;
        esac"#
    );
    for program in ["bin/systemctl", "bin/launchctl"] {
        home.write(program, &script);
        let runnable = fs::Permissions::from_mode(0o755);
        fs::set_permissions(home.path().join(program), runnable).unwrap();
    }
    home
}

fn command(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(arguments);
    command.env("PATH", home.path().join("bin"));
    command
}

async fn service(home: &Home, verb: &str, manager: &str, more: &[&str]) -> Ran {
    let arguments = [&["service", verb, "--manager", manager], more].concat();
    run(command(home, &arguments)).await
}

fn read(home: &Home, name: &str) -> Option<String> {
    fs::read_to_string(home.path().join(name)).ok()
}

async fn takes_over_and_gives_back(manager: &str, file: &str, calls: &str, start: &str) {
    let home = home();
    let first = run(command(&home, &ASK)).await;
    let presence = || read(&home, ".local/share/askbridge/bridge.json");
    let detached = presence();
    let installed = service(&home, "install", manager, &[]).await;
    assert!(installed.output().contains("The bridge is running"));
    assert_ne!(presence(), detached);
    let listed = run(command(&home, &["list"])).await;
    assert!(listed.output().contains(first.output()));

    run(command(&home, &["stop"])).await.is(0, "", "Stopped");
    run(command(&home, &ASK)).await.is(1, "", start);
    run(command(&home, &["list"])).await.is(1, "", start);

    let planned = service(&home, "uninstall", manager, &["--dry-run"]).await;
    assert!(planned.output().starts_with("Would run") && read(&home, file).is_some());
    service(&home, "uninstall", manager, &[]).await.output();
    assert_eq!(read(&home, file), None);
    let calls = calls.replace("HOME", home.path().to_str().unwrap());
    assert_eq!(read(&home, "calls"), Some(calls));
    run(command(&home, &ASK)).await.output();
    let again = service(&home, "uninstall", manager, &[]).await;
    assert!(again.output().starts_with("There is no"));
}

#[tokio::test]
async fn under_systemd_clients_leave_starting_to_the_service() {
    let calls = "--user daemon-reload\n\
                 --user enable askbridge.service\n\
                 --user stop askbridge.service\n\
                 --user start askbridge.service\n\
                 --user disable --now askbridge.service\n\
                 --user daemon-reload\n";
    takes_over_and_gives_back("systemd", UNIT, calls, "systemctl --user start").await;
}

#[tokio::test]
async fn under_launchd_clients_leave_starting_to_the_service() {
    let gui = format!("gui/{}", rustix::process::getuid().as_raw());
    let calls = format!(
        "enable {gui}/askbridge\nbootout {gui}/askbridge\n\
         bootstrap {gui} HOME/{PLIST}\nbootout {gui}/askbridge\n"
    );
    takes_over_and_gives_back("launchd", PLIST, &calls, "launchctl kickstart").await;
}

#[tokio::test]
async fn a_service_does_not_hold_back_a_bridge_on_another_data_folder() {
    let home = home();
    service(&home, "install", "systemd", &[]).await.output();
    let elsewhere = |arguments: &[&str]| {
        let mut command = command(&home, arguments);
        command.env("XDG_DATA_HOME", home.path().join("elsewhere"));
        run(command)
    };
    let asked = elsewhere(&ASK).await;
    elsewhere(&["stop"]).await.is(0, "", "Stopped");
    asked.output();
}

#[tokio::test]
async fn a_set_up_command_starts_the_service_through_its_manager() {
    let home = home();
    home.write(".config/askbridge/config.toml", config());
    service(&home, "install", "systemd", &[]).await.output();
    run(command(&home, &["stop"])).await.is(0, "", "Stopped");
    home.write("calls", "");
    let purge = ["agent", "remove", "reviewer", "--purge"];
    run(command(&home, &purge)).await.output();
    let calls = read(&home, "calls").unwrap();
    assert_eq!(calls, "--user start askbridge.service\n");
}

#[tokio::test]
async fn a_dry_run_quotes_paths_and_changes_nothing() {
    let home = home();
    let file = r#"a "b" 100% $x\<&>/c.toml"#;
    home.write(file, format!("[server]\ndata_dir = \"d\"\n{}", config()));
    let root = home.path().canonicalize().unwrap();
    let root = root.display();
    let flags = ["--dry-run", "--config", file];
    let unit = service(&home, "install", "systemd", &flags).await;
    let plist = service(&home, "install", "launchd", &flags).await;
    for (ran, line) in [
        (&unit, r#""--config" "ROOT/a \"b\" 100%% $x\\<&>/c.toml""#),
        (&unit, r#"WorkingDirectory=-ROOT/a "b" 100%% $x\<&>/d/"#),
        (&unit, "ExecStart=:\""),
        (&plist, r#">ROOT/a "b" 100% $x\&lt;&amp;&gt;/c.toml<"#),
    ] {
        let line = line.replace("ROOT", &root.to_string());
        assert!(ran.output().contains(&line), "no {line} in {ran:?}");
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 2);
    assert!(!home.path().join(file).with_file_name("d").exists());

    home.write("a\nUser=root", config());
    let broken = service(&home, "install", "systemd", &["--config", "a\nUser=root"]).await;
    broken.is(1, "", "control character");
}

#[tokio::test]
async fn a_proxy_goes_into_the_private_file_and_its_password_is_never_shown() {
    const PROXY: &str = "http://ana:hunter2@127.0.0.1:9";
    for (manager, file) in [("systemd", UNIT), ("launchd", PLIST)] {
        let home = home();
        let install = |proxy: &str, more: &[&str]| {
            let arguments = [&["service", "install", "--manager", manager], more].concat();
            let mut command = command(&home, &arguments);
            command
                .env("HTTPS_PROXY", proxy)
                .env("NO_PROXY", "chat.example");
            run(command)
        };
        for proxy in [PROXY, "ana:a@hunter2@127.0.0.1:9"] {
            let planned = install(proxy, &["--dry-run"]).await;
            assert!(planned.output().contains("•@127.0.0.1:9"), "{planned:?}");
            assert!(!format!("{planned:?}").contains("hunter2"));
        }
        let refused = install(&format!("{PROXY}\n"), &[]).await;
        refused.is(1, "", "HTTPS_PROXY holds a control character");
        assert!(!refused.stderr.contains("hunter2"));

        install(PROXY, &[]).await.output();
        let text = read(&home, file).unwrap();
        for part in ["HTTPS_PROXY", PROXY, "NO_PROXY", "chat.example"] {
            assert!(text.contains(part), "no {part} in {text}");
        }
        let written = fs::metadata(home.path().join(file)).unwrap();
        assert_eq!(written.permissions().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
async fn a_failed_install_leaves_no_service() {
    let home = home();
    let needy = "[people.ana]\ntoken = \"${ANA_TOKEN}\"";
    home.write("needy.toml", needy);
    let mut install = command(&home, &["service", "install", "--config", "needy.toml"]);
    install.env("ANA_TOKEN", askbridge_testkit::ANA_TOKEN);
    run(install).await.is(1, "", "variable ANA_TOKEN");

    home.write("unreachable", "");
    let unreachable = service(&home, "install", "systemd", &[]).await;
    unreachable.is(1, "", "Failed to connect to bus");
    assert_eq!([read(&home, UNIT), read(&home, PLIST)], [None, None]);

    home.write(UNIT, "[Unit]");
    for verb in ["install", "uninstall"] {
        let refused = service(&home, verb, "systemd", &[]).await;
        refused.is(1, "", "askbridge did not write");
    }
    assert_eq!(read(&home, UNIT).unwrap(), "[Unit]");
}

#[tokio::test]
async fn completions_and_the_man_page_know_the_commands() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = run(home.command(&["completions", shell])).await;
        assert!(script.output().contains("idempotency-key"), "{shell}");
    }
    let page = run(home.command(&["man"])).await;
    for part in [
        ".TH askbridge 1",
        ".SS \"askbridge service install\"",
        r"\-\-idempotency\-key",
        "4 undeliverable",
    ] {
        assert!(page.output().contains(part), "no {part}");
    }
    assert!(!page.output().contains(r"\-\-detached"));
}
