//! What a person meant as an answer counts, what they did not does not, and they learn which.

use askbridge_testkit::{Api, Say, SayKind};
use serde_json::json;

use crate::scene::{Scene, code, deploy, three_questions, with};

on_each_platform!(
    a_question_back_a_command_and_talk_leave_the_ask_open,
    lines_that_start_with_codes_answer_one_ask_each,
    a_label_counts_as_a_keyboard_rewrites_it,
    a_path_is_text_and_no_command,
    a_code_works_in_the_direct_chat_that_listed_it,
    several_questions_are_sent_to_the_direct_chat_that_names_them,
    a_code_works_away_from_its_card_only_for_named_responders,
    an_edit_gets_a_hint,
    a_thread_gives_a_hint_or_takes_a_dismissal_with_its_reason,
    an_outvoted_note_is_kept_and_shown,
    the_card_never_shows_a_note_that_the_agent_would_not_get: buttons,
    a_responder_who_was_not_asked_is_told_who_was,
    a_plain_yes_or_no_decides_a_permission,
    hints_are_in_the_bindings_language,
);

async fn a_question_back_a_command_and_talk_leave_the_ask_open(s: &mut Scene) {
    let (ask, _) = s.ask(deploy("direct")).await;
    s.say(&s.ana, &s.direct, "why?");
    let expected = format!(
        "Saved as a comment, but deployer may not see it. #{} stays open. \
         If it was your answer, start it with “answer:”.",
        code(&ask)
    );
    assert_eq!(s.shown("Saved as").await.text, expected);
    s.say(&s.ana, &s.direct, "status");
    s.shown("Waiting on you:").await;
    s.say(&s.ana, &s.direct, "@Cy can you take this one");
    s.shown("nobody else reads it here").await;
    s.assert_open(&ask).await;
    s.say(&s.ana, &s.direct, "answer: why not both?");
    s.assert_text(&ask, "why not both?").await;

    let (ask, card) = s.ask(deploy("ops")).await;
    let before = s.count("");
    s.reply(&s.ana, &card, "@Cy can you take this one");
    s.assert_ignored(&ask, &s.shared, before).await;
    s.reply(&s.ana, &card, "why?");
    let hint = s.shown(&format!("#{} stays open", code(&ask))).await;
    assert_eq!(hint.private_to.is_some(), s.name == "work");
    s.assert_open(&ask).await;
}

async fn lines_that_start_with_codes_answer_one_ask_each(s: &mut Scene) {
    let mut asks = Vec::new();
    for _ in 0..3 {
        asks.push(s.ask(deploy("ops")).await.0);
    }
    let lines: Vec<String> = asks.iter().map(|ask| format!("{} 1", code(ask))).collect();
    s.say(&s.ana, &s.shared, &format!("{}\nthanks", lines.join("\n")));
    s.shown("send only one line for each open ask").await;
    s.assert_open(&asks[0]).await;
    s.say(&s.ana, &s.shared, &lines.join("\n"));
    for ask in &asks {
        s.assert_selected(ask, &["Staging"]).await;
    }
}

async fn a_label_counts_as_a_keyboard_rewrites_it(s: &mut Scene) {
    let label = "Push with \"--force\"";
    let (ask, _) = s
        .ask(with(deploy("direct"), "options", json!(["Wait", label])))
        .await;
    s.say(&s.ana, &s.direct, "Push with “—force”. ");
    s.assert_selected(&ask, &[label]).await;
}

async fn a_path_is_text_and_no_command(s: &mut Scene) {
    let folder = json!({"question": "Which folder?", "binding": "direct"});
    let (ask, _) = s.ask(folder.clone()).await;
    s.say(&s.ana, &s.direct, "/tmp");
    s.assert_text(&ask, "/tmp").await;
    let (ask, card) = s.ask(folder).await;
    s.type_into(&s.ana, &card, "Other…", "/tmp").await;
    s.assert_text(&ask, "/tmp").await;
}

async fn a_code_works_in_the_direct_chat_that_listed_it(s: &mut Scene) {
    let (in_chat, _) = s.ask(deploy("ops")).await;
    let in_inbox = s.agent.ask(deploy("desk")).await;
    s.say(&s.ana, &s.direct, "pending");
    assert!(
        s.shown("Waiting on you:")
            .await
            .text
            .contains("↳ 1. Staging · 2. Production")
    );
    for ask in [&in_chat, &in_inbox] {
        s.say(&s.ana, &s.direct, &format!("{} 1", code(ask)));
        s.shown(&format!("Your answer to #{} is in: Staging", code(ask)))
            .await;
    }
    s.assert_selected(&in_chat, &["Staging"]).await;
    assert_eq!(
        s.agent.reload(&in_inbox).await["answered_by"][0]["person"],
        "ana"
    );
}

