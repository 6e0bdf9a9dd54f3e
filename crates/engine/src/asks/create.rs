//! Accepting a new ask.

use askbridge_core::{
    Ask, AskKind, Attendance, Binding, Code, Command, Context, Directory, Idempotency, Refusals,
    ReminderState, Request, Status, Timeout, open, open_defaulted,
};
use askbridge_store::{Alias, Batch, Query, Record, StoreError};

use super::shares::{Load, OVERHEAD, size_of_ask};
use super::{Asks, Caller, Error};
use crate::ledger::until_committed;

#[derive(Clone, Debug)]
pub struct Created {
    pub ask: Ask,
    /// False if the request named an earlier ask.
    pub is_new: bool,
}

/// What a new ask is stored with, so that a repeat of its request finds it.
#[derive(Default)]
pub(super) struct Names {
    pub alias: Option<Alias>,
    pub fingerprint: Option<String>,
    pub client_id: Option<String>,
}

impl Asks {
    /// Makes an ask, and returns once it is on disk.
    pub async fn create(
        &self,
        agent: &str,
        request: Request,
        idempotency: Option<Idempotency>,
    ) -> Result<Created, Error> {
        let alias = idempotency.as_ref().map(|given| Alias::Idempotency {
            agent: agent.to_owned(),
            key: given.key.clone(),
        });
        let fingerprint = idempotency.map(|given| given.fingerprint);
        until_committed(|| async {
            if let Some(alias) = &alias
                && let Some(earlier) = self.ledger.find_ask(alias).await?
            {
                let ask = earlier.value;
                return Ok(if ask.fingerprint == fingerprint {
                    Ok(Created { ask, is_new: false })
                } else {
                    Err(Error::KeyReused)
                });
            }
            let names = Names {
                fingerprint: fingerprint.clone(),
                client_id: None,
                alias: alias.clone(),
            };
            self.insert(agent, &request, names, Batch::default()).await
        })
        .await?
    }

    /// Commits a new ask together with `batch`.
    pub(super) async fn insert(
        &self,
        agent: &str,
        request: &Request,
        names: Names,
        mut batch: Batch,
    ) -> Result<Result<Created, Error>, StoreError> {
        let caller = Caller::Agent(agent.to_owned());
        let is_notification = request.kind == AskKind::Notification;
        let _turn = if request.supersede || is_notification || !request.new_attachments.is_empty() {
            self.turn(&caller, Load::Large).await
        } else {
            None
        };
        let _attaching = if request.new_attachments.is_empty() {
            None
        } else {
            Some(self.attaching.lock().await)
        };
        if is_notification && !self.has_room_to_notify(agent, &mut batch).await? {
            return Ok(Err(Error::TooManyUndelivered));
        }
        let code = self.ids.free_code(self.ledger.store()).await?;
        let (mut ask, max_open) = match self.build_ask(agent, request, code) {
            Ok(built) => built,
            Err(refused) => return Ok(Err(refused)),
        };
        (ask.fingerprint, ask.client_id) = (names.fingerprint, names.client_id);
        if let Err(error) = self.attach(&mut ask, &mut batch).await {
            return Ok(Err(error));
        }
        let size = size_of_ask(&ask) + OVERHEAD;
        if let Err(error) = self.charge(&caller, size) {
            return Ok(Err(error));
        }
        let aliases = [Some(Alias::Code(ask.code.clone())), names.alias];
        batch
            .aliases
            .extend(aliases.into_iter().flatten().map(|a| (a, ask.id.clone())));
        batch.max_open = (!is_notification).then(|| (ask.agent.clone(), max_open));
        if let Some(context) = ask
            .request
            .context
            .as_ref()
            .filter(|_| ask.request.supersede)
        {
            batch = self.supersede(&ask, context, batch).await?;
        }
        let decision = match request.attendance {
            Attendance::TakesDefault => {
                let context = Context {
                    now: ask.created_at,
                    directory: &self.ledger.directory(),
                    certain_now: ask.created_at,
                };
                open_defaulted(ask.clone(), context)
            }
            _ => open(ask.clone()),
        };
        let decided = self.ledger.stage(&ask, None, decision, batch);
        let committed = self.ledger.commit(decided.batch).await;
        if committed.is_err() {
            self.refund(&caller, size);
        }
        match committed {
            Err(StoreError::TooManyOpen) => Ok(Err(Error::TooManyOpen(max_open))),
            Err(StoreError::AliasTaken(_)) => Err(StoreError::Conflict),
            Err(error) => Err(error),
            Ok(()) => {
                // The ask is on disk, so a failure here only leaves it its delay.
                let posted = self.ledger.end_delay_if_away(&decided.ask).await;
                let ask = posted.ok().flatten().unwrap_or(decided.ask);
                Ok(Ok(Created { ask, is_new: true }))
            }
        }
    }

