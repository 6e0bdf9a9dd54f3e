//! Multi round-trip requests: the server asks in a result, and is answered by a repeat of the call.

use std::collections::HashMap;

use serde_json::Value;

use super::{CAPABILITIES, ELICIT, Effect, Router, Ticket, or_cancel, with_forms};
use crate::form;
use crate::object::Object;

/// The most rounds that the proxy answers for one call, as in the SDKs' own clients. Any later
/// round is left to the client.
const MAX_ROUNDS: u8 = 10;

pub struct Call {
    client_id: Value,
    client_has_forms: bool,
    /// The request as it was sent to the server.
    request: Object,
    rounds: u8,
    round: Option<Round>,
}

struct Round {
    /// The server's `input_required` response.
    response: Object,
    /// The key of each form that is in chat.
    open: HashMap<Ticket, String>,
    answers: Object,
}

pub struct SavedAnswers {
    state: Option<String>,
    answers: Object,
}

impl Router {
    /// Starts tracking a client's call. Returns the request's new `params` if they must change.
    pub(super) fn begin_call(
        &mut self,
        id: Value,
        request: &Object,
        mut params: Object,
    ) -> Option<Object> {
        // Only the protocols that have rounds give the capabilities with each request.
        let meta = params.object("_meta")?;
        meta.object(CAPABILITIES)?;
        let meta = with_forms(&meta, CAPABILITIES);
        let saved_answers = params
            .text("requestState")
            .and_then(|state| self.saved_answers.remove(&state));
        let (client_has_forms, is_changed) =
            (meta.is_none(), meta.is_some() || saved_answers.is_some());
        if let Some(meta) = meta {
            params = params.with("_meta", meta);
        }
        if let Some(SavedAnswers { state, answers }) = saved_answers {
            let own = params.object("inputResponses").unwrap_or_default();
            let all = answers
                .keys()
                .fold(own, |all, key| all.with(key, answers.object(key)));
            params = params
                .with("requestState", state)
                .with("inputResponses", all);
        }
        let call = Call {
            client_id: id.clone(),
            client_has_forms,
            request: request.clone().with("params", &params),
            rounds: 0,
            round: None,
        };
        self.calls.insert(id, call);
        is_changed.then_some(params)
    }

    /// Withdraws the forms of a cancelled call. Returns the notification's new `params` if the
    /// server knows the call by another id.
    pub(super) fn cancel_call(&mut self, params: &Object) -> Option<Object> {
        let client_id: Value = params.get("requestId")?;
        let mut cancelled = self.calls.extract_if(|_, call| call.client_id == client_id);
        let (id, call) = cancelled.next()?;
        let open = call.round.into_iter().flat_map(|r| r.open.into_keys());
        self.effects.extend(open.map(Effect::Withdraw));
        (id != client_id).then(|| params.clone().with("requestId", id))
    }

    /// Handles the server's response to a call. Returns false if it is to go to the client
    /// unchanged.
    pub(super) fn take_result(&mut self, id: &Value, response: Object) -> bool {
        let Some(mut call) = self.calls.remove(id) else {
            // A response to one of the proxy's own repeats is dropped here: the client cancelled
            // that call, and never knew its id.
            return id.as_str().is_some_and(|id| id.contains(&self.nonce));
        };
        let forms = forms(&response).filter(|forms| !forms.is_empty());
        let Some(forms) = forms.filter(|_| call.rounds < MAX_ROUNDS) else {
            if call.client_id == *id {
                return false;
            }
            let response = response.with("id", call.client_id);
            self.effects.push(Effect::ToClient(response.to_line()));
            return true;
        };
        let ask = |(key, params): (String, Object)| (self.ask(&params), key);
        call.round = Some(Round {
            response,
            open: forms.into_iter().map(ask).collect(),
            answers: Object::default(),
        });
        self.calls.insert(id.clone(), call);
        true
    }

    pub(super) fn fill_round(&mut self, ticket: Ticket, result: Option<Value>) {
        let finished = self.calls.iter_mut().find_map(|(id, call)| {
            let round = call.round.as_mut()?;
            let key = round.open.remove(&ticket)?;
            let result = or_cancel(result.clone(), call.client_has_forms);
            round.answers = std::mem::take(&mut round.answers).with(&key, result);
            round.open.is_empty().then(|| id.clone())
        });
        if let Some(mut call) = finished.and_then(|id| self.calls.remove(&id))
            && let Some(round) = call.round.take()
        {
            self.end_round(call, round);
        }
    }

    fn end_round(&mut self, mut call: Call, round: Round) {
        let (response, answers) = (round.response, round.answers);
        let result = response.object("result").unwrap_or_default();
        let state = result.text("requestState");
        let asked = result.object("inputRequests").unwrap_or_default();
        let rest = answers.keys().fold(asked, |rest, key| rest.with(key, ()));
        let own_id = self.own_id();
        if rest.is_empty() {
            let params = call.request.object("params").unwrap_or_default();
            let params = params
                .with("requestState", state)
                .with("inputResponses", answers);
            let repeat = call
                .request
                .clone()
                .with("id", &own_id)
                .with("params", params);
            call.rounds += 1;
            self.calls.insert(own_id.into(), call);
            return self.effects.push(Effect::ToServer(repeat.to_line()));
        }
        let mut result = result.with("inputRequests", rest);
        if !answers.is_empty() {
            result = result.with("requestState", &own_id);
            self.saved_answers
                .insert(own_id, SavedAnswers { state, answers });
        }
        let response = response.with("id", call.client_id).with("result", result);
        self.effects.push(Effect::ToClient(response.to_line()));
    }
}

/// The key and the `params` of each form that a response asks for.
fn forms(response: &Object) -> Option<Vec<(String, Object)>> {
    let result = response.object("result")?;
    (result.text("resultType")? == "input_required").then_some(())?;
    let requests = result.object("inputRequests")?;
    let form = |key: &str| {
        let request = requests.object(key)?;
        let params = request.object("params").filter(form::is_form)?;
        (request.text("method")? == ELICIT).then(|| (key.to_owned(), params))
    };
    Some(requests.keys().filter_map(form).collect())
}
