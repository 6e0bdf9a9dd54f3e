//! Learning from flags or the terminal which bot `init` is to connect.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{guide, prompt};
use crate::cli::{say, terminal};
use crate::config::edit::Section::Connections;
use crate::config::edit::{Document, literal};
use crate::config::{Kind, Platform};
use crate::{files, serve};

#[derive(Args)]
pub struct BotFlags {
    /// telegram, discord or slack
    #[arg(long, value_parser = platform)]
    platform: Option<Kind>,
    /// The bot's token. Other users can see a flag, but not the variable
    #[arg(long, env = "ASKBRIDGE_BOT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Slack's app-level token
    #[arg(long, env = "ASKBRIDGE_APP_TOKEN", hide_env_values = true)]
    app_token: Option<String>,
    /// A server to use in place of the platform's own
    #[arg(long, value_name = "URL")]
    api_url: Option<Url>,
    /// The connection's name [default: the platform's]
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
}

pub struct Bot {
    pub connection: String,
    platform: Kind,
    api_url: Option<Url>,
    /// By key. Empty if the connection keeps the ones that it has.
    tokens: Vec<(&'static str, SecretString)>,
}

fn platform(text: &str) -> Result<Kind, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "1" | "telegram" => Ok(Kind::Telegram),
        "2" | "discord" => Ok(Kind::Discord),
        "3" | "slack" => Ok(Kind::Slack),
        _ => Err("choose telegram, discord or slack"),
    }
}

impl BotFlags {
    /// Asks for what the flags leave out, and tries the token. Nothing is written yet.
    pub async fn complete(mut self, config: &mut Document) -> anyhow::Result<Bot> {
        let platform = match self.platform {
            Some(platform) => platform,
            None => choose_platform().await?,
        };
        let alike = config.names_where(Connections, |connection| {
            connection
                .text("platform")
                .is_some_and(|p| p.eq_ignore_ascii_case(platform.name()))
        });
        let name = match (self.connection.take(), &alike[..]) {
            (Some(name), _) => config.name_of(Connections, &name).unwrap_or(name),
            (None, []) => platform.name().to_owned(),
            (None, [only]) => only.clone(),
            (None, _) => bail!("choose with --connection among: {}", alike.join(", ")),
        };
        let exists = config.has(Connections, &name);
        ensure!(
            !exists || alike.contains(&name),
            "the connection `{name}` is on another platform; give a new name with --connection"
        );
        if exists {
            say(format!(
                "\nThe connection `{name}` exists, and a new token replaces its own.\n\
                 For a second bot, give a new name with --connection."
            ));
            if let (None, Some(url)) = (
                &self.api_url,
                config.entry(Connections, &name)?.text("api_url"),
            ) {
                self.api_url = Some(url.parse().context("give its server with --api-url")?);
            }
        } else if self.token.is_none() {
            say(format!("\n{}\n", guide::making(platform)));
        }
        let mut bot = Bot {
            connection: name,
            platform,
            api_url: self.api_url.take(),
            tokens: Vec::new(),
        };
        let may_retry = self.token.is_none() && terminal::is_interactive();
        loop {
            bot.tokens = self.tokens(platform, exists).await?;
            match bot.try_tokens().await {
                Ok(()) => return Ok(bot),
                Err(error) if may_retry => say(format!("That did not work: {error:#}")),
                Err(error) => return Err(error.context("nothing was changed")),
            }
        }
    }

    async fn tokens(
        &self,
        platform: Kind,
        may_keep: bool,
    ) -> anyhow::Result<Vec<(&'static str, SecretString)>> {
        let mut wanted = vec![("token", "bot token", &self.token)];
        if platform == Kind::Slack {
            wanted.push(("app_token", "app-level token", &self.app_token));
        }
        let mut tokens = Vec::new();
        for (key, what, given) in wanted {
            let may_keep = may_keep && tokens.is_empty();
            let or_keep = if may_keep {
                ", or press Enter to keep it"
            } else {
                ""
            };
            let pasted = match given {
                Some(given) => given.clone(),
                None if terminal::is_interactive() => {
                    prompt::secret(&format!("Paste the {what}{or_keep} (it stays hidden): "))
                        .await?
                }
                None if may_keep => String::new(),
                None => bail!("give the {what} with --{}", key.replace('_', "-")),
            };
            match trimmed(&pasted) {
                "" if may_keep => break,
                token => tokens.push((key, SecretString::from(token))),
            }
        }
        Ok(tokens)
    }
}

impl Bot {
    async fn try_tokens(&self) -> anyhow::Result<()> {
        let Some((_, token)) = self.tokens.first().cloned() else {
            return Ok(());
        };
        for (key, token) in &self.tokens {
            let token = token.expose_secret();
            ensure!(!token.is_empty(), "the token is empty");
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "the token holds a space or a non-ASCII character; copy it again"
            );
            let other = if *key == "token" { "xapp-" } else { "xoxb-" };
            ensure!(
                !token.starts_with(other),
                "Slack's bot token starts with xoxb-, and its app-level token with xapp-"
            );
        }
        let app_token = self.tokens.get(1).map(|(_, token)| token.clone());
        let settings = Platform::bot(self.platform, token, app_token, self.api_url.clone());
        let adapter = serve::adapter(settings.context("a token is missing")?)?;
        let bot = adapter.bot().await.context("the token could not be used")?;
        bot.inspect(|bot| say(format!("The token works. Its bot is @{}.", bot.name)));
        Ok(())
    }

    pub fn add_to(&self, config: &mut Document) -> anyhow::Result<()> {
        let mut connection = config.entry_or_add(Connections, &self.connection)?;
        connection.set("platform", self.platform.name());
        for (key, _) in &self.tokens {
            connection.set_secret(key, "_file", &self.file_of(key));
        }
        if let Some(url) = &self.api_url {
            connection.set("api_url", literal(url.as_str().trim_end_matches('/')));
        }
        Ok(())
    }

    /// In private files of their own, so that the configuration can be shown and committed.
    pub fn save_tokens(&self, beside: &Path) -> anyhow::Result<()> {
        self.tokens.iter().try_for_each(|(key, token)| {
            let path = beside.with_file_name(self.file_of(key));
            files::replace(&path, &format!("{}\n", token.expose_secret()))
                .with_context(|| format!("cannot write {}", path.display()))
        })
    }

    fn file_of(&self, key: &str) -> String {
        format!("{}.{key}.secret", self.connection)
    }
}

async fn choose_platform() -> anyhow::Result<Kind> {
    if !terminal::is_interactive() {
        return Err(anyhow!("with no terminal, give --platform and --token"));
    }
    say("Where should questions go?\n  1. Telegram\n  2. Discord\n  3. Slack");
    loop {
        if let Ok(platform) = platform(&prompt::line("Type 1, 2 or 3: ").await?) {
            return Ok(platform);
        }
    }
}

/// Without what a copy brings along: spaces, quotes, invisible marks, and a terminal's brackets.
fn trimmed(pasted: &str) -> &str {
    let is_stray =
        |c: char| c.is_whitespace() || "\"'`\u{FEFF}\u{200B}\u{200E}\u{200F}".contains(c);
    let pasted = pasted.trim().trim_start_matches("\u{1b}[200~");
    pasted
        .trim_end_matches("\u{1b}[201~")
        .trim_matches(is_stray)
}
