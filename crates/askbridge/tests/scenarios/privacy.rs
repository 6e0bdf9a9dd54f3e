//! No token, question or answer reaches a log, a stored error, the history or `/readyz`.

use std::time::Duration;

use askbridge_testkit::{Api, Call, Fault, Rule, Team, eventually};
use serde_json::json;

use crate::scene::{Scene, code, until};

on_all_at_once!(nothing_private_is_reported_after_every_kind_of_fault);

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
        for call in [Call::Post, Call::Edit, Call::React] {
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
