//! Finds out which bot `init` should connect, from flags or by asking at the terminal.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use askbridge_channel::descriptor::{Descriptor, Key, Values};
use clap::Args;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::prompt;
use crate::config::edit::Section::Connections;
use crate::config::edit::{Document, literal};
use crate::files;
use crate::platforms::{self, join_words};
use crate::terminal::{self, say};

#[derive(Args)]
pub struct BotFlags {
    #[arg(long, value_parser = parse_platform, help = platform_names())]
    platform: Option<&'static Descriptor>,
    /// The bot's token. Other users can see a flag, but not the variable
    #[arg(long, env = "ASKBRIDGE_BOT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[arg(long, env = "ASKBRIDGE_APP_TOKEN", hide_env_values = true, help = app_token_help())]
    app_token: Option<String>,
    /// The server, if you host it yourself or use one in place of the platform's own
    #[arg(long, visible_alias = "url", value_name = "URL", value_parser = parse_url)]
    api_url: Option<Url>,
    /// The connection's name [default: the platform's]
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
}

pub struct Bot {
    pub connection: String,
    platform: &'static Descriptor,
    api_url: Option<Url>,
    /// The new tokens, by key. The list is empty if the connection keeps the tokens that it has.
    tokens: Vec<(&'static str, SecretString)>,
}

/// Takes a platform's name, or its number in the menu.
fn parse_platform(text: &str) -> Result<&'static Descriptor, String> {
    let text = text.trim().to_lowercase();
    offered()
        .zip(1_usize..)
        .find(|(platform, number)| text == platform.name || text == number.to_string())
        .map(|(platform, _)| platform)
        .ok_or_else(|| format!("choose {}", platform_names()))
}

fn offered() -> impl Iterator<Item = &'static Descriptor> {
    platforms::with_guides().map(|(platform, _)| platform)
}

fn platform_names() -> String {
    join_words(offered().map(|platform| platform.name), "or")
}

pub fn platform_titles() -> String {
    join_words(offered().map(|platform| platform.title), "or")
}

/// The key and the label of each token that the platform needs.
fn credentials(platform: &Descriptor) -> impl Iterator<Item = (&'static str, &'static str)> {
    platform.keys.iter().filter_map(|key| match *key {
        Key::Credential { name, label } => Some((name, label)),
        _ => None,
    })
}

/// The key that gives the platform's server.
fn url_key(platform: &Descriptor) -> Key {
    let mut keys = platform.keys.iter().copied();
    keys.find(|key| matches!(key, Key::Url { .. }))
        .unwrap_or(Key::ApiUrl)
}

fn app_token_help() -> String {
    let uses = offered().filter_map(|platform| {
        let (_, label) = credentials(platform).find(|(key, _)| *key == "app_token")?;
        Some(format!("{}'s {label}", platform.title))
    });
    join_words(uses, "or")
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
                .is_some_and(|p| p.eq_ignore_ascii_case(platform.name))
        });
        let name = match (self.connection.take(), &alike[..]) {
            (Some(name), _) => config.name_of(Connections, &name).unwrap_or(name),
            (None, []) => platform.name.to_owned(),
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
                config
                    .entry(Connections, &name)?
                    .text(url_key(platform).name()),
            ) {
                self.api_url = Some(url.parse().context("give its server with --api-url")?);
            }
        } else if let (None, Some(guide)) = (&self.token, &platform.guide) {
            say(format!("\n{}\n", (guide.create_bot)()));
        }
        let may_retry = self.token.is_none() && terminal::is_interactive();
        let is_url_asked = self.api_url.is_none();
        let mut bot = Bot {
            connection: name,
            platform,
            api_url: self.api_url.take(),
            tokens: Vec::new(),
        };
        loop {
            if let (true, Key::Url { example, .. }) = (is_url_asked, url_key(platform)) {
                bot.api_url = Some(ask_for_url(example).await?);
            }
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
        platform: &'static Descriptor,
        may_keep: bool,
    ) -> anyhow::Result<Vec<(&'static str, SecretString)>> {
        let mut tokens = Vec::new();
        for (key, what) in credentials(platform) {
            let given = match key {
                "token" => &self.token,
                "app_token" => &self.app_token,
                _ => &None,
            };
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
        if self.tokens.is_empty() {
            return Ok(());
        }
        for (key, token) in &self.tokens {
            let token = token.expose_secret();
            ensure!(!token.is_empty(), "the token is empty");
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "the token holds a space or a non-ASCII character; copy it again"
            );
            for (_, guide) in platforms::with_guides() {
                if let Some(advice) = (guide.misplaced_token)(key, token) {
                    bail!(advice);
                }
            }
        }
        let key = url_key(self.platform).name();
        let api_url = self.api_url.clone().map(|url| (key, url));
        let adapter = (self.platform.adapter)(&Values {
            urls: api_url.into_iter().collect(),
            secrets: self.tokens.iter().cloned().collect(),
        })?;
        let bot = adapter.bot().await.context("the token could not be used")?;
        bot.inspect(|bot| say(format!("The token works. Its bot is @{}.", bot.name)));
        Ok(())
    }

    pub fn add_to(&self, config: &mut Document) -> anyhow::Result<()> {
        let mut connection = config.entry_or_add(Connections, &self.connection)?;
        connection.set("platform", self.platform.name);
        for (key, _) in &self.tokens {
            connection.set_secret(key, "_file", &self.file_of(key));
        }
        if let Some(url) = &self.api_url {
            let key = url_key(self.platform).name();
            connection.set(key, literal(url.as_str().trim_end_matches('/')));
        }
        Ok(())
    }

    /// Saves each token in a private file, so that the configuration can be shown and committed.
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

async fn choose_platform() -> anyhow::Result<&'static Descriptor> {
    if !terminal::is_interactive() {
        return Err(anyhow!("with no terminal, give --platform and --token"));
    }
    say("Where should questions go?");
    for (platform, number) in offered().zip(1_usize..) {
        say(format!("  {number}. {}", platform.title));
    }
    let question = format!("Type {}: ", join_words(1..=offered().count(), "or"));
    loop {
        if let Ok(platform) = parse_platform(&prompt::line(&question).await?) {
            return Ok(platform);
        }
    }
}

async fn ask_for_url(example: &str) -> anyhow::Result<Url> {
    ensure!(
        terminal::is_interactive(),
        "give the server's address with --url, such as {example}"
    );
    loop {
        let typed = prompt::line(&format!("The server's address, such as {example}: ")).await?;
        if let Ok(url) = parse_url(&typed) {
            return Ok(url);
        }
    }
}

fn parse_url(text: &str) -> Result<Url, url::ParseError> {
    match trimmed(text) {
        address if address.contains("://") => address.parse(),
        host => format!("https://{host}").parse(),
    }
}

/// Removes what copying adds to a token: spaces, quotes, invisible marks, and a terminal's paste
/// markers.
fn trimmed(pasted: &str) -> &str {
    let is_stray =
        |c: char| c.is_whitespace() || "\"'`\u{FEFF}\u{200B}\u{200E}\u{200F}".contains(c);
    let pasted = pasted.trim().trim_start_matches("\u{1b}[200~");
    pasted
        .trim_end_matches("\u{1b}[201~")
        .trim_matches(is_stray)
}
