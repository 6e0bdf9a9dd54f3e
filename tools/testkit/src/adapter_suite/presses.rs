//! Cases about controls and forms.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use askbridge_channel::{Feedback, NotRecorded, Outgoing};
use askbridge_core::{Form, Style, Text};

use super::Rig;
use crate::{Call, Say, eventually, strategies};

pub async fn every_control_of_a_full_single_choice_card_works(rig: &Rig<'_>) {
    press_every_control(rig, false).await;
}

pub async fn every_control_of_a_full_multi_select_card_works(rig: &Rig<'_>) {
    press_every_control(rig, true).await;
}

async fn press_every_control(rig: &Rig<'_>, multi_select: bool) {
    let _listening = rig.listen().await;
    let labels: Vec<String> = (1..=25).map(|n| format!("Region {n}")).collect();
    let controls = strategies::controls(&labels, multi_select, strategies::MOST_ACTIONS);
    let card = Outgoing {
        controls: Some(controls.clone()),
        ..rig.card()
    };
    let (_, shown) = rig.post(&rig.shared, &card).await;
    assert_eq!(shown.controls.len(), 45);

    let ticked: BTreeSet<usize> = (0..25).filter(|n| controls.options[*n].ticked).collect();
    for (index, option) in controls.options.iter().enumerate() {
        let mut press = rig.press(&shown, &option.label).await;
        press.picked.sort_unstable();
        let control = shown.control(&option.label);
        let expected = if control.is_some_and(|control| control.value.is_some()) {
            let toggled = &ticked ^ &BTreeSet::from([index]);
            (&controls.menu, Vec::from_iter(toggled))
        } else {
            (&option.payload, Vec::new())
        };
        assert_eq!((&press.payload, press.picked), expected);
    }
    for action in &controls.actions {
        let press = rig.press(&shown, &action.label).await;
        assert_eq!((&press.payload, press.picked), (&action.payload, vec![]));
    }
    let ids: BTreeSet<String> = rig.inlet.presses().into_iter().map(|p| p.id).collect();
    assert_eq!(ids.len(), 45, "each press has an id of its own");
    assert_eq!(rig.world().messages(), [shown], "`Quiet` shows nothing");
}

pub async fn a_press_names_its_sender_chat_and_message(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let (posted, shown) = rig.post(chat, &rig.card()).await;
        let press = rig.press(&shown, "1.").await;
        assert_eq!(press.from.id, rig.ana.id);
        assert!(press.from.name.is_some());
        assert_eq!(press.chat, posted.place.chat);
        assert_eq!(press.direct, chat.direct);
        assert_eq!(press.message, Some((posted.id, posted.stamp)));
    }
}

pub async fn a_press_is_not_acknowledged_before_it_is_recorded(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    rig.inlet.hold();
    let mut pressing = pin!(rig.try_press(&shown, "1."));
    let held = async {
        let offered = || (rig.inlet.offered() == 1).then_some(());
        eventually("the press reaches the inlet", offered).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    };
    tokio::select! {
        _ = &mut pressing => panic!("the press ended while the inlet held it"),
        () = held => assert_eq!(rig.calls(Call::Feedback), 0),
    }
    rig.inlet.release();
    assert!(pressing.await, "it is acknowledged once recorded");
    assert_eq!(rig.inlet.presses().len(), 1);
}

pub async fn a_press_that_was_not_recorded_comes_again_or_the_presser_is_told(rig: &Rig<'_>) {
    let mut listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    rig.inlet.fail(1);
    let outcome = eventually("the press comes again or the presser is told", || {
        if listening.is_finished() {
            listening = rig.start_listening();
        }
        let told = rig.world().find(|m| m.text == NotRecorded.to_string());
        let told = told.map(|shown| shown.private_to);
        told.or(rig.inlet.presses().pop().map(|press| Some(press.from.id)))
    });
    let (_, whom) = tokio::join!(rig.try_press(&shown, "1."), outcome);
    assert_eq!(whom.as_ref(), Some(&rig.ana.id));
}

pub async fn only_the_presser_is_told(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let short = "Bo answered: <!channel> @everyone *a_b* & <c>";
    let long = "😀 and more ".repeat(1000);
    for (text, start) in [(short, short), (long.as_str(), "😀 and more 😀")] {
        rig.inlet.queue_feedback(Feedback::Tell(text.to_owned()));
        rig.press(&card, "1.").await;
        let told = || rig.world().find(|shown| shown.text.starts_with(start));
        let told = eventually("the presser is told", told).await;
        assert_eq!(told.private_to.as_ref(), Some(&rig.ana.id));
        assert!(told.text == short || told.text.ends_with('…'), "{told:?}");
        assert!(told.notified.iter().all(|user| *user == rig.ana.id));
    }
    assert_eq!(rig.world().message(&card.id), Some(card));
}

