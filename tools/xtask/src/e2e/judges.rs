//! What the real binary sent to each stand-in, before judges that do not share our misreadings.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::Team;

use super::tour;
use crate::platform::kind;
use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub const REQUIREMENTS: &str = "tools/xtask/assets/judges/requirements.txt";

pub async fn run(workspace: &Workspace) -> Result<()> {
    let specs = workspace.shared("specs")?;
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let binary = workspace.binary(Profile::Debug)?;
    let mut failures = Vec::new();
    for platform in Team::on_all_three().await.platforms {
        let (kind, world) = (kind(&platform), platform.world());
        tour::run(&binary, &platform).await;
        let recording = workspace.folder("recordings")?.join(format!("{kind}.json"));
        fs::write(&recording, serde_json::to_vec_pretty(&world.recording())?)?;
        println!("{} requests to {kind}", world.requests().len());

        let violations = world.violations().into_iter();
        failures.extend(violations.map(|what| format!("the {kind} stand-in refused: {what}")));
        let mut judge = venv.python();
        judge.arg(format!("tools/xtask/assets/judges/judge_{kind}.py"));
        let verdict = step::run("satisfy a judge", judge.arg(recording).arg(&specs));
        failures.extend(verdict.err().map(|error| format!("{error:#}")));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
