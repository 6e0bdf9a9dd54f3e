//! What the page reads: who is signed in, and their asks.

use askbridge_core::text::fold;
use askbridge_core::{Actor, Agent, Ask, AskId, Directory, Status, limits};
use askbridge_engine::{Error, Filter};
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::row::Row;
use super::view::InboxAsk;
use super::{Shared, Visitor, words};
use crate::extract::{Parameters, PathParameter};
use crate::{Failure, Server};

const PAGE: usize = 100;
/// A search looks through this many asks for each request, and gives a cursor with which the page
/// goes on through the rest.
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
    let limits = json!({
        "text": limits::FREE_TEXT,
        "note": limits::NOTES,
        "comment": limits::COMMENT,
        "files": limits::ATTACHMENTS,
        "file_bytes": limits::ATTACHMENT_BYTES,
    });
    Ok(Json(
        json!({"language": language, "messages": messages, "me": me, "limits": limits}),
    ))
}

pub fn describe(id: &str, directory: &Directory) -> Option<Value> {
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
    let show = |ask: &Ask| Row::new(ask, &visitor.person, &directory);
    let asks: Vec<Row> = found.iter().map(show).collect();
    Ok(Json(json!({"asks": asks, "next_cursor": filter.after})))
}

pub async fn get(
    State(server): Shared,
    visitor: Visitor,
    PathParameter(name): PathParameter,
    headers: HeaderMap,
) -> Result<Json<InboxAsk>, Failure> {
    let (ask, history) = server.engine.asks.history(&visitor.caller, &name).await?;
    let (directory, now) = (server.engine.directory(), server.engine.now());
    Ok(Json(InboxAsk::new(
        &ask,
        &history,
        &visitor.person,
        &directory,
        now,
        words::preferred(&headers),
    )))
}

/// Visits every ask that the person may read, newest first, holding only a page of them at a time.
pub async fn for_each(
    server: &Server,
    visitor: &Visitor,
    status: Option<Status>,
    mut visit: impl FnMut(&Ask),
) -> Result<(), Error> {
    let mut filter = Filter {
        status,
        limit: READ_AT_ONCE,
        ..Filter::default()
    };
    loop {
        let page = server
            .engine
            .asks
            .list(&visitor.caller, filter.clone())
            .await?;
        page.asks.iter().for_each(&mut visit);
        filter.after = page.next;
        if filter.after.is_none() {
            return Ok(());
        }
        // The embedded store never makes this wait, and other requests need their turn.
        tokio::task::yield_now().await;
    }
}

/// Whether every word of `sought`, which is folded, is somewhere in the ask, its answers or its
/// comments.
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
        texts.extend(
            question
                .header
                .iter()
                .chain(&question.proposal)
                .chain([&question.text])
                .cloned(),
        );
        texts.extend(question.options.iter().map(|option| option.label.clone()));
    }
    texts.extend(
        request
            .attachments
            .iter()
            .chain(ask.files())
            .map(|file| file.name.clone()),
    );
    texts.extend(ask.comments.iter().map(|comment| comment.text.clone()));
    if let Some(outcome) = &ask.outcome {
        texts.extend(outcome.dismissed_by.as_ref().map(Actor::shown_name));
        texts.extend(outcome.reason.clone());
    }
    for response in ask.responses.iter().chain(&ask.dissent) {
        texts.push(Actor::shown_name(&response.actor));
        let typed = response.answers.iter().flat_map(|a| [&a.text, &a.notes]);
        texts.extend(typed.flatten().cloned());
    }
    let all = fold(&texts.join(" "));
    sought.split_whitespace().all(|word| all.contains(word))
}
