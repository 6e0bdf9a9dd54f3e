//! Accepting a new ask.

use askbridge_core::{
    Ask, AskId, Binding, Code, Command, Delivery, Destination, Place, Request, Status, Timeout,
};
use askbridge_store::{Alias, Batch, Query, Record, StoreError};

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
    /// False if the idempotency key named an earlier ask.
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
                return Ok(match ask.fingerprint == fingerprint {
                    true => Ok(Created { ask, is_new: false }),
                    false => Err(Error::KeyReused),
                });
            }
            let code = self.free_code().await?;
            match self.draft_ask(agent, &request, code, fingerprint.clone()) {
                Ok((ask, most_open)) => self.insert(ask, most_open, alias.clone()).await,
                Err(refused) => Ok(Err(refused)),
            }
        })
        .await?
    }

    async fn insert(
        &self,
        ask: Ask,
        most_open: u64,
        idempotency: Option<Alias>,
    ) -> Result<Result<Created, Error>, StoreError> {
        let aliases = [Some(Alias::Code(ask.code.clone())), idempotency];
        let mut batch = Batch {
            aliases: (aliases.into_iter().flatten().map(|a| (a, ask.id.clone()))).collect(),
            most_open: Some((ask.agent.clone(), most_open)),
            ..Batch::default()
        };
        if let Some(context) = ask
            .request
            .context
            .as_ref()
            .filter(|_| ask.request.supersede)
        {
            batch = self.supersede(&ask, context, batch).await?;
        }
        let decided = self.stage(ask.clone(), None, askbridge_core::open(ask), batch);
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
        let guard = Record::Guard {
            agent: by.agent.clone(),
            context: context.to_owned(),
        };

        let version = self
            .store
            .load(&guard.key())
            .await?
            .map(|stored| stored.version);
        batch.records.push((guard, version));
        let query = Query {
            agent: Some(by.agent.clone()),
            context: Some(context.to_owned()),
            status: Some(Status::Pending),
            limit: usize::MAX,
            ..Query::default()
        };
        let command = Command::Supersede { by: by.id.clone() };
        for earlier in self.store.list(&query).await? {
            batch = self.decide(earlier, &command, batch).batch;
        }
        Ok(batch)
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
        let name = (request.binding.as_ref().or(rights.bindings.first()))
            .filter(|name| rights.bindings.contains(name));
        let (name, binding): (&String, &Binding) = name
            .and_then(|name| directory.bindings.get_key_value(name))
            .ok_or_else(|| Error::BindingNotGranted(rights.bindings.clone()))?;
        let now = self.now();
        let ask = Ask {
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
            deliveries: binding.to.iter().map(|to| self.delivery_to(to)).collect(),
            responses: Vec::new(),
            outcome: None,
            collected_at: None,
        };
        Ok((ask, rights.max_open))
    }

    fn delivery_to(&self, to: &Destination) -> Delivery {
        let capabilities = (self.connections.get(&to.connection)).map(|c| c.adapter.capabilities());
        let place = match &to.thread {
            Some(thread) if capabilities.is_some_and(|c| c.threads_are_chats) => {
                Place::chat(thread)
            }
            thread => Place {
                chat: to.chat.clone(),
                thread: thread.clone(),
            },
        };
        let buttons = to.buttons && capabilities.is_some_and(|c| c.buttons);
        Delivery::new(to.clone(), place, !buttons)
    }

    /// A code is never reused while its ask is kept, so codes grow as the short ones run out.
    async fn free_code(&self) -> Result<Code, StoreError> {
        const TRIES_AT_EACH_LENGTH: usize = 3;
        let mut tries = 0;
        loop {
            let code = Code::draw(rand::random(), 3 + tries / TRIES_AT_EACH_LENGTH);
            if self.store.find(&Alias::Code(code.clone())).await?.is_none() {
                return Ok(code);
            }
            tries += 1;
        }
    }

    fn next_id(&self) -> AskId {
        let ulid = lock(&self.ids).generate();
        AskId::from_bits(ulid.unwrap_or_else(|_| ulid::Ulid::new()).into())
    }
}
