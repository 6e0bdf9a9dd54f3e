//! Cases about what people see.

use std::time::Duration;

use askbridge_channel::{Outgoing, fit};
use askbridge_core::{Style, Text, Timestamp};

use super::Rig;
use super::rig::{a_minute_ago, now};
use crate::strategies::{self, AWKWARD};
use crate::{Chat, Shown};

/// Lines that some platform would format, unfurl, or take for a mention or a command.
const LINES: &[&str] = &[
    "Rename max_conn in cfg[0] when a<b && c>d?",
    "__init__.py, *.log and *.tmp, Vec<u8>, ~~old~~ and ||this||",
    "@everyone @here @someone <!channel> <@U01> <@1> <@&1> /start",
    "<https://a.example|b.example> [x](https://a.example/x_y_z) https://a.example/x_y_z",
    "&amp; &lt;b&gt; <b>x</b> \\n \\* :smile: <t:1:R>",
    "שלום می\u{200c}خواهم 界 👩‍👩‍👧 e\u{301}",
];

pub async fn a_card_is_posted_edited_and_closed_in_a_shared_chat(rig: &Rig<'_>) {
    post_edit_and_close(rig, &rig.shared).await;
}

pub async fn a_card_is_posted_edited_and_closed_in_a_thread(rig: &Rig<'_>) {
    post_edit_and_close(rig, &rig.thread).await;
}

pub async fn a_card_is_posted_edited_and_closed_in_a_direct_chat(rig: &Rig<'_>) {
    post_edit_and_close(rig, &rig.direct).await;
}

async fn post_edit_and_close(rig: &Rig<'_>, chat: &Chat) {
    let mut card = rig.card();
    let (posted, shown) = rig.post(chat, &card).await;
    assert_eq!(&shown.chat, chat);
    assert_eq!(shown.text, card.text.unstyled());
    assert_eq!(
        labels(&shown),
        rig.if_buttons(vec!["1. Staging", "2. Production", "Dismiss", "Other…"])
            .unwrap_or_default()
    );
    assert_eq!(shown.private_to, chat.direct.then(|| rig.ana.id.clone()));
    assert!((a_minute_ago()..now() + Duration::from_secs(60)).contains(&posted.stamp.at));

    card.text.push(Style::Plain, "\nAnd then?");
    card.controls = rig.if_buttons(strategies::controls(&["Stop".to_owned()], false, 1));
    for _ in ["a change", "no change"] {
        let shown = rig.edit(&posted, &card).await;
        assert_eq!(shown.text, card.text.unstyled());
        assert_eq!(
            labels(&shown),
            rig.if_buttons(vec!["1. Stop", "Dismiss"])
                .unwrap_or_default()
        );
    }

    card.text = Text::plain("Answered by Ana");
    card.controls = None;
    let shown = rig.edit(&posted, &card).await;
    assert_eq!(shown.text, "Answered by Ana");
    assert_eq!(shown.controls, []);
    assert_eq!(&shown.chat, chat);
    assert_eq!(rig.world().messages().len(), 1);
}

fn labels(shown: &Shown) -> Vec<&str> {
    let labels = shown.controls.iter().map(|control| control.label.as_str());
    labels.collect()
}

pub async fn awkward_text_is_shown_exactly_and_notifies_nobody(rig: &Rig<'_>) {
    let framed = |style: Style, edge: &str, content: &str| {
        Text::plain(format!("start{edge}"))
            .with(style, content)
            .with(Style::Plain, format!("{edge}end"))
    };
    let pieces = AWKWARD
        .iter()
        .map(|piece| framed(Style::Plain, "\n", piece));
    let lines = LINES.iter().flat_map(|line| {
        [Style::Plain, Style::Bold, Style::Code]
            .map(|style| framed(style, " ", line))
            .into_iter()
            .chain([framed(Style::Pre, "\n", line)])
    });
    let (edited, _) = rig.post(&rig.shared, &rig.card()).await;
    for text in pieces.chain(lines) {
        for plain in [false, true] {
            let message = Outgoing {
                plain,
                ..rig.outgoing(text.clone())
            };
            let (_, posted) = rig.post(&rig.shared, &message).await;
            for shown in [posted, rig.edit(&edited, &message).await] {
                assert_eq!(shown.text, text.unstyled(), "{message:?}");
                assert_eq!(shown.notified, Vec::<String>::new(), "{message:?}");
                assert!(!shown.previews, "{message:?}");
            }
        }
    }
}

pub async fn a_mention_notifies_and_a_time_is_readable(rig: &Rig<'_>) {
    let deadline = Timestamp::from_seconds(1_800_000_000);
    let mut text = Text::plain("For ")
        .with(Style::Mention(rig.ana.id.clone()), &rig.ana.name)
        .with(Style::Plain, ", not @everyone, until ");
    text.append(&strategies::time(deadline));
    let (_, shown) = rig.post(&rig.shared, &rig.outgoing(text)).await;
    assert_eq!(shown.notified, [rig.ana.id.as_str()]);
    let end = format!(", not @everyone, until {}", deadline.readable());
    assert!(shown.text.ends_with(&end), "{:?}", shown.text);
}

pub async fn whatever_fits_is_accepted(rig: &Rig<'_>) {
    let fits = rig.adapter.capabilities().fits;
    for piece in AWKWARD {
        let short: String = piece.chars().cycle().take(400).collect();
        assert!(fits(&Text::plain(short)), "400 characters of {piece:?}");
    }
    for piece in ["a", "&", "*", "界", "😀", "@someone "] {
        let long = Text::plain(piece.repeat(50_000));
        assert!(!fits(&long), "50,000 of {piece:?}");
        let text = fit::shorten_text(&long, fits);
        let labels = vec![piece.repeat(200).chars().take(200).collect(); 25];
        for plain in [false, true] {
            let message = Outgoing {
                plain,
                controls: rig.if_buttons(strategies::controls(&labels, true, 6)),
                ..rig.outgoing(text.clone())
            };
            let (_, shown) = rig.post(&rig.shared, &message).await;
            assert_eq!(shown.text, text.unstyled());
            assert_eq!(shown.controls.len(), rig.if_buttons(31).unwrap_or(0));
        }
    }
}

pub async fn a_private_post_is_seen_by_one_user(rig: &Rig<'_>) {
    for (number, chat) in [&rig.shared, &rig.thread, &rig.direct].iter().enumerate() {
        let text = format!("Hint {number}: you may not answer <this> & that.");
        let hint = Outgoing {
            private_to: Some(rig.ana.id.clone()),
            ..rig.outgoing(Text::plain(&text))
        };
        let posted = rig.adapter.post(&chat.place(), &hint).await;
        posted.expect("the hint is accepted");
        let shown = rig.world().find(|shown| shown.text == text);
        let shown = shown.expect("the hint is shown");
        assert_eq!(shown.private_to.as_ref(), Some(&rig.ana.id));
    }
    assert_eq!(rig.world().messages().len(), 3);
}

pub async fn a_post_can_quote_even_a_deleted_message(rig: &Rig<'_>) {
    let (card, _) = rig.post(&rig.shared, &rig.card()).await;
    let reminder = || Outgoing {
        reply_to: Some(card.id.clone()),
        ..rig.outgoing(Text::plain("Still open"))
    };
    let (_, shown) = rig.post(&rig.shared, &reminder()).await;
    if rig.adapter.capabilities().quotes {
        assert_eq!(shown.reply_to.as_ref(), Some(&card.id));
    }
    rig.world().delete(&card.id);
    let (_, shown) = rig.post(&rig.shared, &reminder()).await;
    assert_eq!(shown.text, "Still open");
}
