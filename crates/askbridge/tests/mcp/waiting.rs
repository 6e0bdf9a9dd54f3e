//! How a wait ends.

use askbridge_testkit::{AGENT_TOKEN, Call, Fault, Rule};
use serde_json::{Value, json};

use crate::client::{LATEST, OLDEST};
use crate::{Rig, asking, assert_chosen, assert_holds, with};

#[tokio::test]
async fn a_wait_that_runs_out_is_pending_and_can_be_taken_up_again() {
    let rig = Rig::start().await;
    for client in [
        rig.http(OLDEST, "?wait=1").await,
        rig.stdio(OLDEST, &["--wait", "1s"]).await,
    ] {
        let pending = client.tool("ask_user", asking("Ship?")).await;
        assert_eq!(pending["status"], "pending");
        assert_eq!(pending["answers"], json!([]));
        assert_eq!(pending.get("cancelled"), None);
        let next = format!(
            "get_answers {{\"id\": {}, \"wait_seconds\": 1, \"comments_seen\": 0}}",
            pending["id"]
        );
        assert_holds(&pending["message"], &next);
        let again = json!({"id": pending["id"], "wait_seconds": 1e30});
        assert_eq!(
            client.tool("get_answers", again.clone()).await["status"],
            "pending"
        );
        rig.press("Ship?", "2.").await;
        assert_chosen(&client.tool("get_answers", again).await, "Production");
    }
}

#[tokio::test]
async fn progress_starts_at_once_and_rises() {
    let rig = Rig::start().await;
    let calls = rig.both().await.map(async |client| {
        let mut call = client.begin("ask_user", asking("Ship?")).await;
        for count in [1.0, 2.0] {
            let notice = call.next().await;
            assert_eq!(notice["method"], "notifications/progress");
            assert_eq!(notice["params"]["progress"], count);
        }
    });
    futures::future::join_all(calls).await;
}

#[tokio::test]
async fn a_client_that_leaves_neither_withdraws_nor_collects() {
    let rig = Rig::start().await;
    let client = rig.stdio(OLDEST, &[]).await;
    let _call = client.begin("ask_user", asking("Ship?")).await;
    rig.open_card("Ship?").await;
    assert_eq!(client.hang_up().await, Some(0));
    rig.press("Ship?", "1.").await;
    let ask = &rig.asks().await[0];
    assert_eq!(ask["status"], "answered");
    assert_eq!(ask["collected_at"], Value::Null);
}

#[tokio::test]
async fn a_stdio_wait_rides_out_a_crash() {
    let mut rig = Rig::start().await;
    let client = rig.stdio(LATEST, &["--wait", "5m"]).await;
    let call = client.begin("ask_user", asking("Ship?")).await;
    rig.open_card("Ship?").await;
    rig.bridge.crash().await;
    rig.press("Ship?", "1.").await;
    assert_chosen(&call.report().await, "Staging");
}

#[tokio::test]
async fn a_bridge_that_stops_ends_an_http_wait_as_pending() {
    let mut rig = Rig::start().await;
    let client = rig.http(LATEST, "?wait=600").await;
    let call = client.begin("ask_user", asking("Ship?")).await;
    rig.open_card("Ship?").await;
    assert_eq!(rig.bridge.terminate().await, Some(0));
    assert_eq!(call.report().await["status"], "pending");
}

#[tokio::test]
async fn every_other_outcome_is_marked_as_no_ones_word() {
    let rig = Rig::start().await;
    let api = rig.bridge.api(AGENT_TOKEN);
    for client in rig.both().await {
        let mut reports = Vec::new();
        let brief = with(
            with(asking("Brief?"), "timeout_seconds", 0.2),
            "binding",
            "desk",
        );
        reports.push(("expired", client.tool("ask_user", brief.clone()).await));
        let brief = with(brief, "on_timeout", "recommended");
        reports.push(("defaulted", client.tool("ask_user", brief).await));

        let call = client.begin("ask_user", asking("Rude?")).await;
        let card = rig.open_card("Rude?").await;
        rig.chat
            .stand_in
            .say(askbridge_testkit::Say::new(&rig.chat.ana, &card.chat, "dismiss").quoting(&card));
        reports.push(("dismissed", call.report().await));

        let id = json!({"id": client.tool("ask_owner", asking("Idle?")).await["id"]});
        reports.push(("cancelled", client.tool("cancel_ask", id).await));

        let old = client.tool("ask_owner", asking("Old?")).await;
        let context = rig.reload(&old).await["context"].take();
        api.ask(with(
            with(asking("New?"), "context", context),
            "supersede",
            true,
        ))
        .await;
        let id = json!({"id": old["id"]});
        reports.push(("superseded", client.tool("get_answers", id).await));

        let blocked = Rule::new(Fault::Blocked).on(Call::Post);
        rig.chat.world().arrange(blocked.in_chat(&rig.chat.direct));
        let lost = with(asking("Lost?"), "binding", "direct");
        reports.push(("undeliverable", client.tool("ask_user", lost).await));

        for (status, report) in reports {
            assert_eq!(report["status"], status);
            assert_eq!(report["cancelled"], true);
            assert_eq!(
                [&report["answers"], &report["answered_by"]],
                [&json!([]); 2]
            );
            assert_holds(&report["message"], "not an answer or an approval");
        }
    }
}

#[tokio::test]
async fn withdrawing_too_late_gives_the_answer() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        let id = json!({"id": client.tool("ask_owner", asking("Ship?")).await["id"]});
        rig.press("Ship?", "1.").await;
        assert_chosen(&client.tool("cancel_ask", id).await, "Staging");
    }
}
