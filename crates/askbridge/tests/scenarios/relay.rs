//! A channel with no buttons, behind a gateway.

use askbridge_testkit::gateway::{Gateway, TOKEN};
use askbridge_testkit::support::{choose, id, run};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge};
use serde_json::{Value, json};

use crate::BINARY;
use crate::drafts::firsts;
use crate::scene::{code, deploy, sent, three_questions, troubled, with};

pub const ANA: &str = "+15550100";

pub struct Relayed {
    pub gateway: Gateway,
    pub bridge: Bridge,
    pub agent: Api,
}

impl Relayed {
    pub async fn start() -> Self {
        Self::with("").await
    }

    pub async fn with(connection_keys: &str) -> Self {
        let gateway = Gateway::start().await;
        let config = format!(
            r#"{}{connection_keys}
            [people.bo]
            token = "{BO_TOKEN}"
            [people.ana]
            name = "Ana"
            accounts = ["sms:{ANA}"]
            token = "{ANA_TOKEN}"
            [bindings.ops]
            to = [{{ connection = "sms", chat = "{ANA}" }}]
            responders = ["ana", "bo"]
            [agents.deployer]
            token = "{AGENT_TOKEN}"
            bindings = ["ops"]
            "#,
            gateway.config()
        );
        let bridge = Bridge::start(BINARY, &config).await;
        let agent = bridge.api(AGENT_TOKEN);
        Self {
            gateway,
            bridge,
            agent,
        }
    }

    pub async fn ask(&self, request: Value) -> Value {
        sent(&self.agent, &self.agent.ask(request).await).await
    }

    pub async fn hand_in(&self, reply: &Value) {
        assert_eq!(
            Gateway::hand_in(&self.bridge.url(), TOKEN, reply)
                .await
                .status,
            200
        );
    }

    pub fn finish(self) {
        assert_eq!(self.gateway.violations(), [""; 0]);
        let log = self.bridge.log();
        for private in [TOKEN, &Gateway::secret(), "Deploy where", "Production"] {
            assert!(!log.contains(private), "the log holds {private}");
        }
    }
}

#[tokio::test]
async fn the_queue_is_paged_opened_and_answered_by_typing() {
    let r = Relayed::start().await;
    let mut asks = Vec::new();
    for number in 0..9 {
        asks.push(
            r.ask(with(deploy("ops"), "question", format!("Deploy {number}?")))
                .await,
        );
    }
    r.hand_in(&Gateway::reply("r1", ANA, "pending")).await;
    let list = r.gateway.message("Waiting on you: 9").await;
    let next = list.text.rsplit(['“', '”']).nth(1).unwrap();
    r.hand_in(&Gateway::reply("r2", ANA, next)).await;
    let list = r.gateway.message("These are 9 to 9 of 9").await;
    assert!(
        list.text
            .contains(&format!("#{} Deploy 8?", code(&asks[8])))
    );
    r.hand_in(&Gateway::reply("r3", ANA, code(&asks[8]))).await;
    let heading = format!("#{} · ", code(&asks[8]));
    let cards = || {
        r.gateway
            .messages()
            .iter()
            .filter(|m| m.text.starts_with(&heading))
            .count()
    };
    askbridge_testkit::eventually("the card comes again", || (cards() == 2).then_some(())).await;
    r.hand_in(&Gateway::reply("r4", ANA, &format!("{} 2", code(&asks[8]))))
        .await;
    assert_eq!(
        firsts(&r.agent.reload(&asks[8]).await["answers"]),
        ["Production"]
    );
    r.finish();
}

#[tokio::test]
async fn a_signed_card_a_reply_and_a_closing_message() {
    let r = Relayed::start().await;
    let ask = r.ask(deploy("ops")).await;
    let card = r.gateway.message("2. Production").await;
    assert!(
        card.chat == ANA && card.text.contains("Reply with a number"),
        "{card:?}"
    );
    r.hand_in(&Gateway::reply("r1", ANA, "2")).await;
    let ask = r.agent.reload(&ask).await;
    assert_eq!(firsts(&ask["answers"]), ["Production"]);
    let account = format!("sms:{ANA}");
    assert_eq!(
        ask["answered_by"],
        json!([{"person": "ana", "account": account, "name": "Ana", "via": "text", "untrusted": true}])
    );
    let closing = r.gateway.message("Answered by Ana").await;
    assert!(closing.text.contains(code(&ask)) && closing.message_id != card.message_id);
    r.finish();
}

#[tokio::test]
async fn a_repeated_id_changes_nothing() {
    let mut r = Relayed::start().await;
    r.hand_in(&Gateway::reply("r0", ANA, "1")).await;
    let ask = r.ask(three_questions("ops")).await;
    r.hand_in(&Gateway::reply("r1", ANA, "2")).await;
    r.gateway.message("question 2 of 3").await;
    for id in ["r0", "r1"] {
        r.hand_in(&Gateway::reply(id, ANA, "1")).await;
    }
    r.hand_in(&Gateway::reply("r2", ANA, "2")).await;
    r.gateway.message("question 3 of 3").await;
    r.hand_in(&Gateway::reply("r3", ANA, "2")).await;
    assert_eq!(
        firsts(&r.agent.reload(&ask).await["answers"]),
        ["Production", "Tonight", "Sales"]
    );

    let next = r.ask(deploy("ops")).await;
    r.bridge.crash().await;
    r.hand_in(&Gateway::reply("r3", ANA, "2")).await;
    assert_eq!(r.agent.reload(&next).await["status"], "pending");
    r.finish();
}

