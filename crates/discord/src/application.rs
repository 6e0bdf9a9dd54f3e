//! The bot's application: whether it has the Message Content Intent, and its slash commands.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use askbridge_channel::ChannelError;
use askbridge_core::{Language, words};
use serde_json::Value;
use serenity::builder::CreateCommand;
use serenity::http::Route;
use serenity::model::application::{ApplicationFlags, CommandType, InteractionContext};

use crate::rest::Rest;
use crate::{classify, parse, within};

#[derive(Default)]
pub struct Application {
    lacks_intent: AtomicBool,
    has_commands: AtomicBool,
}

/// How long each of the two steps before an identify may hold it up.
const STEP_LIMIT: Duration = Duration::from_secs(5);

impl Application {
    /// Whether the bot has the Message Content Intent. It is assumed to, until Discord says not.
    pub fn reads_content(&self) -> bool {
        !self.lacks_intent.load(Relaxed)
    }

    pub fn set_reads_content(&self, reads_content: bool) {
        if !self.lacks_intent.swap(!reads_content, Relaxed) && !reads_content {
            tracing::warn!(
                "Message Content Intent is off for this Discord bot, so in servers it reads only \
                 messages that ping it"
            );
        }
    }

    /// Reads the application's flags, and registers the commands if that is not done yet. A failure
    /// is only logged, since the bot can listen without either.
    pub async fn prepare(&self, rest: &Rest) {
        let read = async { Ok(rest.get(Route::Oauth2ApplicationCurrent).await?) };
        let application = match within(STEP_LIMIT, read).await {
            Ok(application) => application,
            Err(error) => {
                tracing::warn!(%error, "cannot read the Discord application, or offer its slash commands");
                return;
            }
        };
        if let Some(has_intent) = has_content_intent(&application) {
            self.set_reads_content(has_intent);
        }
        if !self.has_commands.load(Relaxed) {
            match within(STEP_LIMIT, add_commands(rest, &application)).await {
                Ok(()) => self.has_commands.store(true, Relaxed),
                Err(error) => tracing::warn!(%error, "cannot offer slash commands on Discord"),
            }
        }
    }
}

pub fn has_content_intent(application: &Value) -> Option<bool> {
    let intent = ApplicationFlags::GATEWAY_MESSAGE_CONTENT
        | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
    Some(application["flags"].as_u64()? & intent.bits() != 0)
}

pub fn is_own_command(name: &str) -> bool {
    let menu = words::command_menu(Language::default());
    menu.iter().any(|(own, _)| *own == name)
}

/// Adds the missing commands one by one. The bulk route would delete the application's others, and
/// a post under a name that is taken would replace that command.
async fn add_commands(rest: &Rest, application: &Value) -> Result<(), ChannelError> {
    let application_id = parse::id_in(&application["id"]).ok_or_else(classify::unreadable)?;
    let route = Route::Commands { application_id };
    let existing = rest.get(route).await?;
    let existing = existing.as_array().ok_or_else(classify::unreadable)?;
    for (name, command) in commands() {
        let is_taken =
            |raw: &Value| raw["name"] == name && raw["type"] == u8::from(CommandType::ChatInput);
        if !existing.iter().any(is_taken) {
            rest.post(route, &command).await?;
        }
    }
    Ok(())
}

fn commands() -> impl Iterator<Item = (&'static str, CreateCommand)> {
    let menu = words::command_menu(Language::default()).into_iter();
    menu.enumerate().map(|(index, (name, description))| {
        let mut command = CreateCommand::new(name)
            .kind(CommandType::ChatInput)
            .description(description)
            .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm]);
        for language in Language::ALL {
            let (_, description) = &words::command_menu(language)[index];
            for locale in locales(language) {
                command = command.description_localized(*locale, description);
            }
        }
        (name, command)
    })
}

fn locales(language: Language) -> &'static [&'static str] {
    match language {
        Language::English => &["en-US", "en-GB"],
        Language::Spanish => &["es-ES", "es-419"],
        Language::Portuguese => &["pt-BR"],
        Language::German => &["de"],
    }
}
