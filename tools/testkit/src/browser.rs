//! A person's browser, as far as signing in to the inbox goes.

use reqwest::{Client, Method, RequestBuilder, redirect};
use serde_json::Value;

use crate::{Bridge, Reply};

/// What the page holds once it has signed in.
pub struct Browser {
    pub url: String,
    pub cookie: String,
    pub key: String,
}

impl Browser {
    /// It follows no redirect, since the one from a link holds the key.
    pub fn http() -> Client {
        let builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none());
        builder.build().expect("an HTTP client")
    }

    /// A one-time link for the owner of `token`.
    pub async fn link(bridge: &Bridge, token: &str) -> String {
        let reply = bridge.api(token).post("/v1/logins", &Value::Null).await;
        assert_eq!(reply.status, 201, "{}", reply.body);
        bridge.url() + reply.body["path"].as_str().expect("a path")
    }

    pub async fn sign_in(bridge: &Bridge, token: &str) -> Self {
        Self::open(bridge, &Self::link(bridge, token).await).await
    }

    /// Spends `link`, wherever it leads, and then makes its requests to `bridge`.
    pub async fn open(bridge: &Bridge, link: &str) -> Self {
        let reply = Reply::to(Self::http().post(link)).await.expect("a reply");
        assert_eq!(reply.status, 303);
        let header = |name: &str| reply.headers[name].to_str().expect("an ASCII header");
        let cookie = header("set-cookie").split(';').next();
        let key = header("location").strip_prefix("/#key=");
        Self {
            url: bridge.url(),
            cookie: cookie.expect("a cookie").to_owned(),
            key: key.expect("a key").to_owned(),
        }
    }

    /// With another site's cookie too, since cookies go to every port of a host.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = Self::http().request(method, format!("{}{path}", self.url));
        request
            .header("cookie", format!("theme=dark; {}", self.cookie))
            .header("x-askbridge-key", &self.key)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
            .await
            .expect("a reply")
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        let request = self.request(Method::POST, path).json(body);
        Reply::to(request).await.expect("a reply")
    }
}
