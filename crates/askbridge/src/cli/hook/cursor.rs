//! Cursor's side of the hook.

use std::path::Path;

use askbridge_agents::hook::cursor;

use super::Hook;
use super::blocking::Run;

pub async fn run(hook: &Hook, config: Option<&Path>, input: &[u8]) -> anyhow::Result<()> {
    let run = Run {
        hook,
        config,
        input,
        client: "cursor",
        tells_of_finish: true,
        output: cursor::output,
    };
    run.handle(cursor::read(input)?, || true).await
}
