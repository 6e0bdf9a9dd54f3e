//! The inbox's routes on the real binary. What the page does with them is in `tests/node/inbox.test.js`.

mod reading;
mod signing_in;

use askbridge_testkit::{Bridge, Reply, Team};
use reqwest::{Client, Method, RequestBuilder, redirect};
use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// What the page holds once it has signed in.
struct Browser {
    url: String,
    cookie: String,
    key: String,
}

impl Browser {
    async fn sign_in(bridge: &Bridge, token: &str) -> Self {
        let link = link(bridge, token).await;
        let response = http().post(link).send().await.unwrap();
        assert_eq!(response.status(), 303);
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        Self {
            url: bridge.url(),
            cookie: header("set-cookie").split(';').next().unwrap().to_owned(),
            key: header("location")
                .strip_prefix("/#key=")
                .unwrap()
                .to_owned(),
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = http().request(method, format!("{}{path}", self.url));
        (request.header("cookie", format!("theme=dark; {}", self.cookie)))
            .header("x-askbridge-key", &self.key)
    }

    async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await.unwrap()
    }

    async fn post(&self, path: &str, body: &Value) -> Reply {
        let request = self.request(Method::POST, path).json(body);
        Reply::to(request).await.unwrap()
    }
}

fn http() -> Client {
    let builder = Client::builder().no_proxy();
    builder.redirect(redirect::Policy::none()).build().unwrap()
}

async fn link(bridge: &Bridge, token: &str) -> String {
    let reply = bridge.api(token).post("/v1/logins", &Value::Null).await;
    assert_eq!(reply.status, 201, "{}", reply.body);
    bridge.url() + reply.body["path"].as_str().unwrap()
}

/// The usual team, on no platform.
fn config() -> String {
    let platforms = Vec::new();
    Team { platforms }.config()
}

fn question(text: &str) -> Value {
    json!({"question": text, "options": ["Staging", "Production"]})
}

fn staging() -> Value {
    json!({"answers": [{"selected": ["Staging"]}]})
}
