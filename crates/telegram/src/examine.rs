//! What `doctor` checks on Telegram.

use std::time::Duration;

use askbridge_channel::ChannelError;
use askbridge_channel::examine::{Expected, Finding, Subject};
use askbridge_core::Place;
use serde_json::Value;
use teloxide::payloads::{
    GetChat, GetChatMember, GetChatMemberCount, GetMe, GetUpdates, GetWebhookInfo,
};
use teloxide::types::UserId;

use crate::classify::{self, ADD_BOT, ALLOW_BOT, ALLOW_FILES, Failure, REMOVE_WEBHOOK};
use crate::client::{Client, Request};
use crate::render::{GENERAL_TOPIC, recipient};
use crate::{SECOND_POLLER, is_direct};

/// How long the test poll waits. It is long enough for a poller that was cut off to come back.
const POLL_SECONDS: u32 = 5;
const PRIVACY_MODE: &str = "privacy mode is on, so a typed answer must quote the card. To accept a \
    bare one, turn it off with /setprivacy at @BotFather, then remove the bot and add it again";

pub async fn examine(client: &Client, expected: &Expected) -> Vec<Finding> {
    let me = match client.call(&Request::new(&GetMe::new())).await {
        Ok(me) => me,
        Err(failure) => return vec![Subject::Token.failed(failure)],
    };
    let name = me["username"].as_str().unwrap_or_default();
    let mut findings = vec![Subject::Token.ok(format!("the bot is @{name}"))];
    let input = input(client, expected.is_in_use).await;
    findings
        .extend(Subject::Input.verdict(input, "no webhook is set, and no second poller was seen"));
    for place in &expected.places {
        let subject = Subject::Place(place.clone());
        let checked = match chat(client, &me, place, &subject).await {
            Err(Failure::Migrated(chat)) => Ok(vec![subject.warning(format!(
                "the group is now a supergroup: change the id to {chat}"
            ))]),
            checked => checked,
        };
        let ok_text = if is_direct(place) {
            "the bot knows this person, who must have pressed Start"
        } else {
            "the bot can post"
        };
        findings.extend(subject.verdict(checked, ok_text));
    }
    findings
}

/// Checks for a webhook and for a second poller. Each poll ends the one before it, so a second
/// poller shows itself by coming back and ending this one. This poll has no offset and no
/// `allowed_updates`, so it confirms nothing and changes no setting.
async fn input(client: &Client, is_in_use: bool) -> Result<Vec<Finding>, ChannelError> {
    let webhook = client.call(&Request::new(&GetWebhookInfo::new())).await?;
    if webhook["url"].as_str().is_some_and(|url| !url.is_empty()) {
        let text = format!("a webhook is set, which rules out polling: {REMOVE_WEBHOOK}");
        return Ok(vec![Subject::Input.broken(text)]);
    }
    if is_in_use {
        return Ok(Vec::new());
    }
    let poll = Request::new(&GetUpdates {
        limit: Some(1),
        timeout: Some(POLL_SECONDS),
        ..GetUpdates::new()
    });
    let limit = client.timeout + Duration::from_secs(POLL_SECONDS.into());
    match client
        .call_within(&poll, limit)
        .await
        .map_err(ChannelError::from)
    {
        Err(error) if error.reason.contains(SECOND_POLLER) => {
            Ok(vec![Subject::Input.broken(format!(
                "{SECOND_POLLER}: stop it, or use another bot. If it is this bridge on another \
             machine, set ASKBRIDGE_URL to its address"
            ))])
        }
        polled => polled.map(|_| Vec::new()),
    }
}

async fn chat(
    client: &Client,
    me: &Value,
    place: &Place,
    subject: &Subject,
) -> Result<Vec<Finding>, Failure> {
    let to = recipient(place)?;
    let chat = client
        .call(&Request::new(&GetChat::new(to.clone())))
        .await?;
    match chat["type"].as_str() {
        Some("private") => return Ok(Vec::new()),
        // This call is made because, unlike the others, it fails for a group that has moved or was
        // deleted.
        Some("group") => drop(
            client
                .call(&Request::new(&GetChatMemberCount::new(to.clone())))
                .await?,
        ),
        _ => {}
    }
    let bot = UserId(me["id"].as_u64().ok_or_else(classify::unreadable)?);
    let member = client
        .call(&Request::new(&GetChatMember::new(to, bot)))
        .await?;
    let status = member["status"].as_str().unwrap_or_default();
    if matches!(status, "left" | "kicked") || member["is_member"] == false {
        return Ok(vec![
            subject.broken(format!("the bot is not a member: {ADD_BOT}")),
        ]);
    }

    let is_admin = matches!(status, "administrator" | "creator");
    let is_channel = chat["type"] == "channel";
    let lacks =
        |right: &str| !is_admin && (member[right] == false || chat["permissions"][right] == false);
    let mut faults = Vec::new();
    if is_channel && member["can_post_messages"] != true {
        faults
            .push(subject.broken("the bot may not post: make it an admin that can post messages"));
    } else if lacks("can_send_messages") {
        faults.push(subject.broken(format!("the bot may not write: {ALLOW_BOT}")));
    } else if lacks("can_send_documents") {
        faults.push(subject.warning(format!("attachments will be left out: {ALLOW_FILES}")));
    }
    if place
        .thread
        .as_ref()
        .is_some_and(|topic| topic != GENERAL_TOPIC)
        && chat["is_forum"] != true
    {
        faults.push(subject.broken("the group has no topics: remove thread, or turn Topics on"));
    }
    if !is_admin && !is_channel && me["can_read_all_group_messages"] != true {
        faults.push(subject.warning(PRIVACY_MODE));
    }
    Ok(faults)
}
