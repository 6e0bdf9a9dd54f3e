//! What agents and people write is shown as they wrote it, within each platform's limits.

use askbridge_testkit::{Call, Fault, Rule, Shown};
use serde_json::json;

use crate::scene::{Scene, code, deploy, list, with};

on_each_platform!(
    payload_size_does_not_depend_on_input: buttons,
    questions_and_labels_are_plain,
    an_unclosed_code_fence_gives_a_valid_message,
    text_is_measured_after_escaping,
    long_labels_that_differ_in_their_last_word: buttons,
    mentions_and_links_are_shown_as_typed,
    deceptive_characters_are_made_visible,
    secrets_in_details_are_masked,
    refused_markup_is_sent_again_plain,
    refused_controls_are_sent_again_as_numbered_text: buttons,
    controls_refused_in_an_edit_give_way_to_numbered_text: buttons,
);

async fn payload_size_does_not_depend_on_input(s: &mut Scene) {
    let (_, short) = s.ask(deploy("ops")).await;
    let (id, label) = ("i".repeat(120), "ж".repeat(33));
    let question = json!({"id": id, "question": "Which?", "options": [label, "No"]});
    let (ask, long) = s.ask(json!({"questions": [question]})).await;
    let sizes = |card: &Shown| {
        card.controls
            .iter()
            .map(|c| c.payload.len())
            .collect::<Vec<_>>()
    };
    assert_eq!(sizes(&long), sizes(&short));
    let prefix = match s.name {
        "tg" => "tgq1:",
        "dc" => "ocq1:",
        _ => "slq1:",
    };
    assert!(
        long.controls
            .iter()
            .all(|c| c.payload.starts_with(prefix) && c.payload.len() <= 64)
    );
    s.tap(&s.ana, &long, "1. ").await;
    s.assert_selected(&ask, &[&label]).await;
    assert_eq!(s.answers(&ask).await[0]["id"], id);
}

async fn questions_and_labels_are_plain(s: &mut Scene) {
    let question = "Rename max_conn in cfg[0] when a<b && c>d?";
    let options = ["__init__.py", "*.log and *.tmp", "Vec<u8>"];
    let (ask, card) = s
        .ask(json!({"question": question, "options": options}))
        .await;
    assert!(card.text.contains(question), "{}", card.text);
    for (key, label) in (1..).zip(options) {
        let keyed = format!("{key}. {label}");
        assert!(card.text.contains(&keyed), "{}", card.text);
        assert_eq!(card.control(&keyed).map(|c| &c.label), Some(&keyed));
    }
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&ask, &[options[1]]).await;
    let closed = s.card(&ask, options[1]).await;
    assert!(closed.text.contains(question), "{}", closed.text);
}

async fn an_unclosed_code_fence_gives_a_valid_message(s: &mut Scene) {
    let details = "Run:\n```sh\nmake *all* <now>";
    let (_, card) = s.ask(with(deploy("ops"), "details", details)).await;
    assert!(card.text.contains("make *all* <now>") && card.text.contains("2. Production"));
    assert!(!card.text.contains("```"), "{}", card.text);
    assert_eq!(s.calls(Call::Post), 1);
}

async fn text_is_measured_after_escaping(s: &mut Scene) {
    let family = "👩‍👩‍👧";
    for (question, unit, times) in [
        ("&".repeat(700), "&", 700),
        (format!("a{}", "界".repeat(1999)), "界", 1999),
    ] {
        let options = ["😀".repeat(50), family.repeat(40)];
        let (ask, card) = s
            .ask(json!({"question": question, "options": options}))
            .await;
        let mut texts: Vec<String> = s.world().messages().into_iter().map(|m| m.text).collect();
        texts.retain(|text| text.starts_with(&format!("#{} ", code(&ask))));
        let all = texts.concat();
        assert!(
            all.matches(unit).count() >= times && !all.contains("&a"),
            "{all}"
        );
        assert!(
            all.contains(&options[0]) && all.matches(family).count() == 40,
            "{all}"
        );
        let button = card
            .control("2. ")
            .expect("a button")
            .label
            .replace(family, "");
        assert!(["2. ", "2. …"].contains(&button.as_str()), "{button}");
        s.tap(&s.ana, &card, "1. ").await;
        s.assert_selected(&ask, &[&options[0]]).await;
    }
}

