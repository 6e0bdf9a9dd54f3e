//! The terminal panel, in a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN, eventually};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use serde_json::json;
use tokio::process::{Child, Command};

use crate::support::{Home, act, bridge, exit_code, id, request, run, send};

const DOWN: &str = "\u{1b}[B";

struct Terminal {
    child: Child,
    keyboard: File,
    device: File,
    /// What was written since the text that was last waited for.
    unread: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    fn open(mut command: Command, columns: u16) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        fcntl_setfd(&keyboard, FdFlags::CLOEXEC).unwrap();
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let (name, flags) = (
            ptsname(&keyboard, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let device = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        tcsetwinsize(
            &device,
            Winsize {
                ws_row: 24,
                ws_col: columns,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )
        .unwrap();
        command
            .stdin(device.try_clone().unwrap())
            .stderr(device.try_clone().unwrap());
        let unread: Arc<Mutex<Vec<u8>>> = Arc::default();
        let (mut screen, filled) = (keyboard.try_clone().unwrap(), Arc::clone(&unread));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                filled.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self {
            child: command.stdout(Stdio::piped()).spawn().unwrap(),
            keyboard,
            device,
            unread,
        }
    }

    /// Waits for `text`, and returns what came before it.
    async fn shows(&self, text: &str) -> String {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut unread = self.unread.lock().unwrap();
            let at = unread
                .windows(text.len())
                .position(|part| part == text.as_bytes())?;
            Some(String::from_utf8_lossy(unread.drain(..at + text.len()).as_slice()).into_owned())
        })
        .await
    }

    async fn at(&self, text: &str, keys: &str) {
        self.shows(text).await;
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// The exit code and standard output, once the terminal has been given back.
    async fn finish(mut self) -> (Option<i32>, String) {
        let code = exit_code(&mut self.child).await;
        let modes = tcgetattr(&self.device).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        (
            code,
            String::from_utf8(self.child.wait_with_output().await.unwrap().stdout).unwrap(),
        )
    }
}

#[tokio::test]
async fn the_first_ask_is_answered_where_it_was_typed() {
    let home = Home::new();
    let ask = || home.command(&["ask", "Deploy where?", "-o", "Staging", "-o", "Production"]);
    let terminal = Terminal::open(ask(), 80);
    // A stray Enter must not take the first option.
    terminal
        .at("2. Production", &format!("\r{DOWN}{DOWN}\r"))
        .await;
    assert_eq!(
        terminal.finish().await,
        (Some(0), "Production\n".to_owned())
    );

    let terminal = Terminal::open(ask(), 80);
    terminal.at("2. Production", "\u{3}").await;
    assert_eq!(terminal.finish().await, (Some(3), String::new()));
    assert_eq!(
        run(home.command(&["list", "--json"])).await.json()["asks"][0]["status"],
        "cancelled"
    );
}

#[tokio::test]
async fn several_questions_are_answered_in_a_narrow_window() {
    let bridge = bridge().await;
    let long = "A label that is much wider than the window, in Asia";
    let questions = json!([
        {"question": "Which?\u{1b}[2J", "options": ["One", long, "Three"], "multi_select": true},
        {"question": "Where?", "options": ["Here", "There"], "allow_other": false},
        {"question": "Why?"},
    ]);
    let ask = bridge
        .api(AGENT_TOKEN)
        .ask(json!({"questions": questions}))
        .await;
    let terminal = Terminal::open(bridge.client(BO_TOKEN, &["answer"]), 30);
    let first = terminal.shows("open").await;
    assert!(
        first.contains("⟨U+001B⟩[2J") && first.contains("Asia") && first.contains("Esc"),
        "{first}"
    );
    terminal.at("> ", "1\r").await;
    terminal.at("Question 2 of 3", "back\r").await;
    terminal
        .at("Question 1 of 3", &format!("{DOWN} {DOWN} {DOWN}  \r"))
        .await;
    terminal.at("Question 2 of 3", "Mars\r").await;
    terminal.at("free", "\u{15}2\r").await;
    terminal
        .at("Question 3 of 3", "\u{1b}[200~two\rlines\u{1b}[201~\r")
        .await;
    assert_eq!(terminal.finish().await, (Some(0), String::new()));
    let answers = &bridge.api(AGENT_TOKEN).reload(&ask).await["answers"];
    let given = json!([
        answers[0]["selected"],
        answers[1]["selected"],
        answers[2]["text"]
    ]);
    assert_eq!(given, json!([["One", long], ["There"], "two\nlines"]));
}

#[tokio::test]
async fn keys_meant_for_an_ask_that_settled_never_answer_the_next() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let (first, second) = (agent.ask(request()).await, agent.ask(request()).await);
    let terminal = Terminal::open(bridge.client(BO_TOKEN, &["answer"]), 80);
    terminal.shows("2. Production").await;
    act(&agent, &first, "cancel").await;
    terminal.at("was cancelled", "2\r").await;
    assert_eq!(terminal.finish().await.0, Some(1));
    assert_eq!(agent.reload(&second).await, second);
}

#[tokio::test]
async fn leaving_the_panel_leaves_the_ask_open() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    let open = || Terminal::open(bridge.client(BO_TOKEN, &["answer", id(&ask)]), 80);
    let terminal = open();
    terminal.at("2. Production", "\u{1b}").await;
    assert_eq!(terminal.finish().await.0, Some(0));
    let terminal = open();
    terminal.shows("2. Production").await;
    send(&terminal.child, Signal::TERM);
    assert_eq!(terminal.finish().await.0, Some(3));
    assert_eq!(bridge.api(AGENT_TOKEN).reload(&ask).await, ask);
}
