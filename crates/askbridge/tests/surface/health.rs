//! The health routes, which need no token.

use askbridge_testkit::{AGENT_TOKEN, Bridge, Call, Fault, Platform, Rule, Team};
use serde_json::json;

use crate::BINARY;
use crate::support::request;

#[tokio::test]
async fn a_bridge_that_cannot_receive_is_alive_but_not_ready() {
    let tg = Platform::telegram().await;
    tg.world().arrange(Rule::new(Fault::Down).on(Call::Listen));
    let mut bridge = Bridge::prepare(BINARY, &Team::on(&tg).config());
    bridge.spawn().await;
    let waiting = bridge.readyz_says(503).await.body;
    assert_eq!(
        json!([waiting["ready"], waiting["connections"]["tg"]["receiving"]]),
        json!([false, false])
    );
    let alive = bridge.api("").get("/healthz").await;
    assert_eq!((alive.status, &alive.body["status"]), (200, &json!("ok")));
    let asked = bridge.api(AGENT_TOKEN).post("/v1/asks", &request()).await;
    assert_eq!(asked.status, 201);

    tg.world().heal();
    let ready = bridge.readyz_says(200).await.body;
    assert_eq!(
        json!([ready["ready"], ready["connections"]["tg"]["receiving"]]),
        json!([true, true])
    );
}
