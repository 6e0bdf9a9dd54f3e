//! Every route of the API, with its description.
//!
//! After a change here or to a wire type, renew `docs/openapi.json`:
//! `UPDATE_OPENAPI=1 cargo test --test events openapi`.

use askbridge_api::bodies::{
    Assignment, Dismissal, NewAnswers, NewAsk, NewComment, NewNotification, RelayMessage,
};
use askbridge_api::receipt::Jwks;
use askbridge_api::{
    AskList, AskView, Away, Evidence, Format, HistoryView, NewEffect, NotificationView, SignInLink,
    ToolResult, UploadView,
};
use askbridge_core::Status;
use serde_json::{Map, Value, json};

use crate::extract::LONGEST_WAIT;
use crate::openapi::{self, Operation, Routes};
use crate::{asks, attachments, conversation, events, health, inbox, proof, relay, rpc, terminal};

const AGENT: &str = "an agent's";
const PERSON: &str = "a person's";
const EITHER: &str = "an agent's or a person's";
const AGENT_OR_ADMIN: &str = "its agent's or an admin's";
const SETTLED: &str = "The ask has settled or holds an answer, and is under `ask`";

pub fn all() -> Routes {
    let mut routes = Routes::new();
    asking(&mut routes);
    reading(&mut routes);
    answering(&mut routes);
    conversing(&mut routes);
    notifying(&mut routes);
    terminals(&mut routes);
    files(&mut routes);
    proofs(&mut routes);
    streams(&mut routes);
    status(&mut routes);
    routes
}

fn asking(routes: &mut Routes) {
    let by_tool = "Makes the ask as this MCP tool would, so that a repeat in the same `context` \
        joins it. It cannot go with `Idempotency-Key`";
    let next = ["getAsk", "getHistory", "cancelAsk", "collectAsk"];
    routes
        .post("/v1/asks", asks::create)
        .named("createAsk", "Ask up to five questions")
        .token(AGENT)
        .waits()
        .idempotent()
        .query("tool", one_of(&["ask_user", "ask_owner"]), by_tool)
        .body::<NewAsk>()
        .json::<AskView>(201, "The ask, once it is on disk")
        .leads_to(201, "/id", &next)
        .json::<AskView>(200, "The earlier ask that this request repeats")
        .problem(403, "Not an agent, or the binding is not granted to it")
        .problem(
            429,
            "The agent is at `max_open` or `max_mib_per_day`, or sends too fast",
        );
    routes
        .post("/v1/asks/{id}/cancel", asks::cancel)
        .named("cancelAsk", "Withdraw an ask")
        .token(AGENT_OR_ADMIN)
        .of_an_ask()
        .json::<AskView>(200, "The cancelled ask")
        .problem(409, SETTLED);
    routes
        .post("/v1/asks/{id}/deliver", asks::end_delay)
        .named("deliverAsk", "Post a delayed ask's cards now")
        .token(AGENT_OR_ADMIN)
        .of_an_ask()
        .json::<AskView>(200, "The ask")
        .problem(409, SETTLED);
    routes
        .post("/v1/asks/{id}/collect", asks::collect)
        .named("collectAsk", "Say that the outcome arrived")
        .token(AGENT)
        .of_an_ask()
        .json::<AskView>(200, "The ask, with `collected_at` set")
        .problem(409, "The ask is still open");
}

fn reading(routes: &mut Routes) {
    let statuses = one_of(&Status::ALL.map(Status::name));
    let limit = json!({"type": "integer", "minimum": 1, "default": asks::DEFAULT_PAGE});
    let most = format!("More than {0} is taken as {0}", asks::LARGEST_PAGE);
    let next = ["getAsk", "answerAsk", "dismissAsk"];
    routes
        .get("/v1/asks", asks::list)
        .named("listAsks", "List the asks that the caller may read")
        .token(EITHER)
        .query("status", statuses, "Only asks with this status")
        .query("context", text(), "Only asks of this context")
        .query("agent", text(), "Only this agent's asks")
        .query("binding", text(), "Only asks through this binding")
        .query("order", one_of(&["newest", "oldest"]), "Which come first")
        .query("limit", limit, &most)
        .query("cursor", text(), "The `next_cursor` of the page before")
        .json::<AskList>(200, "One page")
        .leads_to(200, "/asks/0/id", &next);
    let formats = one_of(&Format::ALL.map(Format::name));
    let shown = "The ask, or its result in the `format`";
    routes
        .get("/v1/asks/{id}", asks::get)
        .named("getAsk", "Read an ask, or wait for its outcome")
        .token(EITHER)
        .of_an_ask()
        .waits()
        .query(
            "format",
            formats,
            "Gives the result in another tool's shape",
        )
        .json::<AskView>(200, shown)
        .json::<ToolResult>(200, shown)
        .raw(200, "text/plain", shown)
        .problem(409, "Nobody answered, and the `format` cannot say so");
    routes
        .get("/v1/asks/{id}/history", asks::history)
        .named("getHistory", "Read every transition and refused attempt")
        .token(EITHER)
        .of_an_ask()
        .json::<HistoryView>(200, "The entries, oldest first");
}