    /// Supersedes the open asks of a context. The guard makes two such commits conflict, so that the
    /// later ask sees the earlier one.
    async fn supersede(
        &self,
        by: &Ask,
        context: &str,
        mut batch: Batch,
    ) -> Result<Batch, StoreError> {
        self.guard(&by.agent, context, &mut batch).await?;
        let query = Query {
            agent: Some(by.agent.clone()),
            context: Some(context.to_owned()),
            status: Some(Status::Pending),
            limit: usize::MAX,
            ..Query::default()
        };
        let command = Command::Supersede { by: by.id.clone() };
        for earlier in self.ledger.store().list(&query).await? {
            batch = self.ledger.decide(&earlier, &command, batch).await?.batch;
        }
        Ok(batch)
    }

    /// Makes `batch` conflict with any other that guards this context from now on.
    pub(super) async fn guard(
        &self,
        agent: &str,
        context: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let guard = Record::Guard {
            agent: agent.to_owned(),
            context: context.to_owned(),
        };
        if !batch.records.iter().any(|(record, _)| *record == guard) {
            let stored = self.ledger.store().load(&guard.key()).await?;
            batch
                .records
                .push((guard, stored.map(|stored| stored.version)));
        }
        Ok(())
    }

    /// Builds the ask with its policy frozen. Also returns how many asks its agent may have open.
    fn build_ask(&self, agent: &str, request: &Request, code: Code) -> Result<(Ask, u64), Error> {
        let directory = self.ledger.directory();
        let rights = directory.agents.get(agent).ok_or(Error::NotFound)?;
        let (name, binding) = granted_binding(&directory, agent, request.binding.as_ref())?;
        let now = self.ledger.now();
        let mut ask = Ask {
            id: self.ids.next_id(now),
            code,
            agent: agent.to_owned(),
            binding: name.clone(),
            request: request.clone(),
            fingerprint: None,
            client_id: None,
            policy: binding.policy.clone(),
            created_at: now,
            expires_at: match request.timeout.unwrap_or(binding.timeout) {
                Timeout::After(wait) => Some(now + wait),
                Timeout::Never => None,
            },
            deliveries: Vec::new(),
            responses: Vec::new(),
            outcome: None,
            collected_at: None,
            chase: ReminderState::default(),
            dissent: Vec::new(),
            revoked_votes: Vec::new(),
            refusals: Refusals::default(),
            overdue: None,
            comments: Vec::new(),
            held: None,
            discarded: Vec::new(),
            assigned: Vec::new(),
            spare: Vec::new(),
            delayed: None,
            downloading: Vec::new(),
            effect: None,
        };
        self.fit_to_binding(&mut ask, binding, &directory)
            .map_err(Error::Invalid)?;
        Ok((ask, rights.max_open))
    }
}

/// The binding with this name, or else the agent's first, if the agent may ask through it.
pub(super) fn granted_binding<'a>(
    directory: &'a Directory,
    agent: &str,
    name: Option<&String>,
) -> Result<(&'a String, &'a Binding), Error> {
    let granted = &directory.agents.get(agent).ok_or(Error::NotFound)?.bindings;
    let name = name
        .or(granted.first())
        .filter(|name| granted.contains(name));
    name.and_then(|name| directory.bindings.get_key_value(name))
        .ok_or_else(|| Error::BindingNotGranted(granted.clone()))
}
