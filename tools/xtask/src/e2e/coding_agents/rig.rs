//! One run of an agent: its scratch home, its bridge, its model, and Ana in Telegram.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};
use askbridge_testkit::{Bridge, Platform, Shown, Team, eventually};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::model::Model;
use super::{PATH, Programs};

pub const ASK_USER: &str = "mcp__askbridge__ask_user";
/// Of `form-server.js`.
pub const BOOK: &str = "mcp__travel__book";

pub struct Rig {
    pub bridge: Bridge,
    pub model: Model,
    chat: Platform,
}

pub fn questions() -> Value {
    let option = |label: &str| json!({"label": label, "description": "A database"});
    let options = [option("Postgres"), option("SQLite")];
    let question =
        json!({"question": "Which one?", "header": "DB", "multiSelect": false, "options": options});
    json!({"questions": [question]})
}

impl Rig {
    /// The bridge is configured but not started: what `install` sets up must start it.
    pub async fn new(programs: &Programs, tool: &'static str, input: Value) -> Self {
        let chat = Platform::telegram().await;
        let config = format!("local_agent = \"deployer\"\n{}", Team::on(&chat).config());
        Self {
            bridge: Bridge::prepare(&programs.askbridge, &config),
            model: Model::calling(tool, input).await,
            chat,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.bridge.home().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, text)?)
    }

    pub async fn askbridge(&self, arguments: &[&str]) -> Result<()> {
        let output = self.bridge.command(arguments).output().await?;
        ensure!(output.status.success(), "{arguments:?}: {output:?}");
        Ok(())
    }

    /// In the folder `project`, with its output going to [`Self::printed`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        fs::create_dir_all(self.path("project"))?;
        let output = File::create(self.path("output"))?;
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.bridge.home());
        command.env("PATH", PATH).current_dir(self.path("project"));
        command.stdout(output.try_clone()?).stderr(output);
        command.stdin(Stdio::null()).kill_on_drop(true);
        Ok(command)
    }

    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("output")).unwrap_or_default()).into_owned()
    }

    pub async fn card(&self, text: &str) -> Shown {
        self.chat.showing(text).await
    }

    pub async fn press(&self, label: &str) {
        let card = self.card(label).await;
        assert!(self.chat.press(&self.chat.ana, &card, label).await);
    }

    /// Checks what the model was told and how many cards there were, and ends the run.
    pub async fn finish(self, agent: Child, told: &str, cards: usize) -> Result<()> {
        let result = eventually("the model gets a result", || self.model.result()).await;
        ensure!(result.contains(told), "the model was told {result}");
        let shown = self.chat.world().messages();
        let shown = shown.iter().filter(|shown| shown.text.starts_with('#'));
        ensure!(shown.count() == cards, "there must be {cards} cards");
        self.end(agent).await
    }

    pub async fn end(self, mut agent: Child) -> Result<()> {
        agent.kill().await?;
        self.askbridge(&["stop"]).await
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (result, printed) = (self.model.result(), self.printed());
            let end = printed.floor_char_boundary(printed.len().saturating_sub(3000));
            eprintln!("the model was told {result:?}");
            eprintln!("the agent's output ends {:?}", &printed[end..]);
        }
    }
}
