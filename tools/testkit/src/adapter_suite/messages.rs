//! Cases about what people type.

use std::time::Duration;

use askbridge_channel::{Message, Unreadable};
use askbridge_core::Place;

use super::Rig;
use super::rig::{a_minute_ago, now};
use crate::{Chat, Say, SayKind, eventually};

/// The chats in which the bot sees a message that does not quote it.
fn audible<'a>(rig: &'a Rig<'_>) -> Vec<&'a Chat> {
    if rig.adapter.capabilities().sees_bare_messages {
        vec![&rig.shared, &rig.thread, &rig.direct]
    } else {
        vec![&rig.direct]
    }
}

async fn history(rig: &Rig<'_>, place: &Place) -> Vec<Message> {
    let replies = rig.adapter.replies(place, a_minute_ago()).await;
    replies.expect("history can be read")
}

pub async fn typed_messages_arrive_as_typed_and_in_order(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let texts = ["2", "a<b && c>d &amp; *e*", "one\ntwo", "界 😀", "#K7F 1"];
    for chat in audible(rig) {
        let (card, _) = rig.post(chat, &rig.card()).await;
        let before = rig.inlet.messages().len();
        let ids = texts.map(|text| rig.stand_in.say(Say::new(&rig.ana, chat, text)));
        let all = || Some(rig.inlet.messages().split_off(before)).filter(|m| m.len() >= ids.len());
        let messages = eventually("every message arrives", all).await;
        assert_eq!(messages.len(), ids.len());
        for ((message, id), text) in messages.iter().zip(&ids).zip(texts) {
            assert_eq!((&message.id, message.text.as_str()), (id, text));
            assert_eq!(message.from.id, rig.ana.id);
            assert_eq!(message.place, card.place);
            assert_eq!(message.direct, chat.direct);
            assert_eq!(message.quote, None);
            assert!(!message.stamp.precedes(&card.stamp));
            assert!((a_minute_ago()..=now()).contains(&message.received_at));
        }
    }
}

pub async fn a_reply_names_the_card(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let capabilities = rig.adapter.capabilities();
    for chat in [&rig.shared, &rig.direct] {
        let card = rig.card();
        let (posted, shown) = rig.post(chat, &card).await;
        let reply = rig.say(Say::new(&rig.ana, chat, "2").quoting(&shown)).await;
        assert_eq!(reply.text, "2");
        assert_eq!(reply.place.chat, posted.place.chat);
        if capabilities.quotes {
            assert_eq!(reply.place.thread, None, "a quote is no thread");
            let quote = reply.quote.expect("a quote");
            assert_eq!(quote.id, posted.id);
            let (text, stamp) = quote.own.expect("the quote is known as the bot's own");
            assert_eq!(text.lines().next(), card.text.unstyled().lines().next());
            assert_eq!(stamp, posted.stamp);
        } else {
            assert_eq!(reply.place.thread, Some(posted.id));
        }
    }

    let (posted, shown) = rig.post(&rig.shared, &rig.card()).await;
    let in_thread = Say::new(&rig.ana, &rig.shared, "1").in_thread_of(&shown);
    let reply = rig.say(in_thread).await;
    let named = if capabilities.threads_are_chats {
        Some(reply.place.chat)
    } else {
        reply.place.thread.or(reply.quote.map(|quote| quote.id))
    };
    assert_eq!(named, Some(posted.id));
}

pub async fn media_arrives_without_text(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    let media = Say::new(&rig.ana, &rig.shared, "").kind(SayKind::Media);
    let message = rig.say(media.quoting(&shown)).await;
    assert_eq!(message.text, "");
    assert_eq!(message.from.id, rig.ana.id);
}

const NOT_A_PERSONS_NEW_MESSAGE: [SayKind; 4] = [
    SayKind::FromBot,
    SayKind::Anonymous,
    SayKind::Edit,
    SayKind::Forward,
];

