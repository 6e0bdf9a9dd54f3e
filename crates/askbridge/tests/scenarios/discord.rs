//! What can go wrong only on Discord. The bot is a new one, with its default settings.

use std::sync::Arc;

use askbridge_testkit::discord::{DiscordStandIn, permission};
use askbridge_testkit::{Call, Fault, Platform, Rule, Say, SayKind, eventually};
use serde_json::{Value, json};

use crate::scene::{SOON, Scene, code, deploy, play, with};

const HIDDEN: &str = "This bot sees the text of a reply only if it is pinged. Reply again with the \
                      @ ping on, or ask an admin to turn on its Message Content Intent.";
const NO_TEXT: &str = "Only text can be read. Type your answer.";
const WITH_MORE: &str =
    "Only text can be read, and that came with something else. Send your answer as text alone.";

async fn on_a_new_bot(scenario: impl AsyncFnOnce(&mut Scene, &DiscordStandIn)) {
    let discord = Arc::new(DiscordStandIn::start().await);
    let here = Platform::new("dc", discord.clone());
    play(here, async |s: &mut Scene| scenario(s, &discord).await).await;
}

/// Does something, and waits for the bot to say once more why it was not taken.
async fn is_refused<T>(s: &Scene, ask: &Value, why: &str, act: impl FnOnce() -> T) {
    let hint = format!("Not taken for #{}. {why}", code(ask));
    s.says_after(&hint, async { act() }).await;
    s.assert_open(ask).await;
}

fn risky() -> Value {
    json!({
        "question": "Drop the table?", "options": ["Yes (Recommended)", "No"],
        "on_timeout": "recommended", "timeout_seconds": SOON,
    })
}

#[tokio::test]
async fn a_reply_whose_text_is_hidden_is_told_the_cause() {
    on_a_new_bot(async |s, discord| {
        let (ask, card) = s.ask(deploy("ops")).await;
        let reply = |text: &str| Say::new(&s.ana, &s.shared, text).quoting(&card);
        let unpinged = || discord.say_with(&reply("2"), json!({"mentions": []}));
        is_refused(s, &ask, HIDDEN, unpinged).await;
        let sticker = reply("").kind(SayKind::Media);
        let sticker = || discord.say_with(&sticker, json!({"mentions": []}));
        is_refused(s, &ask, NO_TEXT, sticker).await;
        let by_role = format!("<@&{}> {} 2", discord.bot_role_id(), code(&ask));
        is_refused(s, &ask, HIDDEN, || s.say(&s.bo, &s.shared, &by_role)).await;

        s.reply(&s.ana, &card, &format!("2 <@{}>", discord.bot_id()));
        s.assert_selected(&ask, &["Production"]).await;
        assert_eq!(discord.identifies(), 1);
    })
    .await;
}

#[tokio::test]
async fn text_with_a_sticker_or_a_forward_is_no_answer() {
    on_a_new_bot(async |s, _| {
        let (ask, _) = s.ask(deploy("direct")).await;
        let say = |text: &str, kind| s.stand_in.say(Say::new(&s.ana, &s.direct, text).kind(kind));
        is_refused(s, &ask, WITH_MORE, || say("use this", SayKind::Media)).await;
        let with_comment = || [say("2", SayKind::Forward), say("do that", SayKind::Text)];
        is_refused(s, &ask, WITH_MORE, with_comment).await;
        s.shown(
            "Only what you write yourself counts, not a forward or a message through another bot.",
        )
        .await;
    })
    .await;
}

#[tokio::test]
async fn an_edit_gets_a_hint() {
    on_a_new_bot(async |s, discord| {
        let (ask, _) = s.ask(with(deploy("direct"), "allow_other", false)).await;
        let id = s.stand_in.say(Say::new(&s.ana, &s.direct, "3"));
        s.shown("Send one of 1 to 2.").await;
        let why = "Edits are not read. Send your answer as a new message.";
        is_refused(s, &ask, why, || discord.edit(&s.direct, &id, "2")).await;
    })
    .await;
}

#[tokio::test]
async fn the_agent_gets_names_and_not_ids() {
    on_a_new_bot(async |s, _| {
        let (ask, card) = s.ask(deploy("ops")).await;
        let (bo, channel) = (&s.bo.id, &s.shared.id);
        s.reply(
            &s.ana,
            &card,
            &format!("ask <@{bo}> in <#{channel}> <:ok:1>"),
        );
        s.assert_text(&ask, "ask @Bo in #ops :ok:").await;
    })
    .await;
}

#[tokio::test]
async fn slash_commands_and_forms_work() {
    on_a_new_bot(async |s, discord| {
        let (ask, card) = s.ask(deploy("ops")).await;
        discord.run_command(&s.bo, &s.shared, "pending").await;
        let listed = s.told(&s.bo, "Waiting on you in this chat:").await;
        assert!(listed.text.contains(code(&ask)) && listed.chat == s.shared);
        discord.run_command(&s.ana, &s.direct, "inbox").await;
        s.told(&s.ana, "Your sign-in link follows.").await;
        assert_eq!(s.told(&s.ana, "/login/").await.chat, s.direct);

        s.type_into(&s.ana, &card, "Other…", "/tmp").await;
        s.assert_text(&ask, "/tmp").await;
    })
    .await;
}

#[tokio::test]
async fn a_dead_socket_at_the_deadline_loses_no_reply() {
    on_a_new_bot(async |s, _| {
        let (ask, card) = s.ask(risky()).await;
        s.stand_in.go_silent();
        s.reply(&s.ana, &card, "No");
        s.assert_selected(&ask, &["No"]).await;
    })
    .await;
}

#[tokio::test]
async fn a_history_that_is_hidden_does_not_pass_for_no_reply() {
    on_a_new_bot(async |s, discord| {
        let (ask, card) = s.ask(with(risky(), "timeout_seconds", 2 * SOON)).await;
        discord.deny(&s.shared, permission::READ_MESSAGE_HISTORY);
        s.bridge.kill().await;
        s.reply(&s.ana, &card, "No");
        s.bridge.spawn().await;
        s.closed(&ask, "expired", "Expired.").await;
        assert!(s.bridge.log().contains("give the bot Read Message History"));
        assert_eq!(discord.identifies(), 2, "the restart waited its turn");
    })
    .await;
}

#[tokio::test]
async fn a_refusal_is_logged_with_its_code_and_field() {
    on_a_new_bot(async |s, _| {
        let refusal = Rule::new(Fault::RefuseControls).on(Call::Post);
        s.world().arrange(refusal);
        s.ask(deploy("ops")).await;
        let detail = "(HTTP 400, code 50035, BASE_TYPE_INVALID, at components)";
        eventually("a warning", || s.bridge.log().find(detail)).await;
        assert!(!s.bridge.log().contains("Deploy where"));
    })
    .await;
}
