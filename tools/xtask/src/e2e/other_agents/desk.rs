//! Ana's machine, on which she opens terminals, and her direct chat with the bot in Telegram.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Say, Shown, Team, eventually, until};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::Programs;
use super::model::Model;
use crate::namespace::PATH;

/// The variable with the bot's token. Its name is one that clients keep from MCP servers.
const BOT_TOKEN: &str = "TEAM_BOT_TOKEN";
/// It counts its runs, so that no real npm is needed.
const NPM: &str = "#!/bin/sh\necho \"$@\" >> \"$HOME/npm-runs\"\necho tests pass\n";

pub struct Desk {
    pub bridge: Bridge,
    pub chat: Platform,
    pub model: Model,
    /// The agent's environment, beside its home and its path.
    pub variables: Vec<(&'static str, String)>,
    agent: Vec<String>,
}

pub struct Terminal {
    process: Child,
    screen: PathBuf,
}

/// The input of a tool that asks which database to use.
pub fn questions() -> Value {
    let option = |label: &str| json!({"label": label, "description": "A database"});
    let options = [option("Postgres"), option("SQLite")];
    json!({"questions": [{"id": "db", "question": "Which one?", "header": "DB", "options": options}]})
}

/// Sixty lines of code, each of which has `word` after `sign`.
pub fn lines(sign: &str, word: &str) -> String {
    let line = |number| format!("{sign}export const {word}{number} = sum(cart.items, {number});\n");
    (1..=60).map(line).collect()
}

impl Desk {
    /// The bridge is not started. The agent must start it, with the bot's token from its environment.
    pub async fn new(programs: &Programs) -> Result<Self> {
        let chat = Platform::telegram().await;
        let mut settings = chat.stand_in.settings().into_iter();
        let (_, token) = settings
            .find(|(key, _)| *key == "token")
            .context("no token")?;
        let config = Team::on(&chat)
            .config()
            .replace(&token, &format!("${{{BOT_TOKEN}}}"));
        let config = config.replace(r#"["ops", "ops_text", "direct","#, r#"["direct","#);
        let config = format!("local_agent = \"deployer\"\n{config}");
        let desk = Self {
            bridge: Bridge::prepare(&programs.askbridge, &config),
            chat,
            model: Model::start().await,
            variables: vec![(BOT_TOKEN, token)],
            agent: programs.command.clone(),
        };
        desk.write("shop/src/total.ts", &lines("", "gross"))?;
        desk.write("bin/npm", NPM)?;
        fs::set_permissions(desk.path("bin/npm"), fs::Permissions::from_mode(0o755))?;
        desk.write(".profile", "PATH=\"$HOME/bin:$PATH\"\n")?;
        Ok(desk)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.bridge.home().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, text)?)
    }

    pub async fn has_file(&self, name: &str) {
        let exists = || self.path(name).exists().then_some(());
        eventually(&format!("{name} exists"), exists).await;
    }

    pub async fn askbridge(&self, arguments: &[&str]) -> Result<()> {
        let output = self.bridge.command(arguments).output().await?;
        ensure!(output.status.success(), "{arguments:?}: {output:?}");
        Ok(())
    }

    /// Stops the bridge, and leaves it a configuration with which it cannot start.
    pub async fn break_bridge(&self) -> Result<()> {
        self.askbridge(&["stop"]).await?;
        self.bridge.configure("local_agent = \"nobody\"\n");
        Ok(())
    }

