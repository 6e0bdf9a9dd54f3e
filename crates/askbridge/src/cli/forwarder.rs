//! Forwards another program's prompt to the bridge, for as long as that program wants an answer.

use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use askbridge_agents::form::{Form, Step};
use askbridge_api::AskView;
use askbridge_core::Status;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::describe::headline;
use super::wait::{self, WaitEvent};
use crate::client::{Client, Role};
use crate::terminal::say;

/// How long to wait for a bridge that is away, unless the prompt can also be answered elsewhere.
const WAIT_FOR_BRIDGE: Duration = Duration::from_secs(30);
/// How long the requests that withdraw an ask may each take.
const WITHDRAW_WITHIN: Duration = Duration::from_secs(10);

pub struct Forwarder {
    pub config: Option<PathBuf>,
    pub binding: Option<String>,
    pub source: String,
    pub context: Option<String>,
    /// How long people have to answer. `None` uses the binding's timeout.
    pub deadline: Option<Duration>,
    /// Whether the prompt can be answered elsewhere meanwhile, so that waiting costs nothing.
    pub is_shown: bool,
    /// This is cancelled once the program no longer wants an answer.
    pub abandoned: CancellationToken,
}

/// A settled ask whose outcome has not yet been reported to the bridge as received.
struct UncollectedAsk {
    ask: AskView,
    client: Client,
}

impl Forwarder {
    /// Asks, and waits for the outcome. If the prompt is abandoned first, this withdraws the ask
    /// and returns `None`.
    async fn ask(&self, request: Value) -> anyhow::Result<Option<UncollectedAsk>> {
        let Some((client, ask)) = self.submit(request).await? else {
            return Ok(None);
        };
        match self.wait(&client, ask.clone(), |_| false).await {
            Ok(Some(ask)) => {
                if ask.status != Status::Answered {
                    say(format!("askbridge: {}", headline(&ask)));
                }
                Ok(Some(UncollectedAsk { ask, client }))
            }
            unsettled => {
                drop(timeout(WITHDRAW_WITHIN, client.cancel(&ask.id)).await);
                unsettled.map(|_| None)
            }
        }
    }

    /// Creates the ask, unless the prompt is abandoned before the bridge is found.
    pub async fn submit(&self, mut request: Value) -> anyhow::Result<Option<(Client, AskView)>> {
        request["source"] = self.source.as_str().into();
        request["binding"] = self.binding.as_deref().into();
        request["context"] = self.context.as_deref().into();
        request["timeout_seconds"] = self.deadline.map(|wait| wait.as_secs_f64()).into();
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let connecting = Client::new(self.config.as_deref(), Role::Asker);
        let Some(client) = self.abandoned.run_until_cancelled(connecting).await else {
            return Ok(None);
        };
        let client = client?;
        let key = hex::encode(rand::random::<[u8; 16]>());
        let began = Instant::now();
        loop {
            let mut creating = pin!(timeout(
                WAIT_FOR_BRIDGE,
                client.create(&request, Some(&key))
            ));
            let created = match self.abandoned.run_until_cancelled(&mut creating).await {
                Some(created) => created,
                // The ask may have been stored, and its id is needed to withdraw it.
                None => timeout(WITHDRAW_WITHIN, creating).await?,
            };
            let is_away = match &created {
                Ok(Ok(_)) => false,
                Ok(Err(failure)) => failure.is_transient(),
                Err(_) => true,
            };
            // A prompt that is shown elsewhere loses nothing by waiting for the bridge to come back.
            let may_wait = self.is_shown && Some(began.elapsed()) < self.deadline;
            if !is_away || !may_wait || self.abandoned.is_cancelled() {
                let ask = created.context("the bridge does not reply")??;
                return Ok(Some((client.clone(), ask)));
            }
        }
    }

    /// Asks for the form's fields, and returns its `ElicitResult` if people gave one.
    pub async fn fill(&self, mut form: Form) -> anyhow::Result<Option<Value>> {
        while let Some(settled) = self.ask(form.request()).await? {
            let step = form.take(&settled.ask);
            if step == Step::Unanswered {
                if settled.ask.status == Status::Answered {
                    say(
                        "askbridge: that answer cannot fill in the form, which is left to the client",
                    );
                }
                if let Some(doubt) = settled.ask.doubt() {
                    say(format!("askbridge: {doubt}"));
                }
                break;
            }
            settled.collect().await;
            if let Step::Done(result) = step {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// Waits until the ask settles, or is still open but `is_enough`. Returns `None` if the prompt is
    /// abandoned first.
    pub async fn wait(
        &self,
        client: &Client,
        ask: AskView,
        is_enough: impl Fn(&AskView) -> bool,
    ) -> anyhow::Result<Option<AskView>> {
        let (tell, mut is_away) = watch::channel(false);
        let (hand_on, mut enough) = mpsc::unbounded_channel();
        let settling = wait::until_settled(client, ask, |event| {
            tell.send_replace(matches!(event, WaitEvent::Away(_)));
            if let WaitEvent::Ask(ask) = event
                && is_enough(ask)
            {
                drop(hand_on.send(ask.clone()));
            }
        });
        let stays_away = async {
            while is_away.wait_for(|away| *away).await.is_ok()
                && timeout(WAIT_FOR_BRIDGE, is_away.wait_for(|away| !away))
                    .await
                    .is_ok()
            {}
        };
        tokio::select! {
            settled = settling => Ok(Some(settled?)),
            ask = enough.recv() => Ok(ask),
            () = self.abandoned.cancelled() => Ok(None),
            () = stays_away, if !self.is_shown => bail!("the bridge went away"),
        }
    }
}

impl UncollectedAsk {
    async fn collect(&self) {
        self.client.try_to_collect(&self.ask.id).await;
    }
}
