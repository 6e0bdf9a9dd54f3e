//! What `doctor` checks on Discord. It opens no socket, so it spends no session.

use askbridge_channel::examine::{Expected, Finding, Subject};
use askbridge_core::Place;
use serde::Deserialize;
use serde_json::Value;
use serenity::http::Route;
use serenity::model::Permissions;
use serenity::model::channel::ChannelType;
use serenity::model::id::UserId;

use crate::application::has_content_intent;
use crate::classify::{self, Failure};
use crate::permissions::{self, Member};
use crate::rest::Rest;
use crate::{Discord, budget, parse, roles};

type Checked = Result<Vec<Finding>, Failure>;

pub async fn examine(discord: &Discord, expected: &Expected) -> Vec<Finding> {
    let rest = &discord.rest;
    let me = match rest.get(Route::UserMe).await {
        Ok(me) => me,
        Err(failure) => return vec![Subject::Token.failed(failure)],
    };
    let Some(bot) = parse::id_in(&me["id"]) else {
        return vec![Subject::Token.failed(classify::unreadable())];
    };
    let name = me["username"].as_str().unwrap_or_default();
    let mut findings = vec![Subject::Token.ok(format!("the bot is @{name}"))];
    findings.extend(Subject::Input.verdict(input(rest).await, "Message Content Intent is on"));
    for place in &expected.places {
        let subject = Subject::Place(place.clone());
        let ok_text = if place.chat.starts_with("user:") {
            "the user exists, and must allow direct messages from the bot"
        } else {
            "the bot can post"
        };
        findings.extend(subject.verdict(chat(discord, bot, place, &subject).await, ok_text));
    }
    for group in &expected.groups {
        let subject = Subject::Group(group.clone());
        let checked = role(
            rest,
            bot,
            group,
            expected.mentioned.contains(group),
            &subject,
        )
        .await;
        findings.extend(subject.verdict(checked, "its members can be looked up"));
    }
    findings
}

async fn input(rest: &Rest) -> Checked {
    let mut faults = Vec::new();
    let application = rest.get(Route::Oauth2ApplicationCurrent).await?;
    let endpoint = application["interactions_endpoint_url"].as_str();
    if endpoint.is_some_and(|url| !url.is_empty()) {
        faults.push(Subject::Input.broken(
            "presses go to another program: empty Interactions Endpoint URL under General \
             Information in the Developer Portal",
        ));
    }
    if has_content_intent(&application) != Some(true) {
        faults.push(Subject::Input.warning(
            "Message Content Intent is off, so in a server a typed answer must quote the card. To \
             accept a bare one, turn it on under Bot in the Developer Portal, and restart the bridge",
        ));
    }
    let offer = rest.get(Route::GatewayBot).await?;
    if let Err(error) = budget::check_session_starts(&offer["session_start_limit"]) {
        faults.push(Subject::Input.broken(error.reason));
    }
    Ok(faults)
}

async fn chat(discord: &Discord, bot: UserId, place: &Place, subject: &Subject) -> Checked {
    let rest = &discord.rest;
    let channel_id = discord.directory.channel(rest, place).await?;
    let channel = rest.get(Route::Channel { channel_id }).await?;
    let Some(server) = parse::id_in(&channel["guild_id"]) else {
        return Ok(Vec::new());
    };
    let kind = ChannelType::deserialize(&channel["type"]).ok();
    if !matches!(kind, Some(kind) if holds_messages(kind)) {
        let text = "not a text channel: name a text channel, or a post of a forum as the thread";
        return Ok(vec![subject.broken(text)]);
    }
    if channel["thread_metadata"]["locked"] == true {
        return Ok(vec![
            subject.broken("the thread is locked: a moderator must unlock it"),
        ]);
    }
    let granted = permissions::granted(rest, server, bot, &channel).await?;
    let (is_thread, is_voice) = (
        permissions::is_thread(&channel),
        permissions::is_voice(&channel),
    );
    Ok(missing_permissions(granted, is_thread, is_voice, subject))
}

fn holds_messages(kind: ChannelType) -> bool {
    use ChannelType::{News, NewsThread, PrivateThread, PublicThread, Stage, Text, Voice};
    matches!(
        kind,
        Text | News | Voice | Stage | NewsThread | PublicThread | PrivateThread
    )
}

fn missing_permissions(
    granted: Permissions,
    is_thread: bool,
    is_voice: bool,
    subject: &Subject,
) -> Vec<Finding> {
    let no_cards = "no card can be posted";
    let no_history = "replies written while the bridge is down are lost";
    let in_threads = if is_thread {
        no_cards
    } else {
        "the bot cannot write in a card's thread"
    };
    // Each row holds whether the bot has a permission, its name, whether it is required, and what
    // happens without it.
    #[rustfmt::skip]
    let permissions = [
        (granted.view_channel(), "View Channel", true, no_cards),
        (is_thread || granted.send_messages(), "Send Messages", true, no_cards),
        (granted.send_messages_in_threads(), "Send Messages in Threads", is_thread, in_threads),
        (granted.read_message_history(), "Read Message History", true, no_history),
        (!is_voice || granted.connect(), "Connect", true, no_history),
        (granted.attach_files(), "Attach Files", false, "attachments will be left out"),
    ];
    let missing = permissions.into_iter().filter(|(has_it, ..)| !has_it);
    let finding = |(_, name, is_required, cost)| {
        let text = format!("{cost}: give the bot {name} in the channel's permissions");
        if is_required {
            subject.broken(text)
        } else {
            subject.warning(text)
        }
    };
    missing.map(finding).collect()
}

async fn role(
    rest: &Rest,
    bot: UserId,
    group: &str,
    is_mentioned: bool,
    subject: &Subject,
) -> Checked {
    let wanted = parse::role(group);
    for server in roles::servers(rest).await? {
        let all = roles::all(rest, server).await?;
        let Some(role) = all.iter().find(|role| parse::id_in(&role["id"]) == wanted) else {
            continue;
        };
        let member = Member {
            server,
            user: bot,
            roles: roles::roles_of(rest, server, bot).await?,
        };
        let can_notify = role["mentionable"] == true
            || member.permissions(&all, &Value::Null).mention_everyone();
        let text = "mentions notify nobody: turn on Allow anyone to @mention this role";
        return Ok(Vec::from_iter(
            (is_mentioned && !can_notify).then(|| subject.warning(text)),
        ));
    }
    let text = "none of the bot's servers has this role: copy its id under Server Settings, Roles";
    Ok(vec![subject.broken(text)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_history_of_a_voice_channel_needs_connect() {
        let subject = Subject::Place(Place::chat("1"));
        let invited = Permissions::from_bits_truncate(274_878_008_320);
        let faults =
            |granted, is_voice| missing_permissions(granted, false, is_voice, &subject).len();
        assert_eq!(faults(invited, false), 0);
        assert_eq!(faults(invited, true), 1);
        assert_eq!(faults(invited | Permissions::CONNECT, true), 0);
    }
}