fn answering(routes: &mut Routes) {
    routes
        .post("/v1/asks/{id}/answer", asks::answer)
        .named("answerAsk", "Answer every question of an ask")
        .token(PERSON)
        .of_an_ask()
        .body::<NewAnswers>()
        .json::<AskView>(200, "The settled ask")
        .json::<AskView>(202, "The vote is in, and the ask is still open")
        .problem(409, SETTLED);
    routes
        .post("/v1/asks/{id}/dismiss", asks::dismiss)
        .named("dismissAsk", "Decline to answer")
        .token(PERSON)
        .of_an_ask()
        .optional_body::<Dismissal>()
        .json::<AskView>(200, "The dismissed ask")
        .problem(409, SETTLED);
    routes
        .post("/v1/logins", inbox::issue_link)
        .named("createLogin", "Get a one-time link to the inbox")
        .token(PERSON)
        .json::<SignInLink>(201, "A link for the token's owner");
    routes
        .post("/v1/relay/{connection}/messages", relay::receive)
        .named("relayMessage", "Hand in a reply from a relay's gateway")
        .token("that connection's")
        .path("connection", "The name of a `relay` connection")
        .body::<RelayMessage>()
        .json::<relay::Received>(200, "The reply's effect is on disk");
}

fn conversing(routes: &mut Routes) {
    routes
        .post("/v1/asks/{id}/comments", conversation::comment)
        .named(
            "commentOnAsk",
            "Say something about an ask, without settling it",
        )
        .token(EITHER)
        .of_an_ask()
        .idempotent()
        .body::<NewComment>()
        .json::<AskView>(201, "The ask, with the comment")
        .json::<AskView>(200, "The ask, with the comment that this request repeats")
        .problem(409, "The ask has 50 comments, or settled over 7 days ago");
    routes
        .post("/v1/asks/{id}/assign", conversation::assign)
        .named("assignAsk", "Hand an ask over to more people")
        .token(PERSON)
        .of_an_ask()
        .body::<Assignment>()
        .json::<AskView>(200, "The ask")
        .problem(409, SETTLED);
    routes
        .post("/v1/asks/{id}/undo", conversation::undo)
        .named("undoAnswer", "Take back one's own held answer")
        .token(PERSON)
        .of_an_ask()
        .json::<AskView>(200, "The ask")
        .problem(409, "No answer of this person's is held");
}

fn notifying(routes: &mut Routes) {
    routes
        .post("/v1/notifications", conversation::notify)
        .named(
            "createNotification",
            "Tell people something that needs no answer",
        )
        .token(AGENT)
        .idempotent()
        .body::<NewNotification>()
        .json::<NotificationView>(201, "The notification, once it is on disk")
        .leads_to(201, "/id", &["getNotification"])
        .json::<NotificationView>(200, "The earlier one that this request repeats")
        .problem(
            429,
            "The agent has 100 undelivered, is at `max_mib_per_day`, or sends too fast",
        );
    routes
        .get("/v1/notifications/{id}", conversation::notification)
        .named("getNotification", "Read a notification and its deliveries")
        .token(EITHER)
        .path("id", "The notification's id")
        .json::<NotificationView>(200, "The notification")
        .problem(
            404,
            "There is no such notification, or the caller may not read it",
        );
}

fn terminals(routes: &mut Routes) {
    routes
        .post("/v1/asks/{id}/effect", terminal::report_effect)
        .named(
            "reportEffect",
            "Say what became of the prompt behind an ask",
        )
        .token(AGENT)
        .of_an_ask()
        .body::<NewEffect>()
        .json::<AskView>(200, "The ask, which is cancelled if it was open")
        .problem(409, "The effect is `applied`, and the ask is still open");
    routes
        .post("/v1/away", terminal::set_away)
        .named("setAway", "Drop the delay of cards, or restore it")
        .token(EITHER)
        .body::<Away>()
        .json::<Away>(200, "It is on disk");
    routes
        .get("/v1/away", terminal::is_away)
        .named("getAway", "Whether someone whom the agent asks is away")
        .token(AGENT)
        .query("binding", text(), "The default is the agent's first")
        .json::<Away>(200, "Whether cards skip their delay");
}

