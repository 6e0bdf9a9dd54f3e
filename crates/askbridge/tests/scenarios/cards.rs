//! What a card shows, and how it closes.

use askbridge_testkit::{ANA_TOKEN, Api};
use serde_json::{Value, json};

use crate::scene::{Scene, checks, code, deploy, list, with};

on_each_platform!(
    a_single_choice_in_every_kind_of_chat: buttons,
    descriptions_details_and_previews_are_shown,
    labels_that_start_with_a_digit_get_letter_keys: buttons,
    other_takes_text_as_it_is: buttons,
    a_question_without_options_takes_text,
    dismiss_closes_the_card: buttons,
    superseding_cancelling_and_answering_elsewhere_close_cards: buttons,
    a_deleted_card_comes_back_or_is_left: buttons,
    the_largest_ask_with_buttons: buttons,
    the_largest_ask_as_numbered_text,
);

async fn a_single_choice_in_every_kind_of_chat(s: &mut Scene) {
    for (binding, chat) in [
        ("ops", &s.shared),
        ("direct", &s.direct),
        ("thread", &s.thread),
    ] {
        let (ask, card) = s
            .ask(with(deploy(binding), "source", "shop-api, main"))
            .await;
        assert_eq!(card.chat, *chat);
        for text in ["deployer", "shop-api, main", "Deploy where?", "Answer by"] {
            assert!(card.text.contains(text), "{}", card.text);
        }
        let labels: Vec<&str> = card.controls.iter().map(|c| c.label.as_str()).collect();
        assert_eq!(
            labels,
            ["1. Staging", "2. Production", "Other…", "Note…", "More…"]
        );
        s.tap(&s.ana, &card, "2. ").await;
        s.assert_selected(&ask, &["Production"]).await;
        let closed = s.world().message(&card.id).expect("the card").text;
        assert!(
            closed.contains("Deploy where?") && !closed.contains("Staging"),
            "{closed}"
        );
    }
}

async fn descriptions_details_and_previews_are_shown(s: &mut Scene) {
    let (_, card) = s
        .ask(json!({
            "details": "It **drops** the `users` table.",
            "questions": [{"question": "Migrate?", "header": "Schema", "allow_other": false, "options": [
                {"label": "Yes", "description": "No *way* back", "preview": "```sql\nDROP TABLE users;\n```"},
                {"label": "No", "recommended": true},
            ]}],
        }))
        .await;
    for text in [
        "It drops the users table.",
        "Schema",
        "No *way* back",
        "DROP TABLE users;",
        "2. No (recommended)",
    ] {
        assert!(card.text.contains(text), "{text}: {}", card.text);
    }
    assert_eq!(card.control("Other…"), None);
}

async fn labels_that_start_with_a_digit_get_letter_keys(s: &mut Scene) {
    let (ask, card) = s
        .ask(with(deploy("ops"), "options", ["2 replicas", "1 replica"]))
        .await;
    assert!(card.control("A. 2 replicas").is_some());
    s.reply(&s.ana, &card, "b");
    s.assert_selected(&ask, &["1 replica"]).await;
}

async fn other_takes_text_as_it_is(s: &mut Scene) {
    for text in ["2", "dismiss", "first line\nsecond & <third>"] {
        let (ask, card) = s.ask(deploy("ops")).await;
        s.type_into(&s.ana, &card, "Other…", text).await;
        s.assert_text(&ask, text).await;
        let via = if s.is_telegram() { "text" } else { "form" };
        assert_eq!(s.agent.reload(&ask).await["answered_by"][0]["via"], via);
    }
}

async fn a_question_without_options_takes_text(s: &mut Scene) {
    let (ask, card) = s.ask(json!({"question": "Name the release"})).await;
    assert_eq!(card.control("Note…"), None);
    let longest = "é".repeat(3000);
    s.type_into(&s.ana, &card, "Other…", &longest).await;
    s.assert_text(&ask, &longest).await;
}

async fn dismiss_closes_the_card(s: &mut Scene) {
    let (pressed, card) = s.ask(deploy("ops")).await;
    s.type_into(&s.bo, &card, "Dismiss", "not today").await;
    let (typed, card) = s.ask(deploy("ops_text")).await;
    s.reply(&s.bo, &card, "dismiss");
    for ask in [pressed, typed] {
        assert_eq!(
            s.closed(&ask, "dismissed", "Dismissed by Bo").await["answers"],
            json!([])
        );
    }
}

