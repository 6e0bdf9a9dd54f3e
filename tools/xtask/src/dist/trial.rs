//! What every installed binary must do.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge, Team, eventually};
use reqwest::redirect::Policy;
use tokio::process::Command;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(90);
const QUESTION: &str = "Where should v1.4 go first?";

/// The main job from the command line, and the inbox.
pub async fn run(way: &str, binary: &Path) -> Result<()> {
    let serving = Serving::start(binary).await?;
    let ask = ["ask", QUESTION, "-o", "Staging", "-o", "Production"];
    let result = async {
        serving
            .gets_pressed_answer(serving.bridge.client(AGENT_TOKEN, &ask))
            .await?;
        serves_inbox(&serving.bridge).await
    };
    result
        .await
        .with_context(|| format!("{way}: the log says\n{}", serving.bridge.log()))?;
    println!("ok: {way}");
    Ok(())
}

/// The main job from the Python client.
pub async fn run_client(binary: &Path, python: &Path) -> Result<()> {
    let serving = Serving::start(binary).await?;
    let program = format!(
        "from askbridge import Client\n\
         print(*Client().ask({QUESTION:?}, ['Staging', 'Production']).answer.selected)"
    );
    let mut client = Command::new(python);
    client.args(["-c", &program]).env_clear();
    client.env("ASKBRIDGE_URL", serving.bridge.url());
    client.env("ASKBRIDGE_TOKEN", AGENT_TOKEN);
    client.current_dir(serving.bridge.home());
    serving.gets_pressed_answer(client).await?;
    println!("ok: the wheel's client");
    Ok(())
}

/// Started and stopped by its own commands, since under `uvx` the bridge is not our child.
struct Serving {
    bridge: Bridge,
    team: Team,
}

impl Serving {
    async fn start(binary: &Path) -> Result<Self> {
        let team = Team::on_all_three().await;
        let bridge = Bridge::prepare(binary, &team.config());
        let mut serve = bridge.command(&["serve"]);
        serve.stderr(File::create(bridge.home().join("serve.log"))?);
        let mut child = serve.kill_on_drop(false).spawn()?;
        let serving = Self { bridge, team };
        let presence = serving.bridge.home().join("data/bridge.json");
        let listens = eventually("the bridge listens", || match child.try_wait() {
            Ok(None) => presence.exists().then_some(true),
            _ => Some(false),
        });
        ensure!(listens.await, "the bridge exited: {}", serving.bridge.log());
        serving.bridge.ready().await;
        Ok(serving)
    }

    async fn gets_pressed_answer(&self, mut asker: Command) -> Result<()> {
        let asker = asker.stdout(Stdio::piped()).stderr(Stdio::piped());
        let asker = asker.kill_on_drop(true).spawn()?;
        let here = &self.team.platforms[0];
        let has_buttons = || {
            here.world()
                .find(|card| card.control("1. Staging").is_some())
        };
        let card = eventually("a card is posted", has_buttons).await;
        here.press(&here.ana, &card, "1. Staging").await;
        let output = timeout(PATIENCE, asker.wait_with_output()).await??;
        ensure!(
            output.status.success() && output.stdout == b"Staging\n",
            "the agent did not get the pressed answer: {output:?}"
        );
        Ok(())
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        drop(self.bridge.command(&["stop"]).as_std_mut().output());
    }
}

async fn serves_inbox(bridge: &Bridge) -> Result<()> {
    let http = reqwest::Client::builder().no_proxy();
    let http = http.redirect(Policy::none()).build()?;
    let link = bridge.client(ANA_TOKEN, &["login"]).output().await?;
    ensure!(link.status.success(), "there is no sign-in link: {link:?}");
    let signed_in = http.post(str::from_utf8(&link.stdout)?.trim());
    let signed_in = signed_in.send().await?;
    let header = |name: &str| {
        let value = signed_in.headers().get(name).and_then(|v| v.to_str().ok());
        value.with_context(|| format!("signing in gave no {name}"))
    };
    let cookie = header("set-cookie")?.split(';').next().unwrap_or_default();
    let key = header("location")?.trim_start_matches("/#key=");
    for (path, expected) in [
        ("/", "/assets/app.js"),
        ("/assets/app.js", "import "),
        ("/inbox/asks?status=answered", QUESTION),
    ] {
        let request = http.get(bridge.url() + path).header("cookie", cookie);
        let body = request.header("x-askbridge-key", key).send().await?;
        let body = body.text().await?;
        ensure!(body.contains(expected), "{path} lacks {expected}: {body}");
    }
    Ok(())
}
