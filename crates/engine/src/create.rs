//! Accepting a new ask.

use std::time::UNIX_EPOCH;

use askbridge_core::{
    Ask, AskId, Attendance, Binding, Chase, Code, Command, Context, Request, Status, Timeout,
    Timestamp, open, open_defaulted,
};
use askbridge_store::{Alias, Batch, Key, Query, Record, StoreError};
use rand::Rng;

use crate::commit::until_committed;
use crate::{Engine, Error, lock};

#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    /// A digest of the request as it was sent.
    pub fingerprint: String,
}

#[derive(Clone, Debug)]
pub struct Created {
    pub ask: Ask,
    /// False if the request named an earlier ask.
    pub is_new: bool,
}

impl Engine {
    /// Returns once the ask is on disk.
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
                && let Some(earlier) = self.find_ask(alias).await?
            {
                let ask = earlier.value;
                return Ok(if ask.fingerprint == fingerprint {
                    Ok(Created { ask, is_new: false })
                } else {
                    Err(Error::KeyReused)
                });
            }
            let (fingerprint, alias) = (fingerprint.clone(), alias.clone());
            self.insert(agent, &request, fingerprint, alias, Batch::default())
                .await
        })
        .await?
    }

    /// Commits a new ask together with `batch`.
    pub(crate) async fn insert(
        &self,
        agent: &str,
        request: &Request,
        fingerprint: Option<String>,
        alias: Option<Alias>,
        mut batch: Batch,
    ) -> Result<Result<Created, Error>, StoreError> {
        let _turn = if request.new_attachments.is_empty() {
            None
        } else {
            Some(self.attaching.lock().await)
        };
        let code = self.free_code().await?;
        let (mut ask, most_open) = match self.draft_ask(agent, request, code, fingerprint) {
            Ok(drafted) => drafted,
            Err(refused) => return Ok(Err(refused)),
        };
        if let Err(error) = self.attach(&mut ask, &mut batch).await {
            return Ok(Err(error));
        }
        let aliases = [Some(Alias::Code(ask.code.clone())), alias];
        batch
            .aliases
            .extend(aliases.into_iter().flatten().map(|a| (a, ask.id.clone())));
        batch.most_open = Some((ask.agent.clone(), most_open));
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
                    directory: &self.directory(),
                    hold_expiry: false,
                };
                open_defaulted(ask.clone(), context)
            }
            _ => open(ask.clone()),
        };
        let decided = self.stage(&ask, None, decision, batch);
        match self.commit(decided.batch).await {
            Err(StoreError::TooManyOpen) => Ok(Err(Error::TooManyOpen(most_open))),
            Err(StoreError::AliasTaken(_)) => Err(StoreError::Conflict),
            committed => committed.map(|()| {
                let ask = decided.ask;
                Ok(Created { ask, is_new: true })
            }),
        }
    }

    /// The guard makes two superseding asks conflict, so that the later one sees the earlier.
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
        for earlier in self.store.list(&query).await? {
            batch = self.decide(earlier, &command, batch).await?.batch;
        }
        Ok(batch)
    }

    /// Makes `batch` conflict with any other that guards this context from now on.
    pub(crate) async fn guard(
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
            let stored = self.store.load(&guard.key()).await?;
            batch
                .records
                .push((guard, stored.map(|stored| stored.version)));
        }
        Ok(())
    }

    /// The ask, with its policy frozen, and how many its agent may have open.
    fn draft_ask(
        &self,
        agent: &str,
        request: &Request,
        code: Code,
        fingerprint: Option<String>,
    ) -> Result<(Ask, u64), Error> {
        let directory = self.directory();
        let rights = directory.agents.get(agent).ok_or(Error::NotFound)?;
        let name = request
            .binding
            .as_ref()
            .or(rights.bindings.first())
            .filter(|name| rights.bindings.contains(name));
        let (name, binding): (&String, &Binding) = name
            .and_then(|name| directory.bindings.get_key_value(name))
            .ok_or_else(|| Error::BindingNotGranted(rights.bindings.clone()))?;
        let now = self.now();
        let mut ask = Ask {
            id: self.next_id(),
            code,
            agent: agent.to_owned(),
            binding: name.clone(),
            request: request.clone(),
            fingerprint,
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
            chase: Chase::default(),
        };
        self.set_terms(&mut ask, binding, &directory)
            .map_err(Error::Invalid)?;
        Ok((ask, rights.max_open))
    }

    /// A code is never reused while its ask is kept, so codes grow as the short ones run out.
    async fn free_code(&self) -> Result<Code, StoreError> {
        const TRIES_AT_EACH_LENGTH: usize = 3;
        let mut tries = 0;
        loop {
            let code = Code::draw(
                lock(&self.dice).0.random(),
                3 + tries / TRIES_AT_EACH_LENGTH,
            );
            if self.store.find(&Alias::Code(code.clone())).await?.is_none()
                && self
                    .store
                    .load(&Key::SpentCode(code.clone()))
                    .await?
                    .is_none()
            {
                return Ok(code);
            }
            tries += 1;
        }
    }

    fn next_id(&self) -> AskId {
        let now = UNIX_EPOCH + self.now().since(Timestamp::EPOCH);
        let (dice, ids) = &mut *lock(&self.dice);
        let ulid = ids.generate_from_datetime_with_source(now, dice);
        AskId::from_bits(
            ulid.unwrap_or_else(|_| ulid::Ulid::from_datetime(now))
                .into(),
        )
    }
}
