//! Reading history: finding an uncertain post, and catching up on replies.

use std::time::Duration;

use askbridge_channel::{ErrorKind, Outgoing};
use askbridge_core::{Attachment, Place, Text, Timestamp};
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{Call, Fault, Rule, Say, StandIn};

use crate::rig;

#[tokio::test]
async fn every_page_is_read_and_each_place_keeps_its_own() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let mut written = Vec::new();
    for chat in [&rig.shared, &rig.thread] {
        let card = rig.card();
        let (posted, _) = rig.post(chat, &card).await;
        let say = |number: u32| stand_in.say(Say::new(&rig.ana, chat, &number.to_string()));
        written.push((card, posted, (0..450).map(say).collect::<Vec<_>>()));
    }
    for (card, posted, ids) in written {
        let (place, since) = (posted.place.clone(), posted.stamp.at);
        let replies = rig.adapter.replies(&place, since).await.unwrap();
        assert_eq!(Vec::from_iter(replies.into_iter().map(|m| m.id)), ids);
        assert_eq!(
            rig.adapter.find(&place, &card, since).await,
            Ok(Some(posted))
        );
    }
    assert_eq!(rig.calls(Call::History), 12);
    rig.assert_no_violations();
}

#[tokio::test]
async fn replies_start_at_since_and_leave_out_a_threads_first_message() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let since = Timestamp::from_millis(1_700_000_000_050);
    let say = |text: &str| Say::new(&rig.ana, &rig.shared, text).at(since);
    stand_in.say(say("early").at(since - Duration::from_millis(1)));
    let first = stand_in.say(say("first"));
    stand_in.say(Say {
        in_thread_of: Some(first.clone()),
        ..say("reply")
    });
    for (thread, expected) in [
        (None, vec!["first"]),
        (Some(first), vec!["reply"]),
        (Some("1.000001".to_owned()), vec![]),
    ] {
        let place = Place {
            thread,
            ..rig.shared.place()
        };
        let replies = rig.adapter.replies(&place, since).await.unwrap();
        assert_eq!(Vec::from_iter(replies.iter().map(|m| &m.text)), expected);
    }
}

#[tokio::test]
async fn a_leading_mention_is_removed_after_a_restart() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    stand_in.say(Say::new(&rig.ana, &rig.direct, "@askbridge 2"));
    let place = rig.direct.place();
    rig.world()
        .arrange(Rule::new(Fault::Down).on(Call::Other).times(1));
    let error = rig.failure(rig.adapter.replies(&place, Timestamp::EPOCH).await);
    assert_eq!(
        error.kind,
        ErrorKind::NotSent,
        "a guess could be taken as free text"
    );
    for _ in 0..2 {
        let replies = rig.adapter.replies(&place, Timestamp::EPOCH).await.unwrap();
        assert_eq!(replies[0].text, "2");
    }
    assert_eq!(rig.calls(Call::Other), 2);
}

#[tokio::test]
async fn a_post_without_blocks_is_found_though_the_clock_is_ahead() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let card = Outgoing {
        plain: true,
        controls: None,
        ..rig.card()
    };
    let (posted, shown) = rig.post(&rig.shared, &card).await;
    assert!(shown.raw["blocks"].is_null());
    let (place, since) = (
        rig.shared.place(),
        posted.stamp.at + Duration::from_secs(30),
    );
    assert_eq!(
        rig.adapter.find(&place, &card, since).await,
        Ok(Some(posted))
    );
    rig.world().delete(&shown.id);
    assert_eq!(rig.adapter.find(&place, &card, since).await, Ok(None));
}

#[tokio::test]
async fn a_files_message_is_waited_for_and_is_not_needed() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let file = Attachment {
        name: "a.txt".to_owned(),
        media_type: "text/plain".to_owned(),
        size: 1,
        sha256: String::new(),
    };
    let to = Place::chat(&rig.ana.id);
    let caption = rig.outgoing(Text::plain("#K7F · file 1 of 1\na.txt"));
    let post = || rig.adapter.post_file(&to, &caption, &file, b"a");

    stand_in.delay_files(Duration::from_millis(200));
    let posted = post().await.unwrap();
    assert_eq!(rig.world().message(&posted.id).unwrap().chat, rig.direct);

    stand_in.delay_files(Duration::ZERO);
    rig.world()
        .arrange(Rule::new(Fault::Down).on(Call::History));
    assert_eq!(post().await.unwrap().place, rig.direct.place());
    assert_eq!(rig.world().messages().len(), 2);

    stand_in.remove_scope("files:write");
    let error = rig.failure(post().await);
    assert_eq!(error.kind, ErrorKind::Refused);
    assert!(error.reason.contains("files:write"), "{error:?}");
}

#[tokio::test]
async fn the_read_limit_is_reported_and_the_pace_stays_under_it() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let pace = rig.adapter.capabilities().read_pace;
    let in_a_minute = u128::from(pace.burst) + 60_000 / pace.every.as_millis();
    assert!(in_a_minute <= 50);
    for place in [rig.thread.place(), rig.shared.place()] {
        let read = || rig.adapter.replies(&place, Timestamp::EPOCH);
        for _ in 0..50 {
            read().await.unwrap();
        }
        let error = rig.failure(read().await);
        assert!(matches!(error.kind, ErrorKind::RateLimited { .. }));
    }
}
