//! `codex exec`.

use anyhow::Result;
use serde_json::json;
use tokio::process::Child;

use super::Programs;
use super::rig::{ASK_USER, BOOK, Rig, questions};

pub async fn run(programs: &Programs) -> Result<()> {
    println!("Codex: ask_user");
    let rig = Rig::new(programs, ASK_USER, questions()).await;
    let codex = start(programs, &rig, "").await?;
    rig.press("2. SQLite").await;
    rig.finish(codex, r#""selected":["SQLite"]"#, 1).await?;

    form(programs, "legacy", "request").await?;
    form(programs, "any", "round trip").await
}

async fn form(programs: &Programs, era: &str, way: &str) -> Result<()> {
    println!("Codex: a wrapped server's form, by {way}");
    let rig = Rig::new(programs, BOOK, json!({})).await;
    let (askbridge, config) = (&programs.askbridge, rig.bridge.config_file());
    let (node, server) = (&programs.node, &programs.form_server);
    let wrapped = format!(
        "[mcp_servers.travel]\ncommand = {askbridge:?}\n\
         args = ['--config', {config:?}, 'mcp', '--', {node:?}, {server:?}, {era:?}]\n\
         required = true\ndefault_tools_approval_mode = 'approve'\n"
    );
    let codex = start(programs, &rig, &wrapped).await?;
    rig.card("From MCP server travel").await;
    rig.press("2. Aisle").await;
    rig.finish(codex, &format!("Booked Aisle by {way}"), 1)
        .await
}

async fn start(programs: &Programs, rig: &Rig, more_config: &str) -> Result<Child> {
    let config = format!(
        "model = 'scripted'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeedback.enabled = false\n\
         features = {{ plugins = false, apps = false }}\n\
         [model_providers.scripted]\nname = 'Scripted'\nwire_api = 'responses'\n\
         base_url = '{}/v1'\n{more_config}",
        rig.model.url
    );
    rig.write(".codex/config.toml", &config)?;
    rig.askbridge(&["install", "codex"]).await?;
    let mut codex = rig.command(&programs.codex)?;
    Ok(codex
        .args(["exec", "--skip-git-repo-check", "go"])
        .spawn()?)
}
