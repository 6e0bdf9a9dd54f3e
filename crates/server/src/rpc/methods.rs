//! The five `question.*` methods.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, AskId, Refusal, Status, limits};
use askbridge_engine::{Caller, Error, Filter};
use serde_json::{Value, json};

use super::frames::{Call, Refused};
use super::records;

use crate::caps::Slot;
use crate::meter::Meter;
use crate::{Bearer, Server};

const LIST_PAGE: usize = 500;

#[derive(Clone)]
pub struct Methods<'a> {
    pub server: &'a Arc<Server>,
    pub caller: Caller,
}

pub enum Reply {
    Now(Value),
    /// A reply of any size, and the memory that is reserved for it.
    List(Value, Vec<Slot>),
    /// The response is sent when the ask settles or the time is up. Other calls go on meanwhile.
    Wait(Box<Ask>, Duration),
}

impl Methods<'_> {
    pub async fn call(&self, Call { method, params }: Call) -> Result<Reply, Refused> {
        let payload = match method.as_str() {
            "question.request" => self.request(&params).await?,
            "question.resolve" => self.resolve(&params).await?,
            "question.list" => return self.list().await,
            "question.get" => {
                let (id, ask) = self.find(&params).await?;
                json!({"question": records::record(&ask, id)})
            }
            "question.waitAnswer" => {
                let (_, ask) = self.find(&params).await?;
                return Ok(Reply::Wait(Box::new(ask), patience(&params)?));
            }
            _ => {
                return Err(Refused::invalid(
                    "unknown method; there are question.request, question.waitAnswer, \
                     question.resolve, question.get and question.list",
                ));
            }
        };
        Ok(Reply::Now(payload))
    }

    /// The id to show this caller: the agent's own id for the ask if that identifies it for them,
    /// and otherwise the bridge's.
    pub async fn id_of(&self, ask: &Ask) -> Result<String, Error> {
        if let Some(id) = ask.client_id.as_deref()
            && let [only] = &self
                .server
                .engine
                .asks
                .with_client_id(&self.caller, id)
                .await?[..]
            && only.id == ask.id
        {
            return Ok(id.to_owned());
        }
        Ok(ask.id.to_string())
    }

    async fn request(&self, params: &Value) -> Result<Value, Refused> {
        let Caller::Agent(agent) = &self.caller else {
            return Err(Error::AgentsOnly.into());
        };
        let id = (!params["id"].is_null()).then(|| given_id(params));
        let id = id.transpose()?;
        if id.and_then(AskId::parse).is_some() {
            let message = "`id` has the form of the bridge's own ids; choose another";
            return Err(Refused::invalid(message));
        }
        let request = records::request(params)?;
        let created = self
            .server
            .engine
            .asks
            .create_with_client_id(agent, request, id)
            .await?;
        let id = id.unwrap_or(created.ask.id.as_str());
        if !created.is_new {
            let refused = Refused::invalid(format!("question '{id}' already exists"));
            return Err(refused.because("QUESTION_ID_IN_USE"));
        }
        Ok(json!({"id": id, "expiresAtMs": records::expires_at_ms(&created.ask)}))
    }

    /// Answers, dismisses or cancels an ask. The token says who does so, and `resolvedBy` is
    /// ignored.
    async fn resolve(&self, params: &Value) -> Result<Value, Refused> {
        let (id, ask) = self.find(params).await?;
        let (engine, caller, name) = (&self.server.engine, &self.caller, ask.id.as_str());
        let mut mistakes = Vec::new();
        let resolved = match (params["cancel"] == true, &params["answers"], caller) {
            (true, Value::Null, Caller::Agent(_)) => engine.asks.cancel(caller, name).await,
            (true, Value::Null, _) => engine.asks.dismiss(caller, name, None).await,
            (false, answers @ Value::Object(_), _) => {
                let body = json!({"answers": answers});
                let answered = engine.asks.answer(caller, name, |questions| {
                    let answers = askbridge_api::read_any_answers(&body, questions);
                    answers.map_err(|found| mistakes = found).ok()
                });
                answered.await
            }
            _ => return Err(Refused::invalid("give either `answers` or `cancel: true`")),
        };
        let terminal = |status: &str| {
            let refused = Refused::invalid(format!("question '{id}' is already {status}"));
            refused.because("QUESTION_ALREADY_TERMINAL")
        };
        match resolved {
            Ok(ask) => Ok(records::outcome(&ask)),
            Err(Error::Refused(ask, refusal)) => Err(match refusal {
                Refusal::Settled => terminal(records::status(&ask)),
                Refusal::Late => terminal("past its deadline"),
                Refusal::NotPermitted | Refusal::ForOthers(_) => {
                    Refused::invalid(format!("this token may not resolve question '{id}'"))
                }
                _ => Refused::from(mistakes).because("QUESTION_INVALID_ANSWER"),
            }),
            Err(error) => Err(error.into()),
        }
    }

    async fn list(&self) -> Result<Reply, Refused> {
        let mut filter = Filter {
            status: Some(Status::Pending),
            oldest_first: true,
            limit: LIST_PAGE,
            ..Filter::default()
        };
        let meter = Meter::new(
            Arc::clone(self.server),
            Some(Bearer::Caller(self.caller.clone())),
        );
        let (mut questions, mut slots) = (Vec::new(), Vec::new());
        loop {
            let page = self
                .server
                .engine
                .asks
                .list(&self.caller, filter.clone())
                .await?;
            for ask in &page.asks {
                let record = records::record(ask, &self.id_of(ask).await?);
                slots.push(meter.reserve(record.to_string().len())?);
                questions.push(record);
            }
            filter.after = page.next;
            if filter.after.is_none() {
                return Ok(Reply::List(json!({"questions": questions}), slots));
            }
        }
    }

    /// Finds an ask by the bridge's id or the client's. A card's code is not accepted, because a
    /// client's id such as `q1a` could then find another ask.
    async fn find<'p>(&self, params: &'p Value) -> Result<(&'p str, Ask), Refused> {
        let id = given_id(params)?;
        let mut asks = match AskId::parse(id) {
            None => {
                self.server
                    .engine
                    .asks
                    .with_client_id(&self.caller, id)
                    .await?
            }
            Some(_) => match self.server.engine.asks.get(&self.caller, id).await {
                Err(Error::NotFound) => Vec::new(),
                ask => vec![ask?],
            },
        };
        if asks.len() > 1 {
            let choice = |ask: &Ask| format!("{} for {}'s", ask.id, ask.agent);
            let choices = asks.iter().map(choice).collect::<Vec<_>>().join(", ");
            let message = format!("several agents have a question '{id}'; use {choices}");
            return Err(Refused::invalid(message));
        }
        asks.pop().map(|ask| (id, ask)).ok_or_else(|| {
            Refused::invalid(format!("question '{id}' was not found")).because("QUESTION_NOT_FOUND")
        })
    }
}

fn given_id(params: &Value) -> Result<&str, Refused> {
    let most = limits::NAME;
    params["id"]
        .as_str()
        .filter(|id| (1..=most).contains(&id.chars().count()))
        .ok_or_else(|| Refused::invalid(format!("`id` must be a string of 1 to {most} characters")))
}

fn patience(params: &Value) -> Result<Duration, Refused> {
    // This is longer than any deadline, but too short to overflow a timer.
    let longest = 2 * limits::DEADLINE;
    match &params["timeoutMs"] {
        Value::Null => Ok(longest),
        given => given
            .as_u64()
            .map(|millis| Duration::from_millis(millis).min(longest))
            .ok_or_else(|| Refused::invalid("`timeoutMs` must be a whole number, 0 or more")),
    }
}
