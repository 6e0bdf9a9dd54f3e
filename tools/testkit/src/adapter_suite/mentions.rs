//! Cases about who is notified, who is in a group, and links.

use std::time::Duration;

use askbridge_channel::Outgoing;
use askbridge_channel::examine::{Expected, Level, Subject};
use askbridge_core::{Style, Text};

use super::Rig;
use crate::{Call, Fault, Rule, Say};

/// A card that mentions Ana, Bo and any group, and names others. Returns whom it should notify.
fn card_with_mentions(rig: &Rig<'_>) -> (Outgoing, Vec<String>) {
    let [bo, cy] = [(2, "Bo"), (3, "Cy")].map(|(number, name)| rig.stand_in.user(number, name));
    let mut mentioned = vec![(rig.ana.id.clone(), "Ana"), (bo.id, "@channel")];
    let mut card = rig.card();
    if rig.stand_in.has_groups() {
        mentioned.push((rig.stand_in.group(1, &[&cy]), "On call"));
        let other = rig.stand_in.group(2, &[&cy]);
        let (_, id) = other.split_once(':').expect("a kind and an id");
        card.text
            .push(Style::Plain, format!(" <@&{id}> <!subteam^{id}>"));
    }
    card.text
        .push(Style::Plain, format!(" <@{}> @everyone ", cy.id));
    // No platform has this kind of group.
    card.text.push(Style::Mention("team:1".to_owned()), "@here");
    for (who, name) in &mentioned {
        card.text.push(Style::Plain, " ");
        card.text.push(Style::Mention(who.clone()), name);
    }
    (card, mentioned.into_iter().map(|(who, _)| who).collect())
}

pub async fn a_card_notifies_exactly_those_that_it_mentions(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let dee = rig.stand_in.user(4, "Dee");
    let quoted = rig.say(Say::new(&dee, &rig.shared, "Hello")).await;
    for chat in [&rig.shared, &rig.thread] {
        let (mut card, expected) = card_with_mentions(rig);
        card.reply_to = Some(quoted.id.clone());
        let (_, shown) = rig.post(chat, &card).await;
        assert_eq!(shown.notified, expected);
        assert_eq!(
            (shown.controls.len(), shown.silent),
            (rig.if_buttons(4).unwrap_or(0), false)
        );
    }
}

pub async fn a_silent_post_notifies_nobody(rig: &Rig<'_>) {
    for plain in [false, true] {
        let card = Outgoing {
            silent: true,
            plain,
            ..card_with_mentions(rig).0
        };
        let (posted, shown) = rig.post(&rig.shared, &card).await;
        for shown in [shown, rig.edit(&posted, &card).await] {
            assert_eq!(shown.notified, Vec::<String>::new());
            assert!(shown.text.contains("Ana"), "{:?}", shown.text);
            // The platforms that have quotes are the ones that have the flag.
            assert_eq!(shown.silent, rig.adapter.capabilities().quotes);
        }
    }
}

pub async fn a_link_is_written_out_and_clickable(rig: &Rig<'_>) {
    let address = "https://bridge.example/a-/sign-in?x=1&y=2#/_k_-*z*~@abc.";
    let text = Text::plain("Sign in:\n")
        .with(Style::Link, address)
        .with(Style::Plain, "\nIt works once.");
    for plain in [false, true] {
        let message = Outgoing {
            plain,
            ..rig.outgoing(text.clone())
        };
        let (_, shown) = rig.post(&rig.direct, &message).await;
        assert_eq!(shown.text, text.unstyled());
        assert!(!shown.previews);
        assert!(plain || shown.links == [address], "{:?}", shown.links);
    }

    let no_address = Text::default().with(Style::Link, "https://a.example|b> <!channel");
    let (_, shown) = rig
        .post(&rig.shared, &rig.outgoing(no_address.clone()))
        .await;
    assert_eq!(
        (shown.text, shown.notified),
        (no_address.unstyled(), Vec::new())
    );
}

pub async fn membership_is_looked_up_each_time(rig: &Rig<'_>) {
    let (adapter, ana) = (&rig.adapter, &rig.ana);
    if !rig.stand_in.has_groups() {
        rig.failure(adapter.is_member(&rig.shared.id, &ana.id, "group:1").await);
        return;
    }
    let bo = rig.stand_in.user(2, "Bo");
    rig.stand_in.group(2, &[ana, &bo]);
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let chat = rig.post(chat, &rig.card()).await.0.place.chat;
        for (inside, outside) in [(ana, &bo), (&bo, ana)] {
            let group = rig.stand_in.group(1, &[inside]);
            assert_eq!(adapter.is_member(&chat, &inside.id, &group).await, Ok(true));
            assert_eq!(
                adapter.is_member(&chat, &outside.id, &group).await,
                Ok(false)
            );
            assert_eq!(adapter.is_member(&chat, "12345", &group).await, Ok(false));
        }
    }
}

pub async fn a_failed_look_up_is_an_error(rig: &Rig<'_>) {
    if !rig.stand_in.has_groups() {
        return;
    }
    let group = rig.stand_in.group(1, &[&rig.ana]);
    let look_up = |group| rig.adapter.is_member(&rig.shared.id, &rig.ana.id, group);
    assert_eq!(look_up(&group).await, Ok(true));
    for fault in [
        Fault::RateLimit(Duration::from_secs(30)),
        Fault::Down,
        Fault::DropAfter,
        Fault::Blocked,
        Fault::Unauthorised,
    ] {
        rig.world().arrange(Rule::new(fault).on(Call::Lookup));
        rig.failure(look_up(&group).await);
        rig.world().heal();
    }
    rig.failure(look_up("team:1").await);
    let unknown = format!("{group}9");
    assert_ne!(look_up(&unknown).await, Ok(true));
}

pub async fn examining_tells_a_group_that_exists_from_one_that_does_not(rig: &Rig<'_>) {
    if !rig.stand_in.has_groups() {
        return;
    }
    let group = rig.stand_in.group(1, &[&rig.ana]);
    let unknown = format!("{group}9");
    let expected = Expected {
        groups: [group.clone(), unknown.clone()].into(),
        mentioned: [group.clone()].into(),
        ..Expected::default()
    };
    let findings = rig.adapter.examine(&expected).await.into_iter();
    let of_groups: Vec<_> = findings
        .filter(|found| matches!(found.subject, Subject::Group(_)))
        .map(|found| (found.subject, found.level))
        .collect();
    let wanted = [(group, Level::Ok), (unknown, Level::Broken)];
    assert_eq!(
        of_groups,
        wanted.map(|(id, level)| (Subject::Group(id), level))
    );
}
