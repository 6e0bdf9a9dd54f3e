//! What a client sends as several messages: albums, and forwards with a comment.

use std::time::Duration;

use askbridge_channel::Unreadable::{self, Forwarded, Split, WithAttachment};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Call, Fault, Rule, Say, SayKind, StandIn, eventually};
use serde_json::json;

use crate::rig;

fn send_part(stand_in: &TelegramStandIn, rig: &Rig<'_>, caption: &str) -> String {
    let say = Say::new(&rig.ana, &rig.direct, caption).with_file("a.jpg", "a photo");
    stand_in.say_with(&say, &json!({"media_group_id": "7"}))
}

/// Waits until a poll has read all that was sent so far.
async fn polled(rig: &Rig<'_>) {
    let before = rig.calls(Call::Listen);
    eventually("a poll", || {
        (rig.calls(Call::Listen) > before).then_some(())
    })
    .await;
}

fn heard(rig: &Rig<'_>) -> Vec<(String, usize, Option<Unreadable>)> {
    let messages = rig.inlet.messages().into_iter();
    messages
        .map(|m| (m.text, m.files.len(), m.unreadable))
        .collect()
}

#[tokio::test]
async fn an_album_is_gathered_across_polls_and_confirmed_only_once_recorded() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.hold();
    for caption in ["", "these", ""] {
        send_part(&stand_in, &rig, caption);
        polled(&rig).await;
    }
    eventually("the album", || (rig.inlet.offered() > 0).then_some(())).await;
    polled(&rig).await;
    assert_eq!(stand_in.unconfirmed(), 3);
    rig.inlet.release();
    rig.inlet.probe().await;
    assert_eq!(heard(&rig), [("these".to_owned(), 3, None)]);
}

#[tokio::test]
async fn an_album_waits_for_a_poll_that_stalls() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let stall = Fault::Delay(Duration::from_secs(2));
    rig.world()
        .arrange(Rule::new(stall).on(Call::Listen).times(1));
    send_part(&stand_in, &rig, "");
    polled(&rig).await;
    send_part(&stand_in, &rig, "these");
    rig.inlet.probe().await;
    assert_eq!(heard(&rig), [("these".to_owned(), 2, None)]);
}

#[tokio::test]
async fn an_album_at_the_end_of_a_full_batch_waits_for_the_next() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    // This is held for longer than an album is, and keeps the polls from reading further.
    stand_in.say(Say::new(&rig.ana, &rig.shared, &"a".repeat(2500)));
    (0..98).for_each(|_| stand_in.send_raw(json!({})));
    send_part(&stand_in, &rig, "");
    send_part(&stand_in, &rig, "these");
    let _listening = rig.listen().await;
    assert_eq!(heard(&rig)[1..], [("these".to_owned(), 2, None)]);
}

#[tokio::test]
async fn an_album_that_was_not_recorded_comes_again_whole() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    rig.inlet.fail(1);
    send_part(&stand_in, &rig, "one");
    send_part(&stand_in, &rig, "two");
    rig.ended(listening).await;
    let _listening = rig.listen().await;
    assert_eq!(heard(&rig), [("one\ntwo".to_owned(), 2, None)]);
}

#[tokio::test]
async fn a_part_without_its_album_is_never_read_even_after_a_restart() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    let first = send_part(&stand_in, &rig, "these");
    send_part(&stand_in, &rig, "");
    eventually("it is confirmed", || {
        (stand_in.unconfirmed() == 0).then_some(())
    })
    .await;
    drop(listening);

    stand_in.repeat_last();
    let late = send_part(&stand_in, &rig, "");
    let _listening = rig.listen().await;
    let strays = rig.inlet.messages().split_off(1).into_iter();
    assert_eq!(
        Vec::from_iter(strays.map(|m| (m.id, m.files.len(), m.unreadable))),
        [(first, 0, Some(Split)), (late, 0, Some(Split))]
    );
}

#[tokio::test]
async fn the_comment_on_a_forward_is_marked_though_a_poll_comes_between() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for comment in ["Use this one:", "use this one"] {
        let say = |text| Say::new(&rig.ana, &rig.direct, text);
        let id = stand_in.say(say(comment));
        polled(&rig).await;
        rig.say(say("2").kind(SayKind::Forward)).await;
        assert_eq!(rig.heard(&id).unwrap().unreadable, Some(WithAttachment));
    }
}

#[tokio::test]
async fn a_reply_is_no_comment_on_another_persons_forward_or_a_later_one() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let (bo, now) = (stand_in.user(2, "Bo"), std::time::SystemTime::now());
    let say = |user, text| Say::new(user, &rig.shared, text);
    for (reply, forwarder) in [
        (say(&rig.ana, "ship it"), &bo),
        (
            say(&rig.ana, "ship it").at((now - Duration::from_secs(9)).into()),
            &rig.ana,
        ),
        (say(&rig.ana, "ship it").quoting(&card), &rig.ana),
        (say(&rig.ana, "2"), &rig.ana),
    ] {
        stand_in.say(reply);
        stand_in.say(say(forwarder, "news").kind(SayKind::Forward));
    }
    let _listening = rig.listen().await;
    let verdicts = Vec::from_iter(heard(&rig).into_iter().map(|(.., why)| why));
    assert_eq!(verdicts, [None, Some(Forwarded)].repeat(4));
}