pub async fn only_new_messages_of_people_arrive(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    let reply = |text: &str| Say::new(&rig.ana, &rig.shared, text).quoting(&shown);
    for kind in NOT_A_PERSONS_NEW_MESSAGE {
        rig.stand_in.say(reply(&format!("{kind:?}")).kind(kind));
    }
    let last = rig.say(reply("2")).await;
    let (readable, marked): (Vec<_>, Vec<_>) = rig
        .inlet
        .messages()
        .into_iter()
        .partition(|m| m.unreadable.is_none());
    assert_eq!(readable, [last]);
    assert!(marked.iter().all(|m| !m.text.contains("FromBot")));
    for why in [Unreadable::Edited, Unreadable::Forwarded] {
        assert!(marked.iter().any(|m| m.unreadable == Some(why)), "{why:?}");
    }
}

pub async fn a_message_written_while_away_is_recovered(rig: &Rig<'_>) {
    let (card, _) = rig.post(&rig.direct, &rig.card()).await;
    let written = now() - Duration::from_secs(20);
    let id = rig
        .stand_in
        .say(Say::new(&rig.ana, &rig.direct, "2").at(written));
    let _listening = rig.listen().await;

    // What the platform queued must have been handed over by now, since it is receiving.
    let mut found = rig.inlet.messages();
    found.extend(history(rig, &card.place).await);
    assert!(!found.is_empty(), "the message is lost");
    for message in found {
        assert_eq!((&message.id, message.text.as_str()), (&id, "2"));
        assert_eq!(message.place, card.place);
        assert!(message.direct);
        assert_eq!(message.stamp.at.seconds(), written.seconds());
    }
}

pub async fn a_message_that_was_not_recorded_is_recovered(rig: &Rig<'_>) {
    let listening = rig.listen().await;
    let (card, _) = rig.post(&rig.direct, &rig.card()).await;
    rig.inlet.fail(1);
    let id = rig.stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    let reacted = || (listening.is_finished() || rig.heard(&id).is_some()).then_some(());
    eventually("the message comes again, or listen ends", reacted).await;
    if rig.heard(&id).is_none() {
        rig.ended(listening).await;
        let _listening = rig.listen().await;
        let in_history = history(rig, &card.place).await.iter().any(|m| m.id == id);
        assert!(in_history || rig.heard(&id).is_some(), "it is lost");
    }
}

pub async fn history_agrees_with_listening(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let has_history = rig.has_history().await;
    let gist = |m: Message| (m.id, m.from.id, m.place, m.direct, m.text, m.stamp);
    for chat in audible(rig) {
        let (card, _) = rig.post(chat, &rig.card()).await;
        for kind in [SayKind::FromBot, SayKind::Anonymous, SayKind::Forward] {
            rig.stand_in.say(Say::new(&rig.ana, chat, "1").kind(kind));
        }
        // On Discord, this is the comment that went with the forward.
        let comment = rig.say(Say::new(&rig.ana, chat, "see this")).await;
        let mut heard = Vec::from_iter(comment.unreadable.is_none().then(|| gist(comment)));
        for text in ["first", "a<b & c"] {
            heard.push(gist(rig.say(Say::new(&rig.ana, chat, text)).await));
        }
        let read = history(rig, &card.place)
            .await
            .into_iter()
            .filter(|m| m.unreadable.is_none())
            .map(gist);
        let expected = if has_history { heard } else { Vec::new() };
        assert_eq!(read.collect::<Vec<_>>(), expected);
    }

    let (card, _) = rig.post(&rig.shared, &rig.card()).await;
    let no_thread = Place {
        thread: Some(card.id),
        ..card.place
    };
    assert_eq!(history(rig, &no_thread).await, []);
}

pub async fn a_repeated_message_has_the_same_id(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let first = rig.say(Say::new(&rig.ana, &rig.direct, "2")).await;
    rig.stand_in.repeat_last();
    let repeat = eventually("the repeat", || rig.inlet.messages().get(1).cloned()).await;
    assert_eq!((repeat.id, repeat.stamp), (first.id, first.stamp));
}
