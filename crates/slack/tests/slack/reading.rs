//! What becomes of the messages that people write, live and in history.

use std::time::Duration;

use askbridge_channel::{ErrorKind, Unreadable};
use askbridge_core::Timestamp;
use askbridge_testkit::slack::{SIGN_IN_PAGE, SlackStandIn};
use askbridge_testkit::{Call, Say, StandIn};

use crate::rig;

#[tokio::test]
async fn replies_arrive_as_typed() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let say = |typed| rig.say(Say::new(&rig.ana, &rig.shared, typed));
    for typed in [
        "2. Production",
        "- one\n- two",
        "https://a.example/?x=1&y=2",
        "a.example or ana@a.example",
        "🚀 Ship a<b",
        "<@U01> &lt; :two:",
        "2\u{fe0f}\u{20e3} 👍 👎",
    ] {
        let message = say(typed).await;
        assert_eq!((&*message.text, message.unreadable), (typed, None));
        assert!(!message.mentions_bot && message.mentions.is_empty());
    }
    for typed in ["@askbridge 2", "2 @askbridge"] {
        let message = say(typed).await;
        assert_eq!((&*message.text, message.mentions_bot), ("2", true));
    }
    let bo = stand_in.user(2, "Bo");
    let message = say("ask @Bo").await;
    assert_eq!(message.text, format!("ask <@{}>", bo.id));
    assert_eq!(message.mentions[0].id, bo.id);
    for (typed, expected) in [
        ("@askbridge @Bo look", true),
        ("ask @Bo", false),
        ("@latest", false),
    ] {
        assert_eq!(say(typed).await.starts_with_mention, expected, "{typed}");
    }
    assert_eq!(rig.calls(Call::Other), 0, "events name the bot");
}

#[tokio::test]
async fn only_a_persons_change_of_text_is_an_edit() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (posted, card) = rig.post(&rig.shared, &rig.card()).await;
    let reply = Say::new(&rig.ana, &rig.shared, "3").in_thread_of(&card);
    let first = rig.say(reply).await;
    rig.edit(&posted, &rig.card()).await;
    stand_in.unfurl(&rig.shared, &first.id, "https://a.example");
    stand_in.edit(&rig.shared, &first.id, "2");
    stand_in.unfurl(&rig.shared, &first.id, "https://b.example");
    rig.inlet.probe().await;

    let live = rig.inlet.messages().split_off(1);
    let history = rig.adapter.replies(&first.place, Timestamp::EPOCH).await;
    for messages in [live, history.unwrap()] {
        let [edit] = &messages[..] else {
            panic!("not one edit: {messages:?}")
        };
        assert_eq!(
            (&*edit.text, edit.unreadable),
            ("2", Some(Unreadable::Edited))
        );
        assert_eq!(
            (&edit.id, &edit.place, edit.stamp),
            (&first.id, &first.place, first.stamp)
        );
    }
}

#[tokio::test]
async fn no_piece_of_a_long_text_is_read() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let (bo, start) = (
        stand_in.user(2, "Bo"),
        Timestamp::from_millis(1_700_000_000_000),
    );
    for (user, text, millis) in [
        (&rig.ana, "a".repeat(4000), 0),
        (&bo, "1".to_owned(), 30),
        (&rig.ana, "run this".to_owned(), 60),
        (&rig.ana, "2".to_owned(), 5000),
    ] {
        stand_in.say(Say::new(user, &rig.shared, &text).at(start + Duration::from_millis(millis)));
    }
    let messages = rig.adapter.replies(&rig.shared.place(), start).await;
    let verdicts = Vec::from_iter(messages.unwrap().iter().map(|message| message.unreadable));
    let split = Some(Unreadable::Split);
    assert_eq!(verdicts, [split, None, split, None]);
}

#[tokio::test]
async fn a_tail_is_known_to_a_process_that_never_heard_its_head() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for chat in [&rig.direct, &rig.thread] {
        let whole = rig.say(Say::new(&rig.ana, chat, "run this")).await;
        assert!(!rig.adapter.is_piece(&whole).await);

        let at = whole.stamp.at + Duration::from_millis(100);
        stand_in.say_unheard(&Say::new(&rig.ana, chat, &"a".repeat(4000)).at(at));
        let tail = Say::new(&rig.ana, chat, "run this").at(at + Duration::from_millis(60));
        let tail = rig.say(tail).await;
        assert_eq!(tail.unreadable, None);
        assert!(rig.adapter.is_piece(&tail).await);

        let restarted = crate::rig(&stand_in).adapter;
        let read = restarted.replies(&tail.place, tail.stamp.at).await.unwrap();
        let read = Vec::from_iter(read.into_iter().map(|m| (m.id, m.unreadable)));
        assert_eq!(read, [(tail.id, Some(Unreadable::Split))]);
    }
}

#[tokio::test]
async fn the_sign_in_page_never_passes_for_a_file() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let say = Say::new(&rig.ana, &rig.direct, "")
        .with_file("as long.png", vec![0; SIGN_IN_PAGE.len()])
        .with_file("page.html", "<html>A report</html>");
    let files = rig.say(say).await.files;
    assert_eq!(files.len(), 2);
    let refusals: [&dyn Fn(); 2] = [&|| stand_in.hide_files(), &|| {
        stand_in.remove_scope("files:read")
    }];
    for refuse in refusals {
        refuse();
        for file in &files {
            let error = rig.failure(rig.adapter.download(file).await);
            assert_eq!(error.kind, ErrorKind::Refused);
            assert!(error.reason.contains("files:read"), "{error:?}");
        }
    }
}
