//! The sign-in link that `ask` offers when there is no configuration.

use askbridge_testkit::Browser;

use crate::BINARY;
use crate::support::{Home, Running, Terminal, config, run};

const ASK: [&str; 3] = ["ask", "Go?", "--no-wait"];

/// All that a command which does not wait shows at its terminal, and its standard output.
async fn shown_by(home: &Home, line: &str) -> String {
    let terminal = Terminal::open(home.shell(&format!("{line}; echo over >&2")), 200);
    let screen = terminal.shows("over\r\n").await;
    screen + &terminal.finish().await.1
}

#[tokio::test]
async fn it_is_shown_at_a_terminal_and_signs_in() {
    let home = Home::new();
    let terminal = Terminal::open(home.command(&ASK), 200);
    terminal.shows("To answer in a browser: ").await;
    let link = terminal.shows("\r\n").await;
    let (code, stdout) = terminal.finish().await;
    assert!(code == Some(0) && !stdout.contains("/login/"), "{stdout}");
    let http = Browser::http();
    assert_eq!(http.post(link.trim()).send().await.unwrap().status(), 303);
}

#[tokio::test]
async fn it_never_goes_to_a_pipe() {
    let home = Home::new();
    let piped = run(home.command(&ASK)).await;
    let waiting = Running::start(home.command(&["ask", "Go?", "--timeout", "1s"]));
    let mut outputs = vec![piped.stdout, piped.stderr, waiting.finish().await.stderr];
    for redirected in ["2>&1 | /bin/cat", "</dev/null"] {
        let line = format!("'{BINARY}' ask Go --no-wait {redirected}");
        outputs.push(shown_by(&home, &line).await);
    }
    for output in outputs {
        assert!(output.contains("ask_"), "{output}");
        assert!(!output.contains("/login/"), "{output}");
    }
}

#[tokio::test]
async fn it_is_not_offered_once_there_is_a_file() {
    let home = Home::new();
    let config = format!("[server]\nlocal_agent = \"reviewer\"\n{}", config());
    home.write(".config/askbridge/config.toml", config);
    let shown = shown_by(&home, &format!("'{BINARY}' ask Go --no-wait")).await;
    assert!(shown.contains("ask_") && !shown.contains("/login/"));
}
