//! A proxy between an MCP client and a server, which takes the server's forms out of the stream.
//!
//! A line that has nothing to do with a form goes through byte for byte.

mod rounds;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::Unsupported;
use crate::form::{self, Form};
use crate::object::Object;
use rounds::{Call, SavedAnswers};

const ELICIT: &str = "elicitation/create";
const CANCELLED: &str = "notifications/cancelled";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

#[derive(Default)]
pub struct Router {
    /// A string that makes the router's own request ids differ from the client's.
    nonce: String,
    counter: u64,
    server_name: Option<String>,
    /// Whether the client said in `initialize` that it can show forms.
    client_has_forms: bool,
    /// The server's own requests whose forms are in chat.
    requests: HashMap<Ticket, Object>,
    /// The client's requests that await a result, by the id that the server last saw.
    calls: HashMap<Value, Call>,
    /// Answers that wait for the client to add its own, by the `requestState` that it was given.
    saved_answers: HashMap<String, SavedAnswers>,
    effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

#[derive(Debug)]
pub enum Effect {
    ToClient(Vec<u8>),
    ToServer(Vec<u8>),
    /// The caller must have the form filled in, and then call [`Router::filled`].
    Ask(Ticket, Result<Form, Unsupported>),
    Withdraw(Ticket),
}

impl Router {
    pub fn new(nonce: String) -> Self {
        Self {
            nonce,
            ..Self::default()
        }
    }

    /// What the server calls itself.
    pub fn server_name(&self) -> Option<&str> {
        self.server_name.as_deref()
    }

    pub fn client_sent(&mut self, line: Vec<u8>) -> Vec<Effect> {
        let message = Object::parse(&line).unwrap_or_default();
        let params = message.object("params").unwrap_or_default();
        let changed = match (message.text("method").as_deref(), message.get("id")) {
            (Some("initialize"), _) => {
                let changed = with_forms(&params, "capabilities");
                self.client_has_forms = changed.is_none();
                changed
            }
            (Some(CANCELLED), None) => self.cancel_call(&params),
            (Some(_), Some(id)) => self.begin_call(id, &message, params),
            _ => None,
        };
        let line = changed.map_or(line, |params| message.with("params", params).to_line());
        self.effects.push(Effect::ToServer(line));
        std::mem::take(&mut self.effects)
    }

    pub fn server_sent(&mut self, line: Vec<u8>) -> Vec<Effect> {
        let message = Object::parse(&line).unwrap_or_default();
        let params = message.object("params").unwrap_or_default();
        let is_taken = match (message.text("method").as_deref(), message.get("id")) {
            // A request for a task is left to the client, since the server expects the client's own
            // task calls.
            (Some(ELICIT), Some(_))
                if form::is_form(&params) && params.object("task").is_none() =>
            {
                let ticket = self.ask(&params);
                self.requests.insert(ticket, message);
                true
            }
            (Some(CANCELLED), None) => self.cancel_request(params.get("requestId")),
            (None, Some(id)) => {
                self.learn_name(&message);
                self.take_result(&id, message)
            }
            _ => false,
        };
        if !is_taken {
            self.effects.push(Effect::ToClient(line));
        }
        std::mem::take(&mut self.effects)
    }

    /// Takes the result of a form. With no `result`, the form goes to the client, or is cancelled
    /// if the client cannot show forms.
    pub fn filled(&mut self, ticket: Ticket, result: Option<Value>) -> Vec<Effect> {
        match self.requests.remove(&ticket) {
            Some(request) => self
                .effects
                .push(match or_cancel(result, self.client_has_forms) {
                    Some(result) => {
                        let reply = request.with("method", ()).with("params", ());
                        Effect::ToServer(reply.with("result", result).to_line())
                    }
                    None => Effect::ToClient(request.to_line()),
                }),
            None => self.fill_round(ticket, result),
        }
        std::mem::take(&mut self.effects)
    }

    fn ask(&mut self, params: &Object) -> Ticket {
        self.counter += 1;
        let ticket = Ticket(self.counter);
        let form = Form::read(params, "requestedSchema");
        self.effects.push(Effect::Ask(ticket, form));
        ticket
    }

    fn cancel_request(&mut self, id: Option<Value>) -> bool {
        let before = self.effects.len();
        let cancelled = self
            .requests
            .extract_if(|_, request| request.get("id") == id);
        self.effects
            .extend(cancelled.map(|(ticket, _)| Effect::Withdraw(ticket)));
        self.effects.len() > before
    }

    fn learn_name(&mut self, response: &Object) {
        if self.server_name.is_none() {
            let info = response.object("result").and_then(|result| {
                result
                    .object("serverInfo")
                    .or_else(|| result.object("_meta")?.object(SERVER_INFO))
            });
            self.server_name = info.and_then(|info| info.text("name"));
        }
    }

    fn own_id(&mut self) -> String {
        self.counter += 1;
        format!("askbridge-{}-{}", self.nonce, self.counter)
    }
}

/// Returns `holder` with forms added to the capabilities under `key`, or `None` if they have forms
/// already.
fn with_forms(holder: &Object, key: &str) -> Option<Object> {
    let capabilities = holder.object(key).unwrap_or_default();
    let modes = match capabilities.object("elicitation") {
        // An empty `elicitation` capability means that forms are supported.
        Some(modes) if modes.is_empty() || modes.object("form").is_some() => return None,
        modes => modes.unwrap_or_default().with("form", json!({})),
    };
    Some(
        holder
            .clone()
            .with(key, capabilities.with("elicitation", modes)),
    )
}

fn or_cancel(result: Option<Value>, client_has_forms: bool) -> Option<Value> {
    result.or_else(|| (!client_has_forms).then(|| json!({"action": "cancel"})))
}