    /// Runs the agent in a terminal, whose keyboard is the standard input of the program `script`.
    pub fn open(&self, arguments: &[&str]) -> Result<Terminal> {
        let words = self
            .agent
            .iter()
            .map(String::as_str)
            .chain(arguments.iter().copied());
        let line = format!("stty cols 100 rows 40; exec {}", shlex::try_join(words)?);
        let screen = self.path(&format!("screen-{}", rand::random::<u32>()));
        let output = File::create(&screen)?;
        let mut script = Command::new("script");
        script.args([
            "--quiet",
            "--flush",
            "--return",
            "--command",
            &line,
            "/dev/null",
        ]);
        script.env_clear().env("HOME", self.bridge.home());
        script.env("PATH", format!("{}:{PATH}", self.path("bin").display()));
        script.env("TERM", "xterm").envs(self.variables.clone());
        script.current_dir(self.path("shop")).kill_on_drop(true);
        script
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output);
        let process = script.spawn().context("starting the agent")?;
        Ok(Terminal { process, screen })
    }

    /// Waits for a message that holds all of `texts`.
    pub async fn message(&self, texts: &[&str]) -> Shown {
        let has_all = |shown: &Shown| texts.iter().all(|text| shown.text.contains(text));
        let find = || self.chat.world().find(has_all);
        eventually(&format!("chat shows {texts:?}"), find).await
    }

    /// Waits for an open card that holds `text`.
    pub async fn card(&self, text: &str) -> Shown {
        let is_it = |shown: &Shown| !shown.controls.is_empty() && shown.text.contains(text);
        let find = || self.chat.world().find(is_it);
        eventually(&format!("an open card shows {text:?}"), find).await
    }

    /// Ana presses `label` on the open card that holds `text`, which must then say that it took effect.
    pub async fn press(&self, text: &str, label: &str) -> Shown {
        let card = self.card(text).await;
        assert!(self.chat.press(&self.chat.ana, &card, label).await);
        self.closes(&card, "Applied").await;
        card
    }

    pub fn reply(&self, card: &Shown, text: &str) {
        let say = Say::new(&self.chat.ana, &self.chat.direct, text);
        self.chat.stand_in.say(say.quoting(card));
    }

    /// Waits until the card has closed with `text`.
    pub async fn closes(&self, card: &Shown, text: &str) {
        let is_closed = |now: &Shown| now.controls.is_empty() && now.text.contains(text);
        let closed = || self.chat.world().message(&card.id).filter(is_closed);
        eventually(&format!("a card closes with {text:?}"), closed).await;
    }

    /// The number of messages in chat that hold `text`.
    pub fn count(&self, text: &str) -> usize {
        let messages = self.chat.world().messages();
        messages.iter().filter(|m| m.text.contains(text)).count()
    }

    /// Waits until the bridge has an ask with this status that holds `text`.
    pub async fn has_ask(&self, status: &str, text: &str) {
        let (api, path) = (
            self.bridge.api(AGENT_TOKEN),
            format!("/v1/asks?status={status}"),
        );
        let is_there = async || api.get(&path).await.body.to_string().contains(text);
        until(&format!("an ask with {text:?} is {status}"), is_there).await;
    }

    /// Checks that chat has shown each line of the change from `gross` to `net`.
    pub fn has_shown_the_edit(&self) -> Result<()> {
        for line in (lines("-", "gross") + &lines("+", "net")).lines() {
            ensure!(self.count(line) > 0, "chat never showed {line}");
        }
        Ok(())
    }
}

impl Terminal {
    /// Waits until the terminal has shown `word`. The spaces between words may be cursor movements.
    pub async fn shows(&self, word: &str) {
        let has_shown = || self.printed().contains(word).then_some(());
        eventually(&format!("the terminal shows {word:?}"), has_shown).await;
    }

    /// Presses `keys` until `done`, since a dialog ignores keys at first.
    pub async fn press_until(&mut self, keys: &str, done: impl Future) -> Result<()> {
        let pressing = async {
            loop {
                self.press(keys).await?;
                // Codex holds a dialog back for as long as somebody seems to be typing.
                tokio::time::sleep(Duration::from_millis(1500)).await;
            }
        };
        tokio::select! {
            _ = done => Ok(()),
            failed = pressing => failed,
        }
    }

    pub async fn enter(&mut self, line: &str) -> Result<()> {
        self.press(line).await?;
        self.press("\r").await
    }

    /// Types, and then pauses, so that the next keys are not taken for the rest of a paste.
    pub async fn press(&mut self, keys: &str) -> Result<()> {
        let keyboard = self.process.stdin.as_mut().context("no keyboard")?;
        keyboard.write_all(keys.as_bytes()).await?;
        tokio::time::sleep(Duration::from_millis(400)).await;
        Ok(())
    }

    pub async fn exits(mut self) {
        let status = eventually("the agent exits", || self.process.try_wait().ok()?).await;
        assert!(status.success(), "{status}");
    }

    fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.screen).unwrap_or_default()).into_owned()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let printed = self.printed();
            let end = printed.floor_char_boundary(printed.len().saturating_sub(4000));
            eprintln!("the terminal's output ends {:?}", &printed[end..]);
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for message in self.chat.world().messages() {
                eprintln!("chat shows {:?}", message.text);
            }
        }
    }
}
