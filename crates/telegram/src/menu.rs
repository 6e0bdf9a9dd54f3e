//! The bridge's commands in the bot's menu.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use askbridge_channel::ChannelError;
use askbridge_core::{Language, words};
use teloxide::payloads::SetMyCommands;
use teloxide::types::BotCommand;

use crate::client::{Client, Request};

#[derive(Default)]
pub struct Menu {
    is_offered: Arc<AtomicBool>,
}

impl Menu {
    /// Sets the menu once, in a task of its own. After a failure, the next call tries again.
    pub fn offer(&self, client: &Client) {
        if self.is_offered.swap(true, SeqCst) {
            return;
        }
        let (client, is_offered) = (client.clone(), self.is_offered.clone());
        tokio::spawn(async move {
            for language in Language::ALL {
                if let Err(failure) = client.call(&request(language)).await {
                    let error = ChannelError::from(failure);
                    tracing::warn!("Telegram's command menu was not set: {error}");
                    return is_offered.store(false, SeqCst);
                }
            }
        });
    }
}

/// The English menu is for everyone whose language has none of its own.
fn request(language: Language) -> Request {
    let commands = words::command_menu(language).map(|(name, what)| BotCommand::new(name, what));
    let mut set = SetMyCommands::new(commands);
    set.language_code = (language != Language::English).then(|| language.tag().to_owned());
    Request::new(&set)
}
