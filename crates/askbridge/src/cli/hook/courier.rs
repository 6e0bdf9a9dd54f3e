//! Carries one terminal's prompts to chat, and tells each card what became of its prompt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use askbridge_agents::hook::{Decision, LONGEST_WAIT, Prompt, glimpse};
use askbridge_api::AskView;
use askbridge_core::text::excerpt;
use askbridge_core::{Effect, Status, limits};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::Ending;
use super::marker::POLL_EVERY;
use crate::cli::describe::headline;
use crate::cli::forwarder::Forwarder;
use crate::client::{Client, Failure, Role};

/// How often the bridge is asked whether the person is away.
const ASK_AWAY_EVERY: Duration = Duration::from_secs(1);
/// How long a terminal may be held up to learn that.
const FIND_AWAY_WITHIN: Duration = Duration::from_secs(2);
/// How long a call that only informs may take.
const TELL_WITHIN: Duration = Duration::from_secs(10);
const LONGEST_TITLE: usize = 40;

/// Where a prompt comes from.
#[derive(Clone, Debug)]
pub struct Terminal {
    /// The client's name on a card, such as `claude-code`.
    pub client: String,
    /// The client's id for the conversation.
    pub session: String,
    pub folder: Option<String>,
    /// The conversation's name or first prompt, which tells terminals in one folder apart.
    pub title: Option<String>,
    /// Whether a person can answer there. In a run such as `claude -p`, nobody can.
    pub is_attended: bool,
}

/// What the terminal does while chat is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// It shows the prompt too, or stays usable. The card is delayed, and stays open for a day.
    Alongside,
    /// It shows nothing until the hook ends. The card is posted at once, and stays open for `--wait`.
    /// If the person is away from an attended terminal, this is `WhileAway`.
    Instead,
    /// It shows nothing until the hook ends, so chat is asked only while the person is away.
    WhileAway,
}

#[derive(Clone)]
pub struct Courier {
    pub config: Option<PathBuf>,
    pub binding: Option<String>,
    pub delay: Option<Duration>,
    pub wait: Duration,
    pub terminal: Terminal,
}

/// A decision that the client has yet to be given.
pub struct Decided {
    pub decision: Decision,
    ask: AskView,
    client: Client,
}

/// Why a prompt is left to the terminal, where a card or a notification has said that it is.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToldInChat(String);

impl Terminal {
    /// The card's "From" line.
    pub fn source(&self) -> String {
        let folder = self.folder.as_deref().map(Path::new);
        let place = askbridge_mcp::source(Some(&self.client), folder, &self.session);
        let title = self.title.as_deref().map(|t| glimpse(t, LONGEST_TITLE));
        match title.filter(|title| !title.is_empty()) {
            Some(title) => excerpt(&format!("{place}: “{title}”"), limits::NAME),
            None => place,
        }
    }
}

impl Courier {
    /// Asks in chat, and waits for a decision. `None` or an error leaves the prompt to the terminal,
    /// and the card then says why. What no card can hold is told in a notification instead.
    pub async fn ask(
        &self,
        prompt: &Prompt,
        waiting: Waiting,
        ending: &Ending,
    ) -> anyhow::Result<Option<Decided>> {
        let mut request = match prompt.request() {
            Ok(request) => request,
            Err(why) => {
                return self
                    .cannot_ask(&prompt.subject(), why, waiting, ending)
                    .await;
            }
        };
        let Some(waiting) = self.mind_away(waiting, ending).await? else {
            return Ok(None);
        };
        let mut forwarder = self.forwarder(waiting, ending);
        request["delay_seconds"] = match waiting {
            Waiting::Alongside => self.delay.map(|delay| delay.as_secs_f64()).into(),
            Waiting::Instead | Waiting::WhileAway => 0.into(),
        };
        if matches!(prompt, Prompt::FollowUp(_)) {
            request["supersede"] = true.into();
            forwarder.context = Some(self.context("follow-up"));
        }
        let (client, ask) = match forwarder.submit(request.clone()).await {
            Ok(Some(submitted)) => submitted,
            Ok(None) => return Ok(None),
            Err(error) if is_refusal(&error) => {
                return self
                    .cannot_ask(&prompt.subject(), error, waiting, ending)
                    .await;
            }
            Err(error) => return Err(error),
        };
        let is_decided = |ask: &AskView| prompt.decide(&request, ask).is_some();
        let waited = forwarder.wait(&client, ask.clone(), is_decided).await;
        if waiting == Waiting::Alongside {
            // The terminal may have been answered a moment earlier, and the sign be on its way.
            drop(timeout(3 * POLL_EVERY, ending.token().cancelled()).await);
        }
        if let Some(effect) = ending.effect() {
            report(&client, &ask, effect).await;
            return Ok(None);
        }
        if let Ok(Some(ask)) = &waited
            && let Some(decision) = prompt.decide(&request, ask)
        {
            let ask = ask.clone();
            return Ok(Some(Decided {
                decision,
                ask,
                client,
            }));
        }
        let effect = if self.terminal.is_attended {
            Effect::LeftToTerminal
        } else {
            Effect::NotApplied
        };
        let status = waited.iter().flatten().map(|ask| ask.status).next();
        // A follow-up holds nothing up, so there is nothing to add unless a reply went unused.
        if !matches!(prompt, Prompt::FollowUp(_)) || matches!(status, None | Some(Status::Answered))
        {
            report(&client, &ask, effect).await;
        }
        let Some(ask) = waited? else {
            return Ok(None);
        };
        if ask.status == Status::Undeliverable {
            let why = anyhow!("no chat took all of its card");
            return self
                .cannot_ask(&prompt.subject(), why, Waiting::Instead, ending)
                .await;
        }
        match ask.doubt() {
            Some(doubt) => bail!(ToldInChat(doubt.to_string())),
            None => bail!(ToldInChat(headline(&ask))),
        }
    }

