//! `askbridge ask`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use askbridge_api::AskView;
use askbridge_core::{Request, Status};
use clap::Args;
use serde_json::{Map, Value};

use super::answer::PanelEnd;
use super::outcome::{Given, Output};
use super::panel::LeftPanel;
use super::request::{self, RequestFlags};
use super::{answer, login, wait};
use crate::client::{Client, Role};
use crate::exit::Exit;
use crate::terminal::{self, Interrupts, say};

/// After a signal, how long a request in flight is given, so that its ask can be cancelled.
const WITHDRAW_WITHIN: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    request: RequestFlags,
    /// Running again with the same key and request gives the same ask
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Print the ask's id and return at once
    #[arg(long, conflicts_with_all = ["require", "format", "save_files"])]
    no_wait: bool,
    /// Leave the ask open when interrupted
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    output: Output,
}

impl Ask {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<Exit> {
        let mut body = self.request.body()?;
        // The bridge reports a request's mistakes.
        let request = askbridge_api::read_request(&body).unwrap_or_default();
        if let Some(flag) = self.flag_without_option(&request) {
            say(format!(
                "error: {flag} names no option; give one of the labels exactly"
            ));
            return Ok(Exit::Usage);
        }
        if let Some(fields) = body.as_object_mut() {
            self.declare_use(&request, fields);
        }
        let client = Client::new(config, Role::Asker).await?;
        self.request.files.attach(&client, &mut body).await?;
        let key = self.idempotency_key.as_deref();
        let mut interrupts = Interrupts::new()?;
        let mut creating = std::pin::pin!(client.create(&body, key));
        let ask = tokio::select! {
            created = &mut creating => created?,
            () = interrupts.next() => return match tokio::time::timeout(WITHDRAW_WITHIN, creating).await {
                Ok(created) => self.interrupted(&client, created?, interrupts).await,
                Err(_) => {
                    say("Interrupted before the bridge replied, so the ask may be open.");
                    Ok(Exit::NoAnswer)
                }
            },
        };
        terminal::warn(&ask.warnings);
        if ask.status == Status::Pending {
            login::offer(&client).await;
        }
        if self.no_wait {
            wait::introduce(&ask);
            if self.output.json {
                terminal::print_json(&ask)?
            } else {
                terminal::print(&ask.id)?
            }
            return Ok(Exit::Success);
        }
        let settled = tokio::select! {
            settled = wait_for_outcome(&client, &ask) => settled?,
            () = interrupts.next() => None,
        };
        match settled {
            Some((settled, given)) => self.output.deliver(&client, settled, given).await,
            None => self.interrupted(&client, ask, interrupts).await,
        }
    }

    /// Returns a flag that names no option, so that a `--require` that can never be met is refused
    /// before anyone is asked.
    fn flag_without_option(&self, request: &Request) -> Option<&'static str> {
        let is_unmeetable = self.output.require.as_ref().is_some_and(|label| {
            request
                .questions
                .iter()
                .any(|q| q.options.iter().all(|o| o.label != *label))
        });
        self.request
            .flag_without_option()
            .or(is_unmeetable.then_some("--require"))
    }

    /// Tells the bridge what will be done with the answer, so that nobody can write a note
    /// that would be lost, or that would turn their approval into a refusal.
    fn declare_use(&self, request: &Request, body: &mut Map<String, Value>) {
        if self.output.require.is_some() {
            request::set(body, "kind", "permission".into());
        }
        if self.output.save_files.is_some() {
            request::set(body, "allow_files", true.into());
        }
        if self.output.prints_bare_labels() && !self.no_wait {
            request::set(body, "refuse_notes", true.into());
        } else if let Some(required) = &self.output.require {
            let options = request.questions.iter().flat_map(|q| &q.options);
            let refusing = options.filter(|o| o.refuses_note || o.label == *required);
            request::set(
                body,
                "refuse_notes",
                refusing.map(|o| o.label.as_str()).collect(),
            );
        }
    }

    async fn interrupted(
        &self,
        client: &Client,
        ask: AskView,
        mut interrupts: Interrupts,
    ) -> anyhow::Result<Exit> {
        if self.keep {
            say(format!(
                "Left open. To wait again: {} wait {}",
                terminal::program(),
                ask.id
            ));
            return Ok(Exit::NoAnswer);
        }
        // An answer that came first is still delivered.
        let settled = tokio::select! {
            settled = client.cancel(&ask.id) => settled.map_err(anyhow::Error::from),
            () = interrupts.next() => Err(anyhow!("interrupted again")),
        };
        let settled = settled.with_context(|| {
            let (program, id) = (terminal::program(), &ask.id);
            format!("the ask may still be open (withdraw it with `{program} cancel {id}`)")
        })?;
        self.output.deliver(client, settled, Given::Elsewhere).await
    }
}

/// Waits, and returns the settled ask, or `None` if the person pressed Ctrl-C in the panel.
async fn wait_for_outcome(
    client: &Client,
    ask: &AskView,
) -> anyhow::Result<Option<(AskView, Given)>> {
    let admin = client
        .as_local_admin()
        .filter(|_| terminal::is_interactive());
    if let Some(admin) = admin.filter(|_| ask.status == Status::Pending) {
        match answer::in_panel(&admin, ask).await? {
            PanelEnd::Here(settled) => return Ok(Some((settled, Given::InOwnPanel))),
            PanelEnd::Elsewhere(settled) => return Ok(Some((settled, Given::Elsewhere))),
            PanelEnd::LeftPanel(LeftPanel::Interrupted) => return Ok(None),
            PanelEnd::LeftPanel(LeftPanel::ForLater) => {}
        }
    }
    let settled = wait::showing_progress(client, ask.clone()).await?;
    Ok(Some((settled, Given::Elsewhere)))
}
