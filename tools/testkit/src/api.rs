//! A plain HTTP caller that shares no code with the bridge's own client.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    url: String,
    token: String,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// The parsed body, or null if it is not JSON.
    pub body: Value,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        // Connections are not pooled, since the bridge may be killed between two requests.
        let http = reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0);
        Self {
            http: http.build().expect("an HTTP client"),
            url: url.to_owned(),
            token: token.to_owned(),
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
            .await
            .expect("a reply")
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(body))
            .await
            .expect("a reply")
    }

    /// Makes an ask, which must be accepted.
    pub async fn ask(&self, request: Value) -> Value {
        let reply = self.post("/v1/asks", &request).await;
        assert_eq!(reply.status, 201, "{}", reply.body);
        reply.body
    }

    /// The ask as it is now.
    pub async fn reload(&self, ask: &Value) -> Value {
        self.get(&Self::path(ask, "")).await.body
    }

    /// The ask once it has settled, which it must.
    pub async fn settled(&self, ask: &Value) -> Value {
        let ask = self.get(&Self::path(ask, "?wait=90")).await.body;
        assert!(ask["resolved_at"].is_string(), "never settled: {ask}");
        ask
    }

    /// The path of an ask, with `rest` after it.
    pub fn path(ask: &Value, rest: &str) -> String {
        format!("/v1/asks/{}{rest}", ask["id"].as_str().expect("an ask"))
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: serde_json::from_slice(&response.bytes().await?).unwrap_or_default(),
        })
    }
}
