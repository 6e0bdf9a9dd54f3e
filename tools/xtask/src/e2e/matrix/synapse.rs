//! A Synapse of its own for one run. It federates with nobody.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use askbridge_testkit::matrix::homeserver::{self, PEOPLE_TOKEN, SERVER_NAME};
use askbridge_testkit::until;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Child;

use crate::step;

const PORT: u16 = 8008;
const PASSWORD: &str = "admin-password-90c2";

pub struct Synapse {
    pub url: String,
    pub admin_token: String,
    _process: Child,
    _folder: TempDir,
}

impl Synapse {
    pub async fn start(python: &Path) -> Result<Self> {
        let (folder, url) = (TempDir::new()?, format!("http://127.0.0.1:{PORT}"));
        // JSON is YAML too.
        fs::write(
            folder.path().join("homeserver.yaml"),
            settings().to_string(),
        )?;
        fs::write(folder.path().join("people.yaml"), people().to_string())?;
        let module = |name: &str| {
            let mut command = Command::new(python);
            command.args(["-m", name, "-c", "homeserver.yaml"]);
            command.current_dir(folder.path());
            command
        };
        let mut server = tokio::process::Command::from(module("synapse.app.homeserver"));
        server.stderr(File::create(folder.path().join("log"))?);
        let process = server.kill_on_drop(true).spawn()?;
        let http = homeserver::client();
        let is_up = async || http.get(format!("{url}/health")).send().await.is_ok();
        until("Synapse listens", is_up).await;

        let mut register = module("synapse._scripts.register_new_matrix_user");
        register.args(["--admin", "--user=admin", "--password", PASSWORD, &url]);
        step::read("register an admin", &mut register)?;
        let login = json!({
            "type": "m.login.password", "password": PASSWORD,
            "identifier": {"type": "m.id.user", "user": "admin"},
        });
        let login = http
            .post(format!("{url}/_matrix/client/v3/login"))
            .json(&login);
        let login: Value = login.send().await?.json().await?;
        let token = login["access_token"]
            .as_str()
            .context("the admin cannot log in")?;
        Ok(Self {
            url,
            admin_token: token.to_owned(),
            _process: process,
            _folder: folder,
        })
    }
}

/// The limits on messages, joins and new rooms are Synapse's own defaults.
fn settings() -> Value {
    let unlimited = json!({"per_second": 1000, "burst_count": 1000});
    json!({
        "server_name": SERVER_NAME,
        "listeners": [{
            "port": PORT, "bind_addresses": ["127.0.0.1"], "type": "http",
            "resources": [{"names": ["client"]}],
        }],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": format!("ed25519 a_test {}", "A".repeat(43)),
        "macaroon_secret_key": "macaroon-secret",
        "registration_shared_secret": "registration-secret",
        "app_service_config_files": ["people.yaml"],
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "report_stats": false,
        "bcrypt_rounds": 4,
        "rc_login": {"address": unlimited, "account": unlimited},
    })
}

fn people() -> Value {
    json!({
        "id": "people", "url": null, "as_token": PEOPLE_TOKEN, "hs_token": "unused",
        "sender_localpart": "people", "rate_limited": false,
        "namespaces": {"users": [{"regex": "@person-.*", "exclusive": true}]},
    })
}
