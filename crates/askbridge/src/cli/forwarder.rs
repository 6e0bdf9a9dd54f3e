//! Forwards another program's prompt to the bridge, for as long as that program wants an answer.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, bail};
use askbridge_agents::form::{Form, Step};
use askbridge_api::AskView;
use askbridge_core::Status;
use serde_json::Value;
use tokio::sync::watch;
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
pub struct UncollectedAsk {
    pub ask: AskView,
    client: Client,
}

impl Forwarder {
    /// Asks, and waits for the outcome. If the prompt is abandoned first, this withdraws the ask
    /// and returns `None`.
    pub async fn ask(&self, mut request: Value) -> anyhow::Result<Option<UncollectedAsk>> {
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
        let created = {
            let mut creating = pin!(timeout(WAIT_FOR_BRIDGE, client.create(&request, None)));
            match self.abandoned.run_until_cancelled(&mut creating).await {
                Some(created) => created,
                // The ask may have been stored, and its id is needed to withdraw it.
                None => timeout(WITHDRAW_WITHIN, creating).await?,
            }
        };
        let ask = created.context("the bridge does not reply")??;
        let settling = self.wait_for_outcome(&client, ask.clone());
        match self.abandoned.run_until_cancelled(settling).await {
            Some(Ok(ask)) => {
                if ask.status != Status::Answered {
                    say(format!("askbridge: {}", headline(&ask)));
                }
                Ok(Some(UncollectedAsk { ask, client }))
            }
            unsettled => {
                drop(timeout(WITHDRAW_WITHIN, client.cancel(&ask.id)).await);
                unsettled.transpose().map(|_| None)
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

    async fn wait_for_outcome(&self, client: &Client, ask: AskView) -> anyhow::Result<AskView> {
        let (tell, mut is_away) = watch::channel(false);
        let settling = wait::until_settled(client, ask, |event| {
            tell.send_replace(matches!(event, WaitEvent::Away(_)));
        });
        let stays_away = async {
            while is_away.wait_for(|away| *away).await.is_ok()
                && timeout(WAIT_FOR_BRIDGE, is_away.wait_for(|away| !away))
                    .await
                    .is_ok()
            {}
        };
        tokio::select! {
            settled = settling => Ok(settled?),
            () = stays_away, if !self.is_shown => bail!("the bridge went away"),
        }
    }
}

impl UncollectedAsk {
    pub async fn collect(&self) {
        self.client.try_to_collect(&self.ask.id).await;
    }
}
