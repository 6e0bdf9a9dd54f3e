//! Calling the real Synapse that `cargo xtask e2e matrix` starts.

use std::sync::{LazyLock, mpsc};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use url::Url;

pub const URL_VARIABLE: &str = "ASKBRIDGE_SYNAPSE";
pub const ADMIN_VARIABLE: &str = "ASKBRIDGE_SYNAPSE_ADMIN";
/// People are an application service's users, since only such a service can choose an event's time.
pub const PEOPLE_TOKEN: &str = "people-token-41c7b0d9";
pub const SERVER_NAME: &str = "localhost";

/// A [`StandIn`](crate::StandIn)'s methods are not async, so their requests run here.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    runtime.expect("a runtime")
});
static CLIENT: LazyLock<Client> = LazyLock::new(client);

/// One user of the homeserver. Its methods block, and panic if the homeserver refuses.
#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub token: String,
}

pub fn client() -> Client {
    let builder = Client::builder().no_proxy().tls_built_in_root_certs(false);
    builder.build().expect("a client")
}

pub fn url() -> String {
    variable(URL_VARIABLE)
}

fn variable(name: &str) -> String {
    std::env::var(name).expect("a homeserver; run this test with `cargo xtask e2e matrix`")
}

impl Login {
    pub fn admin() -> Self {
        Self {
            user: format!("@admin:{SERVER_NAME}"),
            token: variable(ADMIN_VARIABLE),
        }
    }

    pub fn new_person(name: &str, shown_name: &str) -> Self {
        let person = Self::person(&format!("@{name}:{SERVER_NAME}"));
        let registration = json!({
            "type": "m.login.application_service", "username": name, "inhibit_login": true,
        });
        run(at(Method::POST, &["_matrix", "client", "v3", "register"])
            .bearer_auth(PEOPLE_TOKEN)
            .json(&registration));
        let path = ["profile", &person.user, "displayname"];
        person.put(&path, json!({"displayname": shown_name}));
        person
    }

    pub fn person(user: &str) -> Self {
        Self {
            user: user.to_owned(),
            token: PEOPLE_TOKEN.to_owned(),
        }
    }

    /// An ordinary account, logged in as the manual says.
    pub fn new_bot(name: &str) -> Self {
        let (user, password) = (format!("@{name}:{SERVER_NAME}"), "a-password-5d1e");
        let account = at(Method::PUT, &["_synapse", "admin", "v2", "users", &user]);
        let settings = json!({"password": password, "displayname": "Askbridge"});
        run(account.bearer_auth(Self::admin().token).json(&settings));
        let login = json!({
            "type": "m.login.password", "password": password,
            "identifier": {"type": "m.id.user", "user": name},
        });
        let login = run(at(Method::POST, &["_matrix", "client", "v3", "login"]).json(&login));
        Self {
            user,
            token: text(&login["access_token"]),
        }
    }

    /// Exempts the user from Synapse's rate limits, or puts them back under those.
    pub fn set_exempt(&self, is_exempt: bool) {
        let method = if is_exempt {
            Method::POST
        } else {
            Method::DELETE
        };
        let path = [
            "_synapse",
            "admin",
            "v1",
            "users",
            &self.user,
            "override_ratelimit",
        ];
        run(at(method, &path)
            .bearer_auth(Self::admin().token)
            .json(&json!({})));
    }

    pub fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Value {
        run(self.request(Method::GET, path).query(query))
    }

    pub fn post(&self, path: &[&str], body: Value) -> Value {
        run(self.request(Method::POST, path).json(&body))
    }

    pub fn put(&self, path: &[&str], body: Value) -> Value {
        run(self.request(Method::PUT, path).json(&body))
    }

    pub fn create_room(&self, settings: Value) -> String {
        text(&self.post(&["createRoom"], settings)["room_id"])
    }

    pub fn join(&self, room: &str) {
        self.post(&["join", room], json!({}));
    }

    /// Sends an event, with the time `at` in milliseconds if one is given, and returns its id.
    pub fn send(&self, room: &str, kind: &str, content: Value, at: Option<i64>) -> String {
        let request = self.request(Method::PUT, &["rooms", room, "send", kind, &fresh_id()]);
        text(&run(request.query(&[("ts", at)]).json(&content))["event_id"])
    }

    pub fn redact(&self, room: &str, event: &str) {
        self.put(&["rooms", room, "redact", event, &fresh_id()], json!({}));
    }

    /// Returns the file's `mxc://` address.
    pub fn upload(&self, content: &[u8]) -> String {
        let request = self.sign(at(Method::POST, &["_matrix", "media", "v3", "upload"]));
        text(&run(request.body(content.to_vec()))["content_uri"])
    }

    pub fn download(&self, address: &str) -> Vec<u8> {
        let (server, id) = address["mxc://".len()..]
            .split_once('/')
            .expect("an address");
        let path = ["_matrix", "client", "v1", "media", "download", server, id];
        fetch(self.sign(at(Method::GET, &path)))
    }

    /// All of a room's events, oldest first.
    pub fn history(&self, room: &str) -> Vec<Value> {
        let (mut events, mut from) = (Vec::new(), None);
        loop {
            let mut query = vec![("dir", "f"), ("limit", "1000")];
            query.extend(from.as_deref().map(|from| ("from", from)));
            let page = self.get(&["rooms", room, "messages"], &query);
            events.extend(page["chunk"].as_array().cloned().unwrap_or_default());
            from = page["end"].as_str().map(str::to_owned);
            if from.is_none() {
                return events;
            }
        }
    }

    pub fn joined_rooms(&self) -> Vec<String> {
        let mut rooms = self.get(&["joined_rooms"], &[]);
        serde_json::from_value(rooms["joined_rooms"].take()).expect("a list of rooms")
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.sign(at(method, &[&["_matrix", "client", "v3"], path].concat()))
    }

    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        let person = Some(&self.user).filter(|_| self.token == PEOPLE_TOKEN);
        request
            .bearer_auth(&self.token)
            .query(&[("user_id", person)])
    }
}

pub fn fresh_id() -> String {
    format!("{:012x}", rand::random::<u64>() >> 16)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn at(method: Method, path: &[&str]) -> RequestBuilder {
    let mut url = Url::parse(&url()).expect("a URL");
    url.path_segments_mut().expect("a base").extend(path);
    CLIENT.request(method, url)
}

fn run(request: RequestBuilder) -> Value {
    serde_json::from_slice(&fetch(request)).expect("JSON")
}

fn fetch(request: RequestBuilder) -> Vec<u8> {
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move {
        let response = async {
            let response = request.send().await?;
            let what = format!("{} {}", response.url().path(), response.status());
            reqwest::Result::Ok((what, response.status(), response.bytes().await?))
        };
        drop(sender.send(response.await));
    });
    let (what, status, body) = receiver.recv().expect("a result").expect("a response");
    assert!(
        status.is_success(),
        "{what}: {}",
        String::from_utf8_lossy(&body)
    );
    body.into()
}
