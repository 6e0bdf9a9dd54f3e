//! Reading what was missed.

use std::time::Duration;

use askbridge_channel::{ErrorKind, Outgoing};
use askbridge_core::{Place, Text};
use askbridge_testkit::discord::{DiscordStandIn, permission};
use askbridge_testkit::{Call, Chat, Fault, Rule, Say, SayKind, StandIn};

use crate::{a_minute_ago, now, rig};

#[tokio::test]
async fn a_long_history_is_read_whole_across_rate_limits() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let say = Say::new(&rig.ana, &rig.shared, "2");
    stand_in.say(say.clone().at(now() - Duration::from_secs(3600)));
    let since = a_minute_ago();
    let said: Vec<_> = (0..1050).map(|_| stand_in.say(say.clone())).collect();

    let mut attempts = 0;
    let read = loop {
        attempts += 1;
        assert!(attempts <= 4, "each attempt goes on from the last");
        rig.world().heal();
        let history = |fault| Rule::new(fault).on(Call::History);
        rig.world()
            .arrange(history(Fault::Delay(Duration::ZERO)).times(3));
        rig.world()
            .arrange(history(Fault::RateLimit(Duration::from_secs(1))));
        match rig.adapter.replies(&rig.shared.place(), since).await {
            Ok(read) => break read,
            Err(error) => assert!(matches!(error.kind, ErrorKind::RateLimited { .. })),
        }
    };
    assert_eq!(read.into_iter().map(|m| m.id).collect::<Vec<_>>(), said);
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_new_process_tells_direct_chats_and_its_own_cards_from_history() {
    let stand_in = DiscordStandIn::lenient().await;
    let before = rig(&stand_in);
    for chat in [&before.shared, &before.thread, &before.direct] {
        let card = before.card();
        let (posted, shown) = before.post(chat, &card).await;
        stand_in.say(Say::new(&before.ana, chat, "2").quoting(&shown));

        let read = rig(&stand_in)
            .adapter
            .replies(&posted.place, a_minute_ago())
            .await;
        let [reply] = &read.unwrap()[..] else {
            panic!("one reply");
        };
        assert_eq!(reply.direct, chat.direct);
        let own = reply.quote.clone().unwrap().own;
        assert_eq!(own, Some((card.text.unstyled(), posted.stamp)));
    }
}

#[tokio::test]
async fn a_cards_thread_is_read_as_a_chat_of_its_own() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let (card, shown) = rig.post(&rig.shared, &rig.card()).await;
    let id = stand_in.say(Say::new(&rig.ana, &rig.shared, "2").in_thread_of(&shown));
    let thread = Place {
        thread: Some(card.id.clone()),
        ..card.place
    };
    let read = rig.adapter.replies(&thread, a_minute_ago()).await.unwrap();
    let read: Vec<_> = read
        .into_iter()
        .map(|m| (m.id, m.place, m.direct))
        .collect();
    assert_eq!(read, [(id, Place::chat(card.id), false)]);

    let unknown = rig
        .adapter
        .replies(&Place::chat("404"), a_minute_ago())
        .await;
    assert_eq!(rig.failure(unknown).kind, ErrorKind::ChatGone);
}

#[tokio::test]
async fn a_look_up_that_is_denied_is_survived_and_one_that_may_pass_is_reported() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    let place = rig.direct.place();
    rig.world().arrange(Rule::new(Fault::Down).on(Call::Other));
    let error = rig.failure(rig.adapter.replies(&place, a_minute_ago()).await);
    assert_eq!(error.kind, ErrorKind::NotSent);

    rig.world().heal();
    rig.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Other));
    let read = rig.adapter.replies(&place, a_minute_ago()).await.unwrap();
    assert_eq!((read.len(), read[0].direct), (1, false));
}

#[tokio::test]
async fn find_takes_only_the_bots_own_message_even_if_the_rest_of_it_has_changed() {
    let stand_in = DiscordStandIn::lenient().await;
    let before = rig(&stand_in);
    let copy = Say::new(&before.ana, &before.shared, "deployer asks");
    stand_in.say(copy.clone());
    stand_in.say(copy.kind(SayKind::FromBot));
    let card = before.outgoing(Text::plain("deployer asks\nFirst?"));
    let (posted, _) = before.post(&before.shared, &card).await;

    let moved_on = Outgoing {
        text: Text::plain("deployer asks\nSecond?"),
        ..card
    };
    let after = rig(&stand_in);
    let found = after
        .adapter
        .find(&posted.place, &moved_on, a_minute_ago())
        .await;
    assert_eq!(found, Ok(Some(posted)));
}

#[tokio::test]
async fn a_hidden_history_is_told_from_an_empty_one() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let read = async |chat: &Chat| rig.adapter.replies(&chat.place(), a_minute_ago()).await;
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        assert_eq!(read(chat).await, Ok(Vec::new()));
        rig.post(chat, &rig.card()).await;
    }
    stand_in.deny(&rig.shared, permission::READ_MESSAGE_HISTORY);
    for chat in [&rig.shared, &rig.thread] {
        let error = rig.failure(read(chat).await);
        assert!(!error.is_transient() && error.reason.contains("Read Message History"));
    }
}
