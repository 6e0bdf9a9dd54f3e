//! Slack's own test payloads, through the adapter.

use anyhow::{Result, ensure};

use crate::step;
use crate::workspace::Workspace;

pub async fn run(workspace: &Workspace) -> Result<()> {
    let mut test = workspace.cargo("test");
    test.env("ASKBRIDGE_SPECS", workspace.shared("specs")?);
    test.args(["--test", "slack", "--", "--ignored", "outside"]);
    let printed = step::read("read Slack's envelopes", &mut test)?;
    // A filter that matches nothing also exits with 0.
    let is_pass = |line: &&str| line.starts_with("test outside::") && line.ends_with("... ok");
    let passes: Vec<&str> = printed.lines().filter(is_pass).collect();
    ensure!(!passes.is_empty(), "no test ran:\n{printed}");
    println!("{}", passes.join("\n"));
    Ok(())
}
