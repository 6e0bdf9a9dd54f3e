use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Browser};
use futures::future::join_all;
use reqwest::Method;
use serde_json::Value;

use crate::{BINARY, config, question, staging};

#[tokio::test]
async fn only_a_post_spends_a_link_and_only_one_does() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let link = Browser::link(&bridge, ANA_TOKEN).await;
    for method in [Method::GET, Method::HEAD, Method::GET] {
        let response = Browser::http().request(method, &link).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert!(!response.headers().contains_key("set-cookie"));
        let policy = response.headers()["content-security-policy"].to_str();
        assert!(policy.unwrap().starts_with("default-src 'none'"));
    }
    let posts = join_all((0..6).map(|_| Browser::http().post(&link).send())).await;
    let (won, lost): (Vec<_>, Vec<_>) = posts
        .into_iter()
        .map(Result::unwrap)
        .partition(|response| response.status() == 303);
    assert_eq!((won.len(), lost.len()), (1, 5));
    assert!(lost.iter().all(|response| response.status() == 403));
    let cookie = won[0].headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.ends_with("HttpOnly; SameSite=Strict"), "{cookie}");
    assert!(!bridge.log().contains(link.rsplit('/').next().unwrap()));
}

#[tokio::test]
async fn a_sign_in_answers_via_the_inbox_across_a_crash() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, BO_TOKEN).await;
    let ask = bridge.api(AGENT_TOKEN).ask(question("Where?")).await;
    bridge.crash().await;
    let reply = browser.post(&Api::path(&ask, "/answer"), &staging()).await;
    let by = &reply.body["answered_by"][0];
    assert_eq!((&by["person"], &by["via"]), (&"bo".into(), &"inbox".into()));
}

#[tokio::test]
async fn half_a_secret_or_another_site_gets_nothing() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(question("Where?")).await;
    let path = Api::path(&ask, "/answer");
    let bare = || Browser::http().post(bridge.url() + &path);
    let whole = || browser.request(Method::POST, &path);
    for request in [
        bare().header("cookie", &browser.cookie),
        bare().header("x-askbridge-key", &browser.key),
        whole().header("origin", "http://127.0.0.1:1"),
        whole().header("origin", "null"),
        whole().header("host", "rebound.example"),
    ] {
        let response = request.json(&staging()).send().await.unwrap();
        assert_eq!(response.status(), 401);
    }
    assert_eq!(agent.reload(&ask).await["status"], "pending");

    let link = Browser::link(&bridge, ANA_TOKEN).await;
    for request in [
        Browser::http()
            .get(bridge.url())
            .header("host", "rebound.example"),
        Browser::http()
            .post(&link)
            .header("origin", "https://other.example"),
    ] {
        assert_eq!(request.send().await.unwrap().status(), 403);
    }
    assert_eq!(
        Browser::http().post(&link).send().await.unwrap().status(),
        303
    );
}

#[tokio::test]
async fn links_go_only_to_the_owner_of_a_persons_token() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let agent = bridge.api(AGENT_TOKEN);
    assert_eq!(agent.post("/v1/logins", &Value::Null).await.status, 403);
    assert_eq!(agent.get("/inbox/asks").await.status, 403);
    assert_eq!(browser.post("/v1/logins", &Value::Null).await.status, 403);

    let login = async |token, arguments| bridge.client(token, arguments).output().await.unwrap();
    let other = login(ANA_TOKEN, &["login", "bo"]).await;
    assert_eq!((other.status.code(), &other.stdout[..]), (Some(1), &[][..]));
    assert!(String::from_utf8_lossy(&other.stderr).contains("bo's own token"));
    let own = String::from_utf8(login(BO_TOKEN, &["login", "bo"]).await.stdout).unwrap();
    assert_eq!(
        Browser::http()
            .post(own.trim())
            .send()
            .await
            .unwrap()
            .status(),
        303
    );
}

#[tokio::test]
async fn signing_out_ends_the_sign_in_and_its_stream() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let elsewhere = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let stream = browser.request(Method::GET, "/inbox/events").send().await;
    let stream = stream.unwrap().error_for_status().unwrap();
    let out = browser.post("/inbox/sign-out", &Value::Null).await;
    assert_eq!(out.status, 200);
    let ending = tokio::time::timeout(std::time::Duration::from_secs(20), stream.text());
    ending.await.expect("the stream ends").unwrap();
    assert_eq!(browser.get("/inbox/asks").await.status, 401);
    assert_eq!(browser.get("/inbox/start").await.body["me"], Value::Null);
    assert_eq!(elsewhere.get("/inbox/asks").await.status, 200);
}

#[tokio::test]
async fn a_new_token_ends_the_old_ones_links_and_sign_ins_for_good() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    let browser = Browser::sign_in(&bridge, BO_TOKEN).await;
    let link = Browser::link(&bridge, BO_TOKEN).await;
    bridge.configure(&config().replace(BO_TOKEN, "bo-rotated-token-1"));
    bridge.crash().await;
    assert_eq!(browser.get("/inbox/asks").await.status, 401);
    assert_eq!(
        Browser::http().post(&link).send().await.unwrap().status(),
        403
    );

    bridge.configure(&config());
    bridge.crash().await;
    assert_eq!(browser.get("/inbox/asks").await.status, 401);
    assert_eq!(
        Browser::http().post(link).send().await.unwrap().status(),
        403
    );
    let again = Browser::sign_in(&bridge, BO_TOKEN).await;
    assert_eq!(again.get("/inbox/asks").await.status, 200);
}

#[tokio::test]
async fn failed_attempts_are_limited_without_spending_a_good_link() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    let link = Browser::link(&bridge, ANA_TOKEN).await;
    let guess = |n: u32| {
        Browser::http()
            .post(format!("{}/login/{n}", bridge.url()))
            .send()
    };
    let guesses = join_all((0..14).map(guess)).await;
    let limited = guesses.iter().flatten().filter(|r| r.status() == 429);
    assert_eq!(limited.count(), 4);
    assert_eq!(
        Browser::http().post(&link).send().await.unwrap().status(),
        429
    );
    bridge.crash().await;
    assert_eq!(
        Browser::http().post(&link).send().await.unwrap().status(),
        303
    );
}
