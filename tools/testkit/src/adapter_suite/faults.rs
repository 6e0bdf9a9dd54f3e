//! Cases about failures.

use std::time::Duration;

use askbridge_channel::{ErrorKind, Outgoing};
use askbridge_core::Text;

use super::Rig;
use super::rig::a_minute_ago;
use crate::{Call, Fault, Rule, eventually};

pub async fn failed_posts_and_edits_are_classified_and_not_retried(rig: &Rig<'_>) {
    let faults = [
        Fault::RateLimit(Duration::from_secs(30)),
        Fault::Down,
        Fault::Blocked,
        Fault::Unauthorised,
    ];
    for chat in [&rig.shared, &rig.direct] {
        let (posted, shown) = rig.post(chat, &rig.card()).await;
        for fault in faults {
            let before = (rig.calls(Call::Post), rig.calls(Call::Edit));
            rig.world().arrange(Rule::new(fault).on(Call::Post));
            rig.world().arrange(Rule::new(fault).on(Call::Edit));
            let card = rig.card();
            let post = rig.failure(rig.adapter.post(&chat.place(), &card).await);
            let edit = rig.failure(rig.adapter.edit(&posted.place, &posted.id, &card).await);
            rig.world().heal();

            assert!(is_class_of(fault, post.kind), "{fault:?} gave {post:?}");
            assert!(is_class_of(fault, edit.kind), "{fault:?} gave {edit:?}");
            let after = (rig.calls(Call::Post), rig.calls(Call::Edit));
            assert_eq!(after, (before.0 + 1, before.1 + 1), "{fault:?}");
            assert_eq!(rig.world().messages().last(), Some(&shown));
        }
    }
}

pub(super) fn is_class_of(fault: Fault, kind: ErrorKind) -> bool {
    match (fault, kind) {
        (Fault::RateLimit(asked), ErrorKind::RateLimited { wait, .. }) => wait == asked,
        // An adapter cannot know that nothing was done behind a 503.
        (Fault::Down, ErrorKind::NotSent | ErrorKind::Uncertain)
        | (Fault::RefuseFiles, ErrorKind::Refused)
        | (Fault::Blocked, ErrorKind::ChatGone)
        | (Fault::Unauthorised, ErrorKind::Unauthorised) => true,
        _ => false,
    }
}

pub async fn a_slow_call_succeeds(rig: &Rig<'_>) {
    let slow = Fault::Delay(Duration::from_millis(300));
    rig.world().arrange(Rule::new(slow).on(Call::Post));
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    assert_eq!(rig.world().messages(), [shown]);
}

pub async fn refused_markup_is_accepted_as_plain_text(rig: &Rig<'_>) {
    let simpler = |card| Outgoing {
        plain: true,
        controls: None,
        ..card
    };
    refuse_then_accept(rig, Fault::RefuseMarkup, simpler).await;
}

pub async fn refused_controls_leave_the_text_postable(rig: &Rig<'_>) {
    let simpler = |card| Outgoing {
        controls: None,
        ..card
    };
    refuse_then_accept(rig, Fault::RefuseControls, simpler).await;
}

async fn refuse_then_accept(rig: &Rig<'_>, fault: Fault, simpler: fn(Outgoing) -> Outgoing) {
    rig.world().arrange(Rule::new(fault).on(Call::Post));
    let card = rig.card();
    let error = rig.failure(rig.adapter.post(&rig.shared.place(), &card).await);
    assert_eq!(error.kind, ErrorKind::Refused, "{error:?}");
    let (_, shown) = rig.post(&rig.shared, &simpler(card.clone())).await;
    assert_eq!(shown.text, card.text.unstyled());
    assert_eq!(rig.world().messages(), [shown]);
}

pub async fn a_post_that_broke_off_is_uncertain_and_found_in_history(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let place = chat.place();
        let numbered = Outgoing {
            controls: None,
            ..rig.card()
        };
        for card in [rig.card(), numbered] {
            let found = rig.adapter.find(&place, &card, a_minute_ago()).await;
            assert_eq!(found, Ok(None), "it has not been posted yet");

            let once = Rule::new(Fault::DropAfter).on(Call::Post).times(1);
            rig.world().arrange(once);
            let error = rig.failure(rig.adapter.post(&place, &card).await);
            assert_eq!(error.kind, ErrorKind::Uncertain, "{error:?}");
            let shown = rig.world().find(|m| m.text == card.text.unstyled());
            let shown = shown.expect("the platform kept it");
            let later = rig.outgoing(Text::plain("Something else"));
            let (later, _) = rig.post(chat, &later).await;

            let found = rig.adapter.find(&place, &card, a_minute_ago()).await;
            let found = found.expect("history can be read");
            assert_eq!(
                found.map(|posted| (posted.id, posted.place)),
                rig.has_read_history().then_some((shown.id, later.place))
            );
        }
    }
}

pub async fn editing_a_deleted_message_says_that_it_is_gone(rig: &Rig<'_>) {
    let (posted, _) = rig.post(&rig.shared, &rig.card()).await;
    rig.world().delete(&posted.id);
    let card = rig.card();
    let error = rig.failure(rig.adapter.edit(&posted.place, &posted.id, &card).await);
    assert_eq!(error.kind, ErrorKind::MessageGone, "{error:?}");
    assert_eq!(rig.world().messages(), []);
}

pub async fn a_disconnect_ends_listening_and_the_next_listen_works(rig: &Rig<'_>) {
    let listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    rig.stand_in.disconnect();
    let error = rig.ended(listening).await;
    let passing = matches!(error.kind, ErrorKind::NotSent | ErrorKind::Uncertain);
    assert!(passing, "{error:?}");

    let _listening = rig.listen().await;
    assert_eq!(rig.press(&shown, "1.").await.from.id, rig.ana.id);
}

pub async fn bad_credentials_end_listening(rig: &Rig<'_>) {
    rig.world().arrange(Rule::new(Fault::Unauthorised));
    let error = rig.ended(rig.start_listening()).await;
    assert_eq!(error.kind, ErrorKind::Unauthorised, "{error:?}");
    assert_eq!(rig.inlet.times_receiving(), 0);
}

pub async fn dropping_listen_closes_the_connection(rig: &Rig<'_>) {
    drop(rig.listen().await);
    let closed = || (!rig.stand_in.is_listening()).then_some(());
    eventually("the connection closes", closed).await;
}