async fn superseding_cancelling_and_answering_elsewhere_close_cards(s: &mut Scene) {
    let request = with(with(deploy("ops"), "context", "run-42"), "supersede", true);
    let (first, card) = s.ask(request.clone()).await;
    let (second, _) = s.ask(request).await;
    s.closed(&first, "superseded", "Superseded").await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(&s.ana, "Superseded").await;
    s.cancel(&second).await;
    s.closed(&second, "cancelled", "Cancelled").await;

    let (third, card) = s.ask(checks("ops")).await;
    s.tap(&s.bo, &card, "1. ").await;
    s.card(&third, "Bo is answering").await;
    let answer = json!({"answers": [{"id": "q1", "selected": ["Fuzz"]}]});
    s.bridge
        .api(ANA_TOKEN)
        .post(&Api::path(&third, "/answer"), &answer)
        .await;
    s.assert_selected(&third, &["Fuzz"]).await;
}

async fn a_deleted_card_comes_back_or_is_left(s: &mut Scene) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.world().delete(&card.id);
    s.tap(&s.ana, &card, "2. ").await;
    s.tap(&s.ana, &s.card(&ask, "So far: Unit").await, "Done")
        .await;
    s.assert_selected(&ask, &["Unit"]).await;

    let (ask, card) = s.ask(deploy("ops")).await;
    s.world().delete(&card.id);
    s.say(&s.ana, &s.shared, &format!("{} 2", code(&ask)));
    assert_eq!(s.agent.settled(&ask).await["status"], "answered");
    s.ask(deploy("ops")).await;
    assert_eq!(s.count(&format!("#{}", code(&ask))), 0);
}

async fn the_largest_ask_with_buttons(s: &mut Scene) {
    let (request, texts) = largest("ops");
    let (ask, _) = s.ask(request).await;
    assert_shown_whole(s, &texts);
    for question in 1..=5 {
        let card = s.card(&ask, &format!("question {question} of 5")).await;
        s.tap(&s.ana, &card, "25. ").await;
    }
    assert_last_options_chosen(s, &ask).await;
}

async fn the_largest_ask_as_numbered_text(s: &mut Scene) {
    let (request, texts) = largest("ops_text");
    let (ask, _) = s.ask(request).await;
    // Quoting any part counts as quoting the card.
    s.reply(&s.ana, &s.card(&ask, "part 1 of").await, "25");
    for question in 2..=5 {
        s.reply(
            &s.ana,
            &s.card(&ask, &format!("question {question} of 5")).await,
            "25",
        );
    }
    assert_last_options_chosen(s, &ask).await;
    assert_shown_whole(s, &texts);
}

/// A request at every limit, and each text in it.
fn largest(binding: &str) -> (Value, Vec<String>) {
    let mut texts = Vec::new();
    let mut text = |length: usize| {
        let words = (0..).flat_map(|word| {
            format!("t{}w{word}é ", texts.len())
                .chars()
                .collect::<Vec<_>>()
        });
        let text: String = words.take(length - 1).chain(['z']).collect();
        texts.push(text.clone());
        text
    };
    let questions = [(); 5].map(|()| {
        let options = [(); 25]
            .map(|()| json!({"label": text(200), "description": text(500), "preview": text(320)}));
        json!({"header": text(200), "question": text(2000), "options": options})
    });
    let request = json!({"binding": binding, "questions": questions, "details": text(20_000), "source": text(200)});
    (request, texts)
}

fn assert_shown_whole(s: &Scene, texts: &[String]) {
    let bodies = s.world().messages().into_iter().map(|m| m.text);
    let bodies: String = bodies
        .filter_map(|text| Some(text.split_once('\n')?.1.to_owned()))
        .collect();
    // A closed card has shrunk, so what it showed is looked for in what was posted.
    let (shown, posted) = (
        bodies.replace([' ', '\n'], ""),
        s.world().recording().to_string(),
    );
    for text in texts {
        assert!(
            shown.contains(&text.replace(' ', "")) || posted.contains(text),
            "{text}"
        );
    }
}

async fn assert_last_options_chosen(s: &Scene, ask: &Value) {
    let answers = s.answers(ask).await;
    assert_eq!(list(&answers).len(), 5);
    for (answer, question) in list(&answers).iter().zip(list(&ask["questions"])) {
        assert_eq!(
            answer["selected"],
            json!([question["options"][24]["label"]])
        );
    }
}