async fn long_labels_that_differ_in_their_last_word(s: &mut Scene) {
    let labels = ["staging", "production"].map(|end| "restart the workers of ".repeat(8) + end);
    let (ask, card) = s
        .ask(json!({"question": "Which?", "options": labels}))
        .await;
    for (key, label) in (1..).zip(&labels) {
        assert!(card.text.contains(&format!("{key}. {label}")));
        assert!(
            card.control(&format!("{key}. restart"))
                .expect("a button")
                .label
                .ends_with('…')
        );
    }
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&ask, &[&labels[1]]).await;
}

async fn mentions_and_links_are_shown_as_typed(s: &mut Scene) {
    let text = format!(
        "@everyone <!channel> <@U01> <@{}> <https://a.example|b.example>",
        s.bo.id
    );
    let (ask, card) = s.ask(with(deploy("ops"), "question", text.as_str())).await;
    let answer = format!("tell {text}");
    s.type_into(&s.ana, &card, "Other…", &answer).await;
    s.assert_text(&ask, &answer).await;
    s.tap(&s.bo, &card, "1. ").await;
    let late = s.told(&s.bo, "already answered").await;
    for shown in [card, s.card(&ask, &answer).await, late] {
        assert!(shown.text.contains(&text), "{}", shown.text);
        assert!(shown.notified.is_empty() && !shown.previews, "{shown:?}");
    }
}

async fn deceptive_characters_are_made_visible(s: &mut Scene) {
    let labels = [
        "safe\u{202E}txt.exe",
        "pro\u{200B}d",
        "שלום עולם",
        "می\u{200C}خواهم",
    ];
    let shown = ["safe⟨U+202E⟩txt.exe", "pro⟨U+200B⟩d", labels[2], labels[3]];
    let (ask, card) = s
        .ask(json!({"question": "Which?", "options": labels}))
        .await;
    for (key, label) in (1..).zip(shown) {
        let keyed = format!("{key}. {label}");
        assert!(
            card.text.contains(&keyed) && card.control(&keyed).is_some(),
            "{keyed}: {card:?}"
        );
    }
    s.tap(&s.ana, &card, "1. ").await;
    s.assert_selected(&ask, &[labels[0]]).await;
    s.card(&ask, shown[0]).await;
}

async fn secrets_in_details_are_masked(s: &mut Scene) {
    let token = "z9".repeat(18);
    let details = format!("Use postgres://app:dummy-pass@db.example/x and ghp_{token} today");
    let (ask, card) = s.ask(with(deploy("ops"), "details", details)).await;
    let masked = "Use postgres://app:••••••••@db.example/x and ghp_•••••••• today";
    assert!(card.text.contains(masked), "{}", card.text);
    assert!(
        list(&ask["warnings"])
            .iter()
            .any(|w| w.to_string().contains("details")),
        "{ask}"
    );
    s.bridge.kill().await;
    let mut kept = format!("{ask}{}", s.world().recording());
    let mut folders = vec![s.bridge.home().join("data")];
    while let Some(folder) = folders.pop() {
        for path in folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                folders.push(path)
            } else {
                kept += &String::from_utf8_lossy(&std::fs::read(path).unwrap())
            }
        }
    }
    assert!(!kept.contains("dummy-pass") && !kept.contains(&token));
}

async fn refused_markup_is_sent_again_plain(s: &mut Scene) {
    s.world().arrange(Rule::new(Fault::RefuseMarkup));
    let (ask, card) = s
        .ask(with(deploy("ops"), "details", "**Mind** the `cache`"))
        .await;
    assert!(card.text.contains("Mind the cache"), "{}", card.text);
    assert_eq!(s.calls(Call::Post), 2);
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&ask, &["Production"]).await;
}

async fn refused_controls_are_sent_again_as_numbered_text(s: &mut Scene) {
    s.world().arrange(Rule::new(Fault::RefuseControls));
    let (ask, card) = s.ask(deploy("ops")).await;
    assert!(
        card.controls.is_empty() && card.text.contains("Reply with a number"),
        "{card:?}"
    );
    s.say(&s.ana, &s.shared, "2");
    s.assert_selected(&ask, &["Production"]).await;
}

async fn controls_refused_in_an_edit_give_way_to_numbered_text(s: &mut Scene) {
    let (ask, card) = s.ask(crate::scene::checks("ops")).await;
    s.world().arrange(Rule::new(Fault::RefuseControls));
    s.tap(&s.ana, &card, "1. ").await;
    s.card(&ask, "Reply with one or more numbers").await;
    assert_eq!(s.card(&ask, "Moved on").await.controls, []);
    s.say(&s.ana, &s.shared, "2,3");
    s.assert_selected(&ask, &["Unit", "Fuzz"]).await;
}
