//! No secret reaches a chat, and no token, question or answer reaches a log, a stored error, the
//! history or `/readyz`.

use std::time::Duration;

use askbridge_testkit::{Api, Call, Fault, Reply, Rule, Team, eventually};
use reqwest::Method;
use serde_json::json;

use crate::scene::{Scene, code, until};

on_all_at_once!(nothing_private_is_reported_after_every_kind_of_fault);
on_each_platform!(no_secret_in_a_diff_a_file_or_a_label_is_posted);

/// Every text of the agent and of people holds this.
const MARK: &str = "quokka";

const FAULTS: [Fault; 8] = [
    Fault::RateLimit(Duration::from_millis(100)),
    Fault::Down,
    Fault::DropAfter,
    Fault::Blocked,
    Fault::RefuseMarkup,
    Fault::RefuseControls,
    Fault::Conflict,
    Fault::Unauthorised,
];

async fn no_secret_in_a_diff_a_file_or_a_label_is_posted(s: &mut Scene) {
    let (line, kind) = ("Zq7x".repeat(16), "PRIVATE KEY");
    let diff = format!(
        "@@ -0,0 +1,4 @@\n+-----BEGIN {kind}-----\n+{line}\n+{line}\n+-----END {kind}-----\n"
    );
    let wide = format!("\u{FEFF}{}", diff.replace('\n', "\r\n"));
    let wide: Vec<u8> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let upload = s.agent.request(Method::POST, "/v1/attachments");
    let upload = upload.query(&[("name", "wide.diff")]).body(wide);
    let uploaded = Reply::to(upload).await.unwrap().body;
    let label = "postgres://app:Zq7xZq7x@db/x";
    let request = json!({
        "question": "Which database?", "details": format!("```diff\n{diff}```"),
        "options": [label, "None"],
        "attachments": [uploaded["id"], {"name": "key.diff", "text": diff}],
    });
    let posted = |s: &Scene| {
        let messages = s.world().messages();
        let files: Vec<_> = messages.iter().filter_map(|m| m.file.as_ref()).collect();
        assert_eq!(files.len(), 2);
        let files = files
            .iter()
            .map(|file| String::from_utf8_lossy(&file.content).replace('\0', ""));
        format!("{messages:?}{}", files.collect::<String>())
    };
    let (ask, card) = s.ask(request).await;
    let open = posted(s);
    assert!(card.text.contains("+••••••••"), "{}", card.text);
    s.tap(&s.ana, &card, "1. ").await;
    s.assert_selected(&ask, &[label]).await;
    let closed = s.card(&ask, "Answered by Ana").await;
    assert!(closed.text.contains("app:••••••••"), "{}", closed.text);
    for seen in [open, posted(s)] {
        assert!(!seen.contains("Zq7x"), "{seen}");
    }
}

async fn nothing_private_is_reported_after_every_kind_of_fault(s: &mut Scene) {
    let request = json!({
        "question": "Feed the quokka?", "details": "A **quokka** eats leaves.",
        "options": [{"label": "quokka one", "description": "a quokka"}, {"label": "quokka two"}],
    });
    let mut reported = String::new();
    for fault in FAULTS {
        // Posts, edits and replies to presses all fail, and the stored error is read meanwhile.
        let (open, card) = s.ask(request.clone()).await;
        let edits = s.calls(Call::Edit);
        for call in [Call::Post, Call::Edit, Call::Feedback] {
            s.world().arrange(Rule::new(fault).on(call));
        }
        s.say(&s.cy, &s.shared, &format!("{} my quokka", code(&open)));
        s.say(&s.ana, &s.shared, &format!("{} our quokka", code(&open)));
        s.agent.settled(&open).await;
        let new = s.agent.ask(request.clone()).await;
        let was_tried = |ask: &serde_json::Value| {
            ask["deliveries"][0]["state"] != "queued" || ask["deliveries"][0]["error"].is_string()
        };
        // A rate limit holds the whole chat back, so only its first job meets the fault.
        if !matches!(fault, Fault::RateLimit(_)) {
            reported += &until(&s.agent, &new, was_tried).await["deliveries"].to_string();
        }
        for ask in [&open, &new] {
            reported += &s.agent.reload(ask).await["deliveries"].to_string();
            reported += &s
                .agent
                .get(&Api::path(ask, "/history"))
                .await
                .body
                .to_string();
        }
        s.world().heal();
        s.tap(&s.bo, &card, "1. ").await;
        s.card(&open, "Answered by Ana").await;
        assert!(s.calls(Call::Edit) > edits);
    }
    s.stand_in.send_unknown();
    for fault in [Fault::Down, Fault::Conflict, Fault::Unauthorised] {
        if fault == Fault::Conflict && s.name == "dc" {
            continue;
        }
        s.bridge.kill().await;
        s.world().heal();
        s.world().arrange(Rule::new(fault).on(Call::Listen));
        let warnings = s.bridge.log().matches("cannot receive").count();
        s.bridge.spawn().await;
        let has_failed =
            || (s.bridge.log().matches("cannot receive").count() > warnings).then_some(());
        eventually(&format!("{} meets {fault:?}", s.name), has_failed).await;
        reported += &s.bridge.readyz_says(503).await.body.to_string();
    }
    s.bridge.terminate().await;
    reported += &s.bridge.log();
    assert!(reported.contains("a call failed") && reported.contains("delivery_failed"));
    for private in Team::on(s)
        .secrets()
        .iter()
        .map(String::as_str)
        .chain([MARK])
    {
        assert!(!reported.contains(private), "{} reported {private}", s.name);
    }
}