fn files(routes: &mut Routes) {
    routes
        .post("/v1/attachments", attachments::upload)
        .named(
            "uploadAttachment",
            "Send a file of up to 8 MiB, for a later request to name",
        )
        .token(EITHER)
        .query("name", text(), "The file's name, which is required")
        .file_body()
        .json::<UploadView>(201, "The upload, which lasts an hour");
    routes
        .get("/v1/asks/{id}/attachments/{index}", attachments::download)
        .named("getAttachment", "Download an ask's attachment")
        .token(EITHER)
        .of_an_ask()
        .path("index", "Its place in `attachments`, from 0")
        .raw(200, "*/*", "Its content");
    routes
        .get("/v1/asks/{id}/files/{sha256}", attachments::download_file)
        .named("getFile", "Download a file of an answer or a comment")
        .token(EITHER)
        .of_an_ask()
        .path("sha256", "The file's hash")
        .raw(200, "*/*", "Its content");
}

fn proofs(routes: &mut Routes) {
    let time = json!({"type": "string", "format": "date-time"});
    routes
        .get("/v1/asks/{id}/evidence", proof::evidence)
        .named(
            "getEvidence",
            "Read an answer as records of the user's word",
        )
        .token(EITHER)
        .of_an_ask()
        .json::<Evidence>(200, "Empty, and `cancelled`, unless people answered");
    routes
        .get("/v1/audit", proof::audit)
        .named(
            "getAudit",
            "Export the history of the asks that the caller may read",
        )
        .token(EITHER)
        .query(
            "format",
            one_of(&["jsonl", "csv"]),
            "The default is `jsonl`",
        )
        .query("since", time, "Only asks made from then on")
        .query("context", text(), "Only asks of this context")
        .query("agent", text(), "Only this agent's asks")
        .query("binding", text(), "Only asks through this binding")
        .raw(200, "application/x-ndjson", "Oldest first")
        .raw(200, "text/csv", "Oldest first");
    routes
        .get("/.well-known/jwks.json", proof::keys)
        .named("getKeys", "The public keys of receipts")
        .json::<Jwks>(200, "Every key that has been in use")
        .problem(503, "The store is unavailable; try again");
    routes
        .post("/v1/keys/rotate", proof::rotate_keys)
        .named("rotateKeys", "Sign receipts with a new key")
        .token("an admin's")
        .json::<Jwks>(200, "The public keys, the new one first");
}

fn streams(routes: &mut Routes) {
    let events = "`ask.requested`, `ask.delivered` and `ask.resolved`, each with the ask as data";
    routes
        .get("/v1/events", events::follow)
        .named("followEvents", "Follow the asks that the caller may read")
        .token(EITHER)
        .header("Last-Event-ID", text(), "Resumes after this event")
        .query("cursor", text(), "As `Last-Event-ID`, which wins")
        .query(
            "types",
            one_of(&["all"]),
            "Adds `ask.commented`, `ask.voted` and `ask.changed`",
        )
        .raw(200, "text/event-stream", events);
    routes
        .get("/v1/rpc", rpc::upgrade)
        .named("openRpc", "Open a WebSocket for the `question.*` methods")
        .empty(101, "The client then calls `connect`, with its token")
        .problem(400, "The request is not a WebSocket handshake");
}

fn status(routes: &mut Routes) {
    routes
        .get("/healthz", health::alive)
        .named("getHealth", "Whether the bridge runs")
        .json::<health::Alive>(200, "It runs");
    routes
        .get("/readyz", health::ready)
        .named(
            "getReadiness",
            "Whether the store and every connection work",
        )
        .json::<health::Readiness>(200, "They do")
        .json::<health::Readiness>(503, "One does not");
    routes
        .get("/metrics", health::metrics)
        .named("getMetrics", "This node's metrics, for Prometheus")
        .token("the metrics' or an admin's")
        .raw(200, "application/openmetrics-text", "The metrics");
    routes
        .get("/openapi.json", openapi::serve)
        .named("getOpenApi", "This description")
        .json::<Map<String, Value>>(200, "OpenAPI 3.1");
}

impl Operation<'_> {
    fn of_an_ask(self) -> Self {
        self.path("id", "The ask's id, or its code")
            .problem(404, "There is no such ask, or the caller may not read it")
    }

    fn waits(self) -> Self {
        let seconds = json!({"type": "number", "minimum": 0, "maximum": LONGEST_WAIT.as_secs()});
        let about = "Seconds to wait for the outcome. A wait that ends leaves the ask open";
        let count = json!({"type": "integer", "minimum": 0, "maximum": u32::MAX});
        self.query("wait", seconds, about).query(
            "comments",
            count,
            "Also ends the wait once the ask has more comments than this",
        )
    }

    fn idempotent(self) -> Self {
        let key = json!({"type": "string", "minLength": 1, "maxLength": asks::LONGEST_KEY});
        let about = "A repeat with the same key and body makes nothing new, for as long as the first is kept";
        self.header("Idempotency-Key", key, about)
    }
}

fn text() -> Value {
    json!({"type": "string"})
}

fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}
