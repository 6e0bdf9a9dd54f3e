//! The commands that people send to the bot.

use askbridge_channel::{Feedback, Message};
use askbridge_core::claim::{self, ChatCommand};
use askbridge_core::{
    Account, Actor, Language, ListButton, PairingCode, Place, Responder, Speaker, say, words,
};
use askbridge_store::{Batch, Paired, StoreError};

use super::inlet::ConnectionInlet;
use super::pending::Reader;
use crate::access::{Admission, LINK_LIFE};
use crate::ledger::{Addressee, notice_job};

pub struct Reply {
    pub text: String,
    /// The account to make a sign-in link for, when the reply is sent.
    pub link_for: Option<Account>,
    pub buttons: Vec<ListButton>,
}

impl ConnectionInlet {
    /// Carries out a command that the platform delivers apart from the chat's messages.
    pub async fn run_slash_command(&self, message: &Message) -> Result<Feedback, StoreError> {
        let command = claim::command(
            &format!("/{}", message.text.trim_start_matches(['/', ' '])),
            false,
        )
        .unwrap_or(ChatCommand::Help);
        let (place, _) = self.locate(&message.place).await?;
        let mut batch = Batch::default();
        let Some(Reply {
            mut text, link_for, ..
        }) = self
            .run_command(command, message, &place, &mut batch)
            .await?
        else {
            return Ok(Feedback::Quiet);
        };
        // A link is made only when its notice is sent, and only ever goes to a direct chat.
        if link_for.is_some() {
            let to = Addressee {
                user: &message.from.id,
                message: None,
                in_private: false,
                link_for,
                buttons: Vec::new(),
            };
            batch.jobs.push(notice_job(
                self.connection.name(),
                &place,
                Some(to),
                text,
                self.ledger.now(),
            ));
            text = say!(
                self.language_at(&place.chat, Some(&self.actor(&message.from))),
                "inbox-link-follows"
            );
        }
        self.ledger.commit(batch).await?;
        Ok(Feedback::Confirm(text))
    }

    /// Carries out a command. Returns `None` for one that belongs to some other bot.
    pub async fn run_command(
        &self,
        command: ChatCommand,
        message: &Message,
        place: &Place,
        batch: &mut Batch,
    ) -> Result<Option<Reply>, StoreError> {
        let (actor, account) = (self.actor(&message.from), self.account(&message.from));
        let language = self.language_at(&place.chat, Some(&actor));
        let mut link_for = None;
        let text = match command {
            ChatCommand::Pair => {
                let by = Paired {
                    account,
                    name: message.from.name.clone(),
                    place: place.clone(),
                    direct: message.direct,
                };
                if PairingCode::find(&message.text).is_some_and(|code| code.is_invitation()) {
                    self.use_invitation(message, by).await
                } else if self.pairings.spend(&message.text, by, batch).await? {
                    format!(
                        "{}\n{}",
                        say!(language, "pairing-taken"),
                        words::help(language)
                    )
                } else {
                    say!(language, "pairing-refused")
                }
            }
            ChatCommand::Whoami => words::whoami(language, &account, place),
            ChatCommand::Help => words::help(language),
            ChatCommand::Start if message.direct => words::help(language),
            ChatCommand::Pending => {
                let reader = Reader {
                    actor,
                    chat: &place.chat,
                    direct: message.direct,
                };
                let page = claim::page_wanted(&message.text);
                return self.list_pending(reader, page).await.map(Some);
            }
            ChatCommand::Away | ChatCommand::Here if !self.is_named(&actor) => {
                say!(language, "away-unnamed", account = account)
            }
            ChatCommand::Away => {
                self.ledger.set_away(Speaker::Person(actor), true).await?;
                say!(language, "away")
            }
            ChatCommand::Here => {
                self.ledger.set_away(Speaker::Person(actor), false).await?;
                say!(language, "here")
            }
            ChatCommand::Inbox if !message.direct => say!(language, "inbox-only-direct"),
            ChatCommand::Inbox if actor.person.is_none() => {
                say!(language, "inbox-unknown", account = account)
            }
            // A sign-in would let whoever got the link give answers that are trusted.
            ChatCommand::Inbox if self.ledger.directory().distrusts(&actor) => {
                say!(language, "inbox-untrusted")
            }
            ChatCommand::Inbox => {
                link_for = Some(account);
                say!(language, "inbox-link", minutes = LINK_LIFE.as_secs() / 60)
            }
            ChatCommand::Start => return Ok(None),
        };
        Ok(Some(Reply {
            text,
            link_for,
            buttons: Vec::new(),
        }))
    }

    async fn use_invitation(&self, message: &Message, by: Paired) -> String {
        let (account, chat) = (by.account.clone(), by.place.chat.clone());
        let admission = self.pairings.admit(&message.text, by).await;
        // The account may have just become a person's.
        let actor = self.actor(&message.from);
        let (language, name) = (self.language_at(&chat, Some(&actor)), actor.shown_name());
        match admission {
            Admission::Joined => words::welcome(language, &name),
            Admission::Unknown if actor.person.is_some() => {
                say!(language, "invitation-not-needed", name = name)
            }
            Admission::Unknown => say!(language, "invitation-refused"),
            Admission::NotDirect => say!(language, "invitation-not-direct"),
            Admission::SeveralPeople => say!(language, "invitation-of-several"),
            Admission::AccountTaken => say!(language, "invitation-account-taken", name = name),
            Admission::NotSaved => say!(language, "invitation-not-saved", account = account),
        }
    }

    /// Whether a binding lists the actor. A stranger whom only `anyone` covers has no say in delays.
    fn is_named(&self, actor: &Actor) -> bool {
        let directory = self.ledger.directory();
        let bindings = directory.bindings.values();
        let mut responders = bindings.flat_map(|binding| binding.policy.all_responders());
        responders.any(|r| r.covers(actor) && (*r != Responder::Anyone || actor.person.is_some()))
    }

    /// The language for words that concern no one ask. It is that of a binding which posts in the
    /// chat, or else of one that lists the person.
    pub fn language_at(&self, chat: &str, actor: Option<&Actor>) -> Language {
        let directory = self.ledger.directory();
        let mut bindings = directory.bindings.values();
        let posts_here = bindings.clone().find(|binding| {
            binding
                .to
                .iter()
                .filter(|to| to.connection == self.connection.name())
                .any(|to| to.chat == chat || to.thread.as_deref() == Some(chat))
        });
        let person = actor.and_then(|actor| actor.person.as_deref());
        let found =
            posts_here.or_else(|| bindings.find(|b| person.is_some_and(|id| b.policy.lists(id))));
        found
            .map(|binding| binding.policy.language)
            .unwrap_or_default()
    }
}
