//! The commands that people send to the bot.

use askbridge_channel::{Message, Reaction};
use askbridge_core::claim::{self, ChatCommand};
use askbridge_core::{Account, Actor, Ask, Language, Place, Responder, Speaker, say, words};
use askbridge_store::{Batch, Paired, StoreError};

use super::inlet::ConnectionInlet;
use crate::access::LINK_LIFE;
use crate::ledger::{Addressee, notice_job};

/// One more ask is fetched than `pending` lists, to learn whether there are more.
const ENOUGH: usize = 11;
/// Anyone can send `pending`, so its cost is bounded.
const MOST_PAGES: usize = 10;

pub struct Reply {
    pub text: String,
    /// The account to make a sign-in link for, when the reply is sent.
    pub link_for: Option<Account>,
}

impl ConnectionInlet {
    /// Carries out a command that the platform delivers apart from the chat's messages.
    pub async fn run_slash_command(&self, message: &Message) -> Result<Reaction, StoreError> {
        let command = claim::command(
            &format!("/{}", message.text.trim_start_matches(['/', ' '])),
            false,
        )
        .unwrap_or(ChatCommand::Help);
        let (place, _) = self.locate(&message.place).await?;
        let mut batch = Batch::default();
        let Some(Reply { mut text, link_for }) = self
            .run_command(command, message, &place, &mut batch)
            .await?
        else {
            return Ok(Reaction::Quiet);
        };
        // A link is made only when its notice is sent, and only ever goes to a direct chat.
        if link_for.is_some() {
            let to = Addressee {
                user: &message.from.id,
                message: None,
                in_private: false,
                link_for,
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
        Ok(Reaction::Confirm(text))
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
                if self.pairings.spend(&message.text, by, batch).await? {
                    say!(language, "pairing-taken")
                } else {
                    say!(language, "pairing-refused")
                }
            }
            ChatCommand::Whoami => words::whoami(language, &account, place),
            ChatCommand::Help => words::help(language),
            ChatCommand::Start if message.direct => words::help(language),
            ChatCommand::Pending => {
                let asks = self.waiting_on(actor, place, message.direct).await?;
                words::pending(language, &asks.iter().collect::<Vec<_>>(), message.direct)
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
        Ok(Some(Reply { text, link_for }))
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

    /// Oldest first. Questions are shown only where their card is, or to someone whom the ask
    /// names, alone: `anyone` covers every stranger who finds the bot.
    async fn waiting_on(
        &self,
        mut actor: Actor,
        place: &Place,
        direct: bool,
    ) -> Result<Vec<Ask>, StoreError> {
        let directory = self.ledger.directory();
        let is_visible = |ask: &Ask, actor: &Actor| {
            let is_here = ask.deliveries.iter().any(|delivery| {
                delivery.destination.connection == self.connection.name()
                    && delivery.place.chat == place.chat
                    && directory.reaches(ask, delivery)
            });
            let mut named = ask.responders().filter(|r| **r != Responder::Anyone);
            (is_here || (direct && named.any(|responder| responder.covers(actor))))
                && !ask.has_voted(actor)
                && ask.expects_answer()
                && ask.held.is_none()
        };
        let (mut open, mut asks) = (self.ledger.open_asks(), Vec::new());
        for _ in 0..MOST_PAGES {
            let Some(page) = open.next_page().await? else {
                break;
            };
            asks.extend(page.into_iter().filter(|ask| {
                let groups = self.groups_to_check(&actor, [ask]);
                is_visible(
                    ask,
                    &Actor {
                        groups,
                        ..actor.clone()
                    },
                )
            }));
            if asks.len() >= ENOUGH {
                break;
            }
        }
        actor.groups = self.groups_to_check(&actor, &asks);
        let shared = asks
            .iter()
            .filter(|_| direct)
            .find_map(|ask| self.chat_for_groups(ask));
        self.confirm_groups(&mut actor, shared.unwrap_or(&place.chat))
            .await;
        asks.retain(|ask| is_visible(ask, &actor) && directory.permits(ask, &actor));
        Ok(asks)
    }
}
