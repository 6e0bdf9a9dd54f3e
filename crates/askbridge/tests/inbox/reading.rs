use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Browser, CY_TOKEN, Fault, Platform, Reply, Rule,
    Team,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{BINARY, config, question, staging};

async fn texts(browser: &Browser, query: &str) -> Vec<String> {
    let (mut texts, mut cursor) = (Vec::new(), String::new());
    loop {
        let path = format!("/inbox/asks?{query}&cursor={cursor}");
        let page = browser.get(&path).await.body;
        let text = |ask: &Value| ask["title"].as_str().unwrap().to_owned();
        texts.extend(page["asks"].as_array().unwrap().iter().map(text));
        match page["next_cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return texts,
        }
    }
}

#[tokio::test]
async fn lists_page_search_and_keep_to_the_persons_own_asks() {
    let config = config().replace("[agents.deployer]\n", "[agents.deployer]\nmax_open = 200\n");
    let bridge = Bridge::start(BINARY, &config).await;
    let (agent, bo) = (
        bridge.api(AGENT_TOKEN),
        Browser::sign_in(&bridge, BO_TOKEN).await,
    );
    let open: Vec<String> = (0..105).map(|n| format!("Open {n}?")).collect();
    let answered = agent.ask(question("Which Straße?")).await;
    let cancelled = agent.ask(question("Never mind?")).await;
    for text in &open {
        agent.ask(question(text)).await;
    }
    let noted = json!({"answers": [{"selected": ["Staging"], "notes": "after lunch"}]});
    bo.post(&Api::path(&answered, "/answer"), &noted).await;
    agent
        .post(&Api::path(&cancelled, "/cancel"), &Value::Null)
        .await;

    assert_eq!(texts(&bo, "status=pending").await, open);
    assert_eq!(texts(&bo, "").await, ["Never mind?", "Which Straße?"]);
    assert_eq!(texts(&bo, "status=cancelled").await, ["Never mind?"]);
    assert_eq!(texts(&bo, "q=LUNCH+strasse").await, ["Which Straße?"]);
    assert_eq!(texts(&bo, "q=lunch&agent=reviewer").await, [""; 0]);
    let cy = Browser::sign_in(&bridge, CY_TOKEN).await;
    assert_eq!(texts(&cy, "status=pending").await, [""; 0]);
    let path = format!("/inbox/asks/{}", answered["id"].as_str().unwrap());
    assert_eq!(cy.get(&path).await.status, 404);
}

#[tokio::test]
async fn a_binding_without_the_inbox_is_read_only_there() {
    let telegram = Platform::telegram().await;
    let config = Team::on(&telegram).config();
    let config = config.replace("[bindings.ops]\n", "[bindings.ops]\ninbox = false\n");
    let bridge = Bridge::start(BINARY, &config).await;
    let ask = bridge.api(AGENT_TOKEN).ask(question("Where?")).await;
    let bo = Browser::sign_in(&bridge, BO_TOKEN).await;
    let page = bo.get("/inbox/asks?status=pending").await.body;
    assert_eq!(page["asks"][0]["can_answer"], false);
    let reply = bo.post(&Api::path(&ask, "/answer"), &staging()).await;
    assert_eq!(reply.status, 403);
}

#[tokio::test]
async fn the_page_speaks_the_browsers_first_known_language() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, BO_TOKEN).await;
    for (wanted, language) in [("fr-CA,pt-BR;q=0.8,en;q=0.5", "pt"), ("ja", "en")] {
        let request = browser.request(Method::GET, "/inbox/start");
        let start = Reply::to(request.header("accept-language", wanted)).await;
        assert_eq!(start.unwrap().body["language"], language);
    }
}

#[tokio::test]
async fn an_admin_sees_a_failed_delivery_and_retries_it() {
    let (telegram, slack) = (Platform::telegram().await, Platform::slack().await);
    let platforms = vec![telegram.clone(), slack.clone()];
    let bridge = Bridge::start(BINARY, &Team { platforms }.config()).await;
    slack
        .world()
        .arrange(Rule::new(Fault::Blocked).in_chat(&slack.shared));
    let ask = bridge.api(AGENT_TOKEN).ask(question("Where?")).await;
    let ana = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let mut overview = Value::Null;
    for _ in 0..600 {
        overview = ana.get("/inbox/admin").await.body;
        if overview["failures"][0]["state"] == "failed" {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    let figures = "/inbox/figures?midnights=2020-01-01T00:00:00Z,2200-01-01T00:00:00Z";
    assert_eq!(ana.get(figures).await.body["days"][0]["most_open"], 1);
    assert_eq!(overview["connections"][1]["receiving"], true);

    slack.world().heal();
    let path = format!("/inbox/asks/{}/retry", ask["id"].as_str().unwrap());
    let which = json!({"delivery": overview["failures"][0]["delivery"]});
    let bo = Browser::sign_in(&bridge, BO_TOKEN).await;
    assert_eq!(bo.get("/inbox/admin").await.status, 403);
    assert_eq!(bo.get(figures).await.status, 403);
    assert_eq!(bo.post(&path, &which).await.status, 403);
    assert_eq!(ana.post(&path, &which).await.status, 200);
    slack.card(&ask, "Where?").await;
    assert_eq!(ana.get("/inbox/admin").await.body["failures"], json!([]));
}