    /// Tells chat that the terminal waits for `subject`, unless `ending` comes within the delay.
    pub async fn tell_waiting(&self, subject: &str, ending: &Ending) -> anyhow::Result<()> {
        let text = format!("Waiting in the terminal for {subject}.");
        self.notify(&text, Waiting::Alongside, ending).await
    }

    /// Sends a notification that names the terminal. Only `Alongside` waits out the delay first, and
    /// sends nothing if `ending` comes meanwhile.
    pub async fn notify(
        &self,
        text: &str,
        waiting: Waiting,
        ending: &Ending,
    ) -> anyhow::Result<()> {
        let client = self.client().await?;
        if waiting == Waiting::Alongside {
            let due = Instant::now() + self.delay.unwrap_or_default();
            let waiting_out = async {
                while Instant::now() < due && !self.is_away(&client).await {
                    tokio::time::sleep_until(due.min(Instant::now() + ASK_AWAY_EVERY)).await;
                }
            };
            if ending
                .token()
                .run_until_cancelled(waiting_out)
                .await
                .is_none()
            {
                return Ok(());
            }
        }
        let mut notification = json!({
            "text": excerpt(text, limits::FREE_TEXT),
            "source": self.terminal.source(),
            "context": self.context("hook"),
        });
        if let Some(binding) = &self.binding {
            notification["binding"] = Value::from(binding.as_str());
        }
        let sent = timeout(TELL_WITHIN, client.notify(&notification, None)).await;
        sent.context("the bridge does not reply")??;
        Ok(())
    }

    /// Tells chat of a prompt that it cannot decide, and then fails with the reason.
    pub async fn cannot_ask<T>(
        &self,
        subject: &str,
        why: impl Into<anyhow::Error>,
        waiting: Waiting,
        ending: &Ending,
    ) -> anyhow::Result<T> {
        let why = why.into();
        let lead = if self.terminal.is_attended {
            "Waiting in the terminal for"
        } else {
            "A run with no terminal went on without"
        };
        let text = format!("{lead} {subject}.\nThat cannot be given from chat: {why}.");
        let is_wanted = waiting != Waiting::WhileAway || self.is_away(&self.client().await?).await;
        if is_wanted && let Err(error) = self.notify(&text, waiting, ending).await {
            bail!("{why}, and chat was not told: {error:#}");
        }
        Err(ToldInChat(format!("{why:#}")).into())
    }

    /// What forwards a prompt of this terminal's, such as a form.
    pub fn forwarder(&self, waiting: Waiting, ending: &Ending) -> Forwarder {
        Forwarder {
            config: self.config.clone(),
            binding: self.binding.clone(),
            source: self.terminal.source(),
            context: Some(self.context("hook")),
            deadline: Some(match waiting {
                Waiting::Instead => self.wait,
                Waiting::Alongside | Waiting::WhileAway => LONGEST_WAIT,
            }),
            is_shown: waiting == Waiting::Alongside,
            abandoned: ending.token().clone(),
        }
    }

    /// Returns how to wait, given whether the person is away, or `None` if chat is not to be asked. A
    /// wait that rests on their being away ends when they are back.
    async fn mind_away(
        &self,
        waiting: Waiting,
        ending: &Ending,
    ) -> anyhow::Result<Option<Waiting>> {
        if waiting == Waiting::Alongside || !self.terminal.is_attended {
            return Ok(Some(waiting).filter(|waiting| *waiting != Waiting::WhileAway));
        }
        let client = self.client().await?;
        if !self.is_away(&client).await {
            return Ok(Some(waiting).filter(|waiting| *waiting == Waiting::Instead));
        }
        let binding = self.binding.clone();
        ending.on(Effect::LeftToTerminal, async move {
            while !matches!(client.is_away(binding.as_deref()).await, Ok(false)) {
                sleep(ASK_AWAY_EVERY).await;
            }
        });
        Ok(Some(Waiting::WhileAway))
    }

    /// Whether the bridge says at once that the person is away. One that is down holds nothing up.
    pub async fn finds_away(&self) -> bool {
        let asking = async { Some(self.is_away(&self.client().await.ok()?).await) };
        timeout(FIND_AWAY_WITHIN, asking).await == Ok(Some(true))
    }

    async fn is_away(&self, client: &Client) -> bool {
        matches!(client.is_away(self.binding.as_deref()).await, Ok(true))
    }

    async fn client(&self) -> anyhow::Result<Client> {
        Client::new(self.config.as_deref(), Role::Asker).await
    }

    /// It differs from the conversation's own context, whose answers `get_answers` gives the model.
    fn context(&self, purpose: &str) -> String {
        format!("{purpose}:{}", excerpt(&self.terminal.session, 100))
    }
}

impl Decided {
    pub fn ask(&self) -> &AskView {
        &self.ask
    }

    /// Tells the card that the client has taken the decision.
    pub async fn applied(self) {
        let effect = match self.ask.status {
            Status::Pending => Effect::AskedBack,
            _ => Effect::Applied,
        };
        report(&self.client, &self.ask, effect).await;
    }

    /// Tells the card why the client did not take the decision.
    pub async fn not_applied(self, effect: Effect) {
        report(&self.client, &self.ask, effect).await;
    }
}

async fn report(client: &Client, ask: &AskView, effect: Effect) {
    drop(timeout(TELL_WITHIN, client.report_effect(&ask.id, effect)).await);
}

/// Whether the bridge refused the request for what it holds, such as free text under a quorum.
fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Problem(p)) if [413, 422].contains(&p.status))
}