pub async fn free_text_comes_through_a_form_or_a_prompt(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    if rig.adapter.capabilities().forms {
        through_a_form(rig).await;
    } else {
        through_a_prompt(rig).await;
    }
}

const FREE_TEXT: &str = "canary <first> & *then*\nthe rest";

async fn through_a_form(rig: &Rig<'_>) {
    let card = rig.card();
    let payload = &card.controls.as_ref().expect("controls").actions[1].payload;
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let (posted, shown) = rig.post(chat, &rig.card()).await;
        rig.inlet.queue_feedback(Feedback::Open(Form {
            payload: payload.clone(),
            title: "Your answer ".repeat(20),
            label: "界".repeat(200),
            question: "&".repeat(2000),
            initial: Some("canary".to_owned()),
            max_length: 3000,
        }));
        rig.press(&shown, "Other").await;
        let form = eventually("a form opens", || rig.world().take_form(&rig.ana.id)).await;
        assert!(form.title.starts_with("Your answer"), "{form:?}");
        assert_eq!(form.initial.as_deref(), Some("canary"));

        assert!(rig.stand_in.submit(&rig.ana, &form, FREE_TEXT).await);
        let submission = rig.inlet.submissions().pop().expect("it is recorded");
        assert_eq!(submission.from.id, rig.ana.id);
        assert_eq!(submission.chat, posted.place.chat);
        assert_eq!(submission.direct, chat.direct);
        assert_eq!(&submission.payload, payload);
        assert_eq!(submission.text, FREE_TEXT);
    }
    assert_eq!(rig.inlet.submissions().len(), 3);
}

pub async fn a_form_starts_with_the_whole_text_or_with_none(rig: &Rig<'_>) {
    if !rig.adapter.capabilities().forms {
        return;
    }
    let _listening = rig.listen().await;
    let card = rig.card();
    let (_, shown) = rig.post(&rig.shared, &card).await;
    for (text, is_held) in [("<界&\n".repeat(750), true), ("😀".repeat(3000), false)] {
        rig.inlet.queue_feedback(Feedback::Open(Form {
            payload: card.controls.as_ref().expect("controls").menu.clone(),
            title: "Edit".to_owned(),
            label: "Text".to_owned(),
            question: "Send this?".to_owned(),
            initial: Some(text.clone()),
            max_length: 3000,
        }));
        rig.press(&shown, "Other").await;
        let form = eventually("a form opens", || rig.world().take_form(&rig.ana.id)).await;
        assert_eq!(form.initial, is_held.then_some(text));
    }
}

async fn through_a_prompt(rig: &Rig<'_>) {
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let text = Text::default()
            .with(Style::Mention(rig.ana.id.clone()), &rig.ana.name)
            .with(Style::Plain, ", reply with your answer.");
        let prompt = Outgoing {
            prompt: true,
            ..rig.outgoing(text)
        };
        let (posted, shown) = rig.post(chat, &prompt).await;
        assert!(shown.prompt);
        assert_eq!(&shown.chat, chat);
        assert_eq!(shown.notified, [rig.ana.id.as_str()]);

        let reply = Say::new(&rig.ana, chat, FREE_TEXT).quoting(&shown);
        let reply = rig.say(reply).await;
        assert_eq!(reply.text, FREE_TEXT);
        assert_eq!(reply.quote.map(|quote| quote.id), Some(posted.id));
    }
}

pub async fn a_repeated_press_has_the_same_id(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    let first = rig.press(&shown, "1.").await;
    rig.stand_in.repeat_last();
    let repeat = eventually("the repeat", || rig.inlet.presses().get(1).cloned()).await;
    assert_eq!(
        (&repeat.id, &repeat.payload, repeat.when.stamp),
        (&first.id, &first.payload, first.when.stamp)
    );
    assert_ne!(rig.press(&shown, "1.").await.id, first.id);
}

pub async fn a_press_counts_after_unknown_updates(rig: &Rig<'_>) {
    let listening = rig.listen().await;
    let card = rig.card();
    let (_, shown) = rig.post(&rig.shared, &card).await;
    rig.stand_in.send_unknown();
    let press = rig.press(&shown, "2.").await;
    let controls = card.controls.expect("controls");
    assert_eq!(press.payload, controls.options[1].payload);
    assert!(!listening.is_finished());
}