async fn several_questions_are_sent_to_the_direct_chat_that_names_them(s: &mut Scene) {
    let (ask, _) = s.ask(three_questions("ops")).await;
    s.say(&s.ana, &s.direct, &format!("{} 1", code(&ask)));
    s.shown("Nothing was answered yet").await;
    s.shown_times("question 1 of 3", 2).await;
    for question in 1..=3 {
        let card = s.card(&ask, &format!("question {question} of 3")).await;
        assert_eq!(card.chat, s.direct);
        s.tap(&s.ana, &card, "2. ").await;
    }
    assert_eq!(s.answers(&ask).await[2]["selected"], json!(["Sales"]));
}

async fn a_code_works_away_from_its_card_only_for_named_responders(s: &mut Scene) {
    for (round, table) in [(1, "responders = [\"anyone\"]"), (2, "claim = \"off\"")] {
        s.bind(table).await;
        let (here, _) = s.ask(deploy("direct")).await;
        let (ask, _) = s.ask(deploy("extra")).await;
        s.say(&s.ana, &s.direct, &format!("{} 1", code(&ask)));
        s.shown_times("No ask with that code can be answered in this chat", round)
            .await;
        s.assert_open(&ask).await;
        s.assert_open(&here).await;
    }
}

async fn an_edit_gets_a_hint(s: &mut Scene) {
    let (ask, _) = s.ask(deploy("direct")).await;
    s.say(&s.ana, &s.direct, "3");
    s.shown("No option has that key").await;
    s.stand_in
        .say(Say::new(&s.ana, &s.direct, "2").kind(SayKind::Edit));
    s.shown("Edits are not read. Send your answer as a new message.")
        .await;
    s.assert_open(&ask).await;
}

async fn a_thread_gives_a_hint_or_takes_a_dismissal_with_its_reason(s: &mut Scene) {
    let (ask, card) = s.ask(json!({"question": "How many workers?"})).await;
    let in_thread = |text: &str| {
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, text).in_thread_of(&card))
    };
    // Telegram has no threads under a message, and a quote there takes free text.
    if !s.is_telegram() {
        in_thread("4");
        s.shown("In this thread, start your answer with “answer:”.")
            .await;
    }
    in_thread("dismiss: freeze until Monday");
    let ask = s
        .closed(&ask, "dismissed", "Reason: freeze until Monday")
        .await;
    assert_eq!(ask["reason"], "freeze until Monday");
}

async fn an_outvoted_note_is_kept_and_shown(s: &mut Scene) {
    const NOTE: &str = "this drops the orders table";
    s.bind("responders = [\"ana\", \"bo\", \"cy\"]\nquorum = 2")
        .await;
    let (ask, card) = s
        .ask(with(deploy("extra"), "options", json!(["Deploy", "Hold"])))
        .await;
    s.reply(&s.cy, &card, &format!("hold note: {NOTE}"));
    s.card(&ask, NOTE).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.tap(&s.bo, &card, "1. ").await;
    let ask = s
        .closed(
            &ask,
            "answered",
            &format!("Cy chose otherwise: Hold · Note: {NOTE}"),
        )
        .await;
    assert!(ask["dissent"][0].to_string().contains(NOTE), "{ask}");
    let history = s.agent.get(&Api::path(&ask, "/history")).await.body;
    assert!(history.to_string().contains(NOTE), "{history}");
}

async fn the_card_never_shows_a_note_that_the_agent_would_not_get(s: &mut Scene) {
    let options = json!([{"label": "Allow", "allow_note": false}, "Deny"]);
    let (ask, card) = s.ask(with(deploy("ops"), "options", options)).await;
    s.type_into(&s.ana, &card, "Note…", "thanks, add a test too")
        .await;
    let card = s.card(&ask, "add a test too").await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(&s.ana, "“Allow” takes no note").await;
    s.assert_open(&ask).await;
    s.tap(&s.ana, &card, "Start over").await;
    s.reply(&s.ana, &card, "1");
    assert_eq!(s.answers(&ask).await[0]["notes"], json!(null));
}

async fn a_responder_who_was_not_asked_is_told_who_was(s: &mut Scene) {
    let (ask, card) = s.ask(with(deploy("ops"), "to", json!(["bo"]))).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(
        &s.ana,
        &format!("#{} is for Bo, so nothing changed.", code(&ask)),
    )
    .await;
}

async fn a_plain_yes_or_no_decides_a_permission(s: &mut Scene) {
    let request = json!({"question": "Run it?", "options": ["Allow", "Deny"], "kind": "permission", "binding": "direct"});
    for (reply, label) in [
        ("Yes", "Allow"),
        ("👍", "Allow"),
        ("nope", "Deny"),
        ("👎", "Deny"),
    ] {
        let (ask, _) = s.ask(request.clone()).await;
        s.say(&s.ana, &s.direct, reply);
        s.assert_selected(&ask, &[label]).await;
    }
}

async fn hints_are_in_the_bindings_language(s: &mut Scene) {
    s.bind("language = \"de\"").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    s.stand_in.say(
        Say::new(&s.ana, &s.shared, "2")
            .quoting(&card)
            .kind(SayKind::Edit),
    );
    s.shown("Bearbeitungen werden nicht gelesen").await;
    s.assert_open(&ask).await;
}
