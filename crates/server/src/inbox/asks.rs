//! What the page reads: who is signed in, and their asks.

use askbridge_core::text::fold;
use askbridge_core::{Actor, Agent, Ask, AskId, Directory, Status};
use askbridge_engine::Filter;
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::notes::NotedAsk;
use super::{Shared, Visitor, words};
use crate::Failure;
use crate::extract::{Parameters, PathParameter};

const PAGE: usize = 40;
/// A search looks through this many asks for each request, and gives a cursor for the rest.
const MOST_SEARCHED: usize = 2000;
const READ_AT_ONCE: usize = 100;

pub async fn start(
    State(server): Shared,
    visitor: Result<Visitor, Failure>,
    headers: HeaderMap,
) -> Result<Json<Value>, Failure> {
    let me = match visitor {
        Ok(visitor) => describe(&visitor.person, &server.engine.directory()),
        Err(failure) if failure.is_unauthorized() => None,
        Err(failure) => return Err(failure),
    };
    let language = words::preferred(&headers);
    let messages = words::all(language);
    Ok(Json(
        json!({"language": language, "messages": messages, "me": me}),
    ))
}

fn describe(id: &str, directory: &Directory) -> Option<Value> {
    let person = directory.people.get(id)?;
    let bindings: Vec<&String> = directory
        .bindings
        .iter()
        .filter(|(_, binding)| person.admin || binding.policy.lists(id))
        .map(|(name, _)| name)
        .collect();
    let asks_them = |agent: &Agent| agent.bindings.iter().any(|name| bindings.contains(&name));
    let agents: Vec<&String> = directory
        .agents
        .iter()
        .filter(|(_, agent)| asks_them(agent))
        .map(|(name, _)| name)
        .collect();
    Some(json!({
        "person": id,
        "name": person.name,
        "admin": person.admin,
        "agents": agents,
        "bindings": bindings,
    }))
}

/// Lists open asks, oldest first, if `status` is `pending`. Otherwise lists settled asks, newest
/// first.
pub async fn list(
    State(server): Shared,
    visitor: Visitor,
    mut parameters: Parameters,
) -> Result<Json<Value>, Failure> {
    let status = parameters.parsed("status", "a status", Status::parse);
    let wants_open = status == Some(Status::Pending);
    let mut filter = Filter {
        status,
        agent: parameters.text("agent"),
        binding: parameters.text("binding"),
        oldest_first: wants_open,
        after: parameters.parsed("cursor", "the `next_cursor` of a list", AskId::parse),
        limit: READ_AT_ONCE,
        ..Filter::default()
    };
    let sought = fold(&parameters.text("q").unwrap_or_default());
    parameters.finish()?;
    let mut found = Vec::new();
    for _ in 0..MOST_SEARCHED / READ_AT_ONCE {
        let page = server
            .engine
            .asks
            .list(&visitor.caller, filter.clone())
            .await?;
        let is_wanted = |ask: &Ask| ask.is_open() == wants_open && mentions(ask, &sought);
        found.extend(page.asks.into_iter().filter(is_wanted));
        filter.after = page.next;
        if filter.after.is_none() || found.len() >= PAGE {
            break;
        }
    }
    if found.len() > PAGE {
        found.truncate(PAGE);
        filter.after = found.last().map(|ask| ask.id.clone());
    }
    let directory = server.engine.directory();
    let show = |ask: &Ask| NotedAsk::new(ask, &[], &visitor.person, &directory);
    let asks: Vec<NotedAsk> = found.iter().map(show).collect();
    Ok(Json(json!({"asks": asks, "next_cursor": filter.after})))
}

pub async fn get(
    State(server): Shared,
    visitor: Visitor,
    PathParameter(name): PathParameter,
) -> Result<Json<NotedAsk>, Failure> {
    let (ask, history) = server.engine.asks.history(&visitor.caller, &name).await?;
    let directory = server.engine.directory();
    Ok(Json(NotedAsk::new(
        &ask,
        &history,
        &visitor.person,
        &directory,
    )))
}

/// Whether every word of `sought`, which is folded, is somewhere in the ask or its answers.
fn mentions(ask: &Ask, sought: &str) -> bool {
    if sought.is_empty() {
        return true;
    }
    let request = &ask.request;
    let mut texts = vec![ask.code.to_string(), ask.agent.clone()];
    texts.extend(
        [&request.source, &request.context, &request.details]
            .into_iter()
            .flatten()
            .cloned(),
    );
    for question in ask.questions() {
        texts.extend(question.header.iter().chain([&question.text]).cloned());
        texts.extend(question.options.iter().map(|option| option.label.clone()));
    }
    for response in ask.answered_by() {
        texts.push(Actor::shown_name(&response.actor));
        let typed = response.answers.iter().flat_map(|a| [&a.text, &a.notes]);
        texts.extend(typed.flatten().cloned());
    }
    let all = fold(&texts.join(" "));
    sought.split_whitespace().all(|word| all.contains(word))
}
