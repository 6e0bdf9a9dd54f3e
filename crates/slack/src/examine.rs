//! What `doctor` checks on Slack. It opens no socket, since one would get some of the presses.

use askbridge_channel::examine::{Expected, Finding, Subject};
use askbridge_core::Place;

use crate::api::{self, Api, in_time};
use crate::classify::{self, Failure};
use crate::history;

const MEND: &str = "under OAuth & Permissions, and reinstall the app";

pub async fn examine(api: &Api, expected: &Expected) -> Vec<Finding> {
    let token = match in_time(api.own_identity()).await {
        Ok(me) if me["bot_id"].is_string() => Subject::Token.ok(format!(
            "the bot is @{}",
            me["user"].as_str().unwrap_or_default()
        )),
        Ok(_) => {
            Subject::Token.broken("token is a person's: use the bot token, which starts with xoxb-")
        }
        Err(error) => return vec![Subject::Token.failed(error), socket(api).await],
    };
    let mut findings = vec![token, socket(api).await];
    findings.extend(scopes(api.scopes().await));
    for place in &expected.places {
        let subject = Subject::Place(place.clone());
        let checked = in_time(chat(api, place, &subject)).await;
        findings.extend(subject.verdict(checked, "the bot is in the chat, and can read it"));
    }
    for group in &expected.groups {
        let subject = Subject::Group(group.clone());
        findings.push(match in_time(api.members(group)).await {
            Ok(members) if members.is_empty() => {
                subject.warning("it is empty or disabled: add people to it")
            }
            Ok(_) => subject.ok("its members can be looked up"),
            Err(error) => subject.failed(error),
        });
    }
    findings
}

async fn socket(api: &Api) -> Finding {
    match in_time(api.socket_url()).await {
        Ok(_) => Subject::Input.ok("app_token can open a socket"),
        Err(error) => Subject::Input.failed(error),
    }
}

/// Checks the scopes for cards and files. The other scopes matter only for some chats and
/// groups, and are tried on those.
fn scopes(granted: Option<Vec<String>>) -> Vec<Finding> {
    let subject = Subject::Scopes;
    let Some(granted) = granted else {
        return vec![subject.warning("Slack did not list them: compare the app with the manifest")];
    };
    let lacks = |scope: &str| !granted.iter().any(|has| has == scope);
    let mut findings = Vec::new();
    if lacks("chat:write") {
        findings.push(subject.broken(format!("no card can be posted: add chat:write {MEND}")));
    }
    if lacks("files:write") {
        findings.push(subject.warning(format!(
            "attachments will be left out: add files:write {MEND}"
        )));
    }
    if lacks("files:read") {
        findings.push(subject.warning(format!(
            "people's files cannot be fetched: add files:read {MEND}"
        )));
    }
    if findings.is_empty() {
        findings.push(subject.ok("the bot may post cards and files, and fetch files"));
    }
    findings
}

/// Checks a chat by reading one message. That shows that the bot is a member, with no need for the
/// `*:read` scopes.
async fn chat(api: &Api, place: &Place, subject: &Subject) -> Result<Vec<Finding>, Failure> {
    let mut chat = place.chat.clone();
    if api::is_user(&chat) {
        let opened = match api.open_direct_chat(&chat).await {
            Err(failure) if failure.is("missing_scope") => {
                let text =
                    format!("not checked, and attachments cannot be sent: add im:write {MEND}");
                return Ok(vec![subject.warning(text)]);
            }
            opened => opened?,
        };
        let id = opened["channel"]["id"].as_str();
        chat = id.ok_or_else(classify::unreadable)?.to_owned();
    }
    let thread = place.thread.as_deref();
    let query = [
        ("channel", Some(chat.as_str())),
        ("ts", thread),
        ("limit", Some("1")),
    ];
    match api.read(history::method(thread), &query).await {
        Err(failure) if failure.is("missing_scope") => {
            let scope = if chat.starts_with('D') {
                "im:history"
            } else {
                "channels:history (groups:history for a private channel)"
            };
            Ok(vec![subject.broken(format!(
                "typed replies are not read: add {scope} {MEND}"
            ))])
        }
        read => read.map(|_| Vec::new()),
    }
}
