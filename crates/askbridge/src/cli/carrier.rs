//! Carrying another program's prompt to the bridge, for as long as that program wants an answer.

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
use super::wait::{self, News};
use crate::client::{Acting, Client};
use crate::terminal::say;

/// How long a prompt that only chat shows is held for a bridge that is away.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a last word to the bridge may hold things up.
const LAST_CHANCE: Duration = Duration::from_secs(10);

pub struct Carrier {
    pub config: Option<PathBuf>,
    pub binding: Option<String>,
    pub source: String,
    pub context: Option<String>,
    /// `None` takes the binding's.
    pub deadline: Option<Duration>,
    /// Whether the prompt can be answered elsewhere meanwhile, so that waiting costs nothing.
    pub is_shown: bool,
    /// Cancelled once no answer is wanted.
    pub over: CancellationToken,
}

/// An outcome that the bridge does not yet know to have arrived.
pub struct Settled {
    pub ask: AskView,
    client: Client,
}

impl Carrier {
    /// `None` if the prompt was over first. Its ask is then withdrawn.
    pub async fn ask(&self, mut request: Value) -> anyhow::Result<Option<Settled>> {
        request["source"] = self.source.as_str().into();
        request["binding"] = self.binding.as_deref().into();
        request["context"] = self.context.as_deref().into();
        request["timeout_seconds"] = self.deadline.map(|wait| wait.as_secs_f64()).into();
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let connecting = Client::new(self.config.as_deref(), Acting::Asker);
        let Some(client) = self.over.run_until_cancelled(connecting).await else {
            return Ok(None);
        };
        let client = client?;
        let created = {
            let mut creating = pin!(timeout(PATIENCE, client.create(&request, None)));
            match self.over.run_until_cancelled(&mut creating).await {
                Some(created) => created,
                // It may have been stored, and only its id can withdraw it.
                None => timeout(LAST_CHANCE, creating).await?,
            }
        };
        let ask = created.context("the bridge does not reply")??;
        let settling = self.settle(&client, ask.clone());
        match self.over.run_until_cancelled(settling).await {
            Some(Ok(ask)) => {
                if ask.status != Status::Answered {
                    say(format!("askbridge: {}", headline(&ask)));
                }
                Ok(Some(Settled { ask, client }))
            }
            unsettled => {
                drop(timeout(LAST_CHANCE, client.cancel(&ask.id)).await);
                unsettled.transpose().map(|_| None)
            }
        }
    }

    /// The form's `ElicitResult`, if people gave one.
    pub async fn fill(&self, mut form: Form) -> anyhow::Result<Option<Value>> {
        while let Some(settled) = self.ask(form.request()).await? {
            let step = form.take(&settled.ask);
            if step == Step::Unanswered {
                if settled.ask.status == Status::Answered {
                    say(
                        "askbridge: that answer cannot fill in the form, which is left to the client",
                    );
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

    async fn settle(&self, client: &Client, ask: AskView) -> anyhow::Result<AskView> {
        let (tell, mut is_away) = watch::channel(false);
        let settling = wait::until_settled(client, ask, |news| {
            tell.send_replace(matches!(news, News::Away(_)));
        });
        let stays_away = async {
            while is_away.wait_for(|away| *away).await.is_ok()
                && timeout(PATIENCE, is_away.wait_for(|away| !away))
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

impl Settled {
    pub async fn collect(&self) {
        self.client.try_to_collect(&self.ask.id).await;
    }
}