#[tokio::test]
async fn a_wrong_token_a_bad_body_and_a_stranger_are_refused() {
    let r = Relayed::start().await;
    let ask = r.ask(deploy("ops")).await;
    let (url, reply) = (r.bridge.url(), Gateway::reply("r1", ANA, "1"));
    for (token, status) in [("wrong", 401), (AGENT_TOKEN, 403), (ANA_TOKEN, 403)] {
        assert_eq!(Gateway::hand_in(&url, token, &reply).await.status, status);
    }
    let bad = Gateway::hand_in(&url, TOKEN, &with(reply.clone(), "sent_at", "noon")).await;
    assert_eq!(
        (bad.status, &bad.body["errors"][0]["pointer"]),
        (422, &json!("/sent_at"))
    );
    r.hand_in(&with(reply, "from", "+15550199")).await;
    r.gateway.message("sms:+15550199").await;
    assert_eq!(r.agent.reload(&ask).await["status"], "pending");
    r.finish();
}

#[tokio::test]
async fn a_quote_picks_one_of_several_asks() {
    let r = Relayed::start().await;
    let (first, second) = (r.ask(deploy("ops")).await, r.ask(deploy("ops")).await);
    let card = r.gateway.message(&format!("#{}", code(&first))).await;
    r.hand_in(&Gateway::reply("r1", ANA, "1")).await;
    r.gateway.message("not taken as an answer").await;
    r.hand_in(&with(
        Gateway::reply("r2", ANA, "2"),
        "reply_to",
        card.message_id,
    ))
    .await;
    assert_eq!(
        firsts(&r.agent.reload(&first).await["answers"]),
        ["Production"]
    );
    assert_eq!(r.agent.reload(&second).await["status"], "pending");
    r.finish();
}

#[tokio::test]
async fn a_gateway_that_is_down_is_retried_and_one_that_is_gone_is_not() {
    let r = Relayed::start().await;
    r.gateway.fail(Some(502));
    let ask = r.agent.ask(deploy("ops")).await;
    let delivery = &troubled(&r.agent, &ask).await["deliveries"][0];
    assert_eq!(delivery["state"], "queued");
    assert_eq!(delivery["error"], "the gateway answered 502 Bad Gateway");
    r.gateway.fail(None);
    assert_eq!(
        sent(&r.agent, &ask).await["deliveries"][0]["error"],
        Value::Null
    );
    assert_eq!(r.gateway.messages().len(), 1);

    for status in [410, 401] {
        r.gateway.fail(Some(status));
        let ask = r.agent.ask(deploy("ops")).await;
        assert_eq!(r.agent.settled(&ask).await["status"], "undeliverable");
    }
    r.finish();
}

#[tokio::test]
async fn an_empty_text_is_a_message_that_cannot_be_read() {
    let r = Relayed::start().await;
    let ask = r.ask(deploy("ops")).await;
    r.hand_in(&Gateway::reply("r1", ANA, " ")).await;
    r.gateway.message("Only text can be read").await;
    assert_eq!(r.agent.reload(&ask).await["status"], "pending");
    r.finish();
}

#[tokio::test]
async fn only_a_trusted_relay_grants_proves_or_signs_in() {
    for is_trusted in [false, true] {
        let r = Relayed::with(if is_trusted { "trusted = true" } else { "" }).await;
        let ask = r.ask(deploy("ops")).await;
        r.hand_in(&Gateway::reply("r1", ANA, "2")).await;
        assert_eq!(
            r.agent.reload(&ask).await["receipt"].is_string(),
            is_trusted
        );
        let evidence = r.agent.get(&Api::path(&ask, "/evidence")).await.body;
        assert_eq!(evidence["cancelled"], !is_trusted);
        let waited = run(r
            .bridge
            .client(AGENT_TOKEN, &["wait", id(&ask), "--require=Production"]))
        .await;
        r.hand_in(&Gateway::reply("r2", ANA, "inbox")).await;
        if is_trusted {
            waited.is(0, "Production\n", "answered by Ana");
            r.gateway.message("/login/").await;
        } else {
            waited.is(5, "Production\n", "`trusted = true`");
            r.gateway.message("not marked as trusted").await;
        }
        r.finish();
    }
}

#[tokio::test]
async fn an_untrusted_vote_leaves_a_quorum_unsigned_unless_it_is_given_again() {
    let r = Relayed::start().await;
    for (reply_id, is_repeated) in [("r1", false), ("r2", true)] {
        let ask = r.ask(with(deploy("ops"), "quorum", 2)).await;
        r.hand_in(&Gateway::reply(reply_id, ANA, &format!("{} 2", code(&ask))))
            .await;
        if is_repeated {
            choose(&r.bridge.api(ANA_TOKEN), &ask, "Production").await;
        }
        let ask = choose(&r.bridge.api(BO_TOKEN), &ask, "Production")
            .await
            .body;
        assert_eq!(ask["status"], "answered");
        assert_eq!(ask["receipt"].is_string(), is_repeated);
    }
    r.finish();
}

#[tokio::test]
async fn the_hook_allows_nothing_on_an_untrusted_relays_word() {
    let r = Relayed::start().await;
    let event = json!({
        "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "ls"},
    });
    let file = r.bridge.home().join("event.json");
    std::fs::write(&file, event.to_string()).unwrap();
    let mut hook = r.bridge.client(AGENT_TOKEN, &["hook"]);
    hook.stdin(std::fs::File::open(file).unwrap());
    let allow = async {
        r.gateway.message("1. Allow").await;
        sent(&r.agent, &r.agent.get("/v1/asks").await.body["asks"][0]).await;
        r.hand_in(&Gateway::reply("r1", ANA, "1")).await;
    };
    tokio::join!(run(hook), allow)
        .0
        .is(0, "", "`trusted = true`");
}
