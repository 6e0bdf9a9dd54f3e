//! Ana's machine, on which she opens terminals, and her direct chat with the bot in Telegram.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Say, Shown, Team, eventually};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::script::{Model, Step};
use super::{first_run_done, in_pseudo_terminal, use_model};
use crate::e2e::coding_agents::Programs;
use crate::namespace::PATH;

/// It counts its runs, so that no real npm is needed.
const NPM: &str = "#!/bin/sh\necho \"$@\" >> \"$HOME/npm-runs\"\necho tests pass\n";

pub struct Desk {
    pub bridge: Bridge,
    pub chat: Platform,
    pub model: Model,
    claude: PathBuf,
}

pub struct Terminal {
    process: Child,
    screen: PathBuf,
}

impl Desk {
    /// Starts a bridge, and runs `install claude` with these flags.
    pub async fn new(programs: &Programs, flags: &[&str]) -> Result<Self> {
        let chat = Platform::telegram().await;
        let config = Team::on(&chat).config();
        let config = config.replace(r#"bindings = ["ops","#, r#"bindings = ["direct", "ops","#);
        let config = config.replace(r#""ops_text", "direct","#, r#""ops_text","#);
        let config = format!("local_agent = \"deployer\"\n{config}");
        let desk = Self {
            bridge: Bridge::start(&programs.askbridge, &config).await,
            chat,
            model: Model::start().await,
            claude: programs.claude.clone(),
        };
        fs::create_dir_all(desk.path("shop/src"))?;
        fs::create_dir_all(desk.path("bin"))?;
        fs::write(desk.path("bin/npm"), NPM)?;
        fs::set_permissions(desk.path("bin/npm"), fs::Permissions::from_mode(0o755))?;
        fs::write(
            desk.path(".claude.json"),
            first_run_done(&desk.path("shop")),
        )?;
        desk.askbridge(&[&["install", "claude"], flags].concat())
            .await?;
        Ok(desk)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.bridge.home().join(name)
    }

    pub async fn askbridge(&self, arguments: &[&str]) -> Result<()> {
        let output = self.bridge.command(arguments).output().await?;
        ensure!(output.status.success(), "{arguments:?}: {output:?}");
        Ok(())
    }

    /// Puts other flags in place of the delay that `install` gave the hooks, as a user may.
    pub fn set_hook_flags(&self, flags: &str) -> Result<()> {
        let file = self.path(".claude/settings.json");
        let settings = fs::read_to_string(&file)?;
        ensure!(settings.contains("--delay 30s"), "{settings}");
        Ok(fs::write(file, settings.replace("--delay 30s", flags))?)
    }

    /// Opens a terminal in the project, in which `prompt` begins a conversation with these steps.
    pub fn open(&self, mode: &str, prompt: &'static str, steps: Vec<Step>) -> Result<Terminal> {
        let mut script = self.command(Path::new("script"));
        in_pseudo_terminal(&mut script, &self.claude, mode, prompt);
        self.start(script, prompt, steps)
    }

    /// The command that runs `claude -p`.
    pub fn print_mode(&self, prompt: &str) -> Command {
        let mut claude = self.command(&self.claude);
        claude.args(["-p", prompt, "--permission-mode", "default"]);
        claude
    }

    pub fn start(
        &self,
        mut command: Command,
        prompt: &'static str,
        steps: Vec<Step>,
    ) -> Result<Terminal> {
        self.model.script(prompt, steps);
        let screen = self.path(&format!("screen of {prompt}"));
        let output = File::create(&screen)?;
        command.stdout(output.try_clone()?).stderr(output);
        let process = command.spawn().context("starting Claude Code")?;
        Ok(Terminal { process, screen })
    }

    /// Waits for a message that holds all of `texts`.
    pub async fn message(&self, texts: &[&str]) -> Shown {
        let has_all = |shown: &Shown| texts.iter().all(|text| shown.text.contains(text));
        let find = || self.chat.world().find(has_all);
        eventually(&format!("chat shows {texts:?}"), find).await
    }

    /// Ana presses `label` on the open card that holds `text`, which is returned as it was.
    pub async fn press(&self, text: &str, label: &str) -> Shown {
        let card = self.message(&[text, label]).await;
        assert!(self.chat.press(&self.chat.ana, &card, label).await);
        card
    }

    pub fn say(&self, text: &str, quoting: Option<&Shown>) {
        let mut say = Say::new(&self.chat.ana, &self.chat.direct, text);
        say.quote = quoting.map(|card| card.id.clone());
        self.chat.stand_in.say(say);
    }

    /// Waits until the card has closed with `text`.
    pub async fn closes(&self, card: &Shown, text: &str) {
        let is_closed = |now: &Shown| now.controls.is_empty() && now.text.contains(text);
        let closed = || self.chat.world().message(&card.id).filter(is_closed);
        eventually(&format!("a card closes with {text:?}"), closed).await;
    }

    /// Waits until the bridge has an ask that is `wanted`.
    pub async fn ask(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        let api = self.bridge.api(AGENT_TOKEN);
        let looking = async {
            loop {
                let list = api.get("/v1/asks").await.body;
                let mut asks = list["asks"].as_array().into_iter().flatten();
                if let Some(ask) = asks.find(|ask| wanted(ask)) {
                    return ask.clone();
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let found = tokio::time::timeout(Duration::from_secs(90), looking).await;
        found.with_context(|| format!("there was never {what}"))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.bridge.home());
        command.env("PATH", format!("{}:{PATH}", self.path("bin").display()));
        // It is two minutes by default.
        command.env("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "5000");
        command.current_dir(self.path("shop"));
        command.stdin(Stdio::null()).kill_on_drop(true);
        use_model(&mut command, &self.model.url);
        command
    }
}

impl Terminal {
    /// Waits until the terminal has shown `word`. The spaces between words are cursor movements.
    pub async fn shows(&self, word: &str) {
        let has_shown = || self.printed().contains(word).then_some(());
        eventually(&format!("the terminal shows {word:?}"), has_shown).await;
    }

    /// Presses Enter until `done`, since a dialog ignores keys at first.
    pub async fn confirm_until(&mut self, done: impl Future) -> Result<()> {
        self.shows("proceed?").await;
        let pressing = async {
            loop {
                self.type_in("\r").await?;
            }
        };
        tokio::select! {
            _ = done => Ok(()),
            failed = pressing => failed,
        }
    }

    /// Types, and then pauses, so that the next keys are not taken for the rest of a paste.
    pub async fn type_in(&mut self, keys: &str) -> Result<()> {
        let keyboard = self.process.stdin.as_mut().context("no keyboard")?;
        keyboard.write_all(keys.as_bytes()).await?;
        tokio::time::sleep(Duration::from_millis(300)).await;
        Ok(())
    }

    pub async fn exits(mut self) -> Result<()> {
        let status = tokio::time::timeout(Duration::from_secs(90), self.process.wait()).await??;
        ensure!(status.success(), "{status}: {}", self.printed());
        Ok(())
    }

    fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.screen).unwrap_or_default()).into_owned()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let printed = self.printed();
            let end = printed.floor_char_boundary(printed.len().saturating_sub(2000));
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
