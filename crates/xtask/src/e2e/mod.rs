//! The suites that need more than Rust. A missing part fails its suite; nothing is skipped.

mod browser;
pub mod coding_agents;
mod conformance;
mod envelopes;
mod judges;
mod lint;
mod mcp;
mod openapi;
mod python_client;
mod rpc_replay;
mod tour;
mod webhooks;

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::workspace::Workspace;

struct Suite {
    name: &'static str,
    about: &'static str,
    run: for<'a> fn(&'a Workspace) -> LocalBoxFuture<'a, Result<()>>,
}

const SUITES: &[Suite] = &[
    Suite {
        name: "judges",
        about: "Every kind of card, checked by specs and libraries that others wrote",
        run: |workspace| judges::run(workspace).boxed_local(),
    },
    Suite {
        name: "envelopes",
        about: "Slack's own test payloads, read by our parser",
        run: |workspace| envelopes::run(workspace).boxed_local(),
    },
    Suite {
        name: "mcp",
        about: "The official MCP SDKs get pressed answers, prompt and late, on both transports",
        run: |workspace| mcp::run(workspace).boxed_local(),
    },
    Suite {
        name: "conformance",
        about: "MCP's conformance scenarios that need no fixture tools",
        run: |workspace| conformance::run(workspace).boxed_local(),
    },
    Suite {
        name: "python",
        about: "The Python client, and its LangGraph, OpenHands and evidence helpers",
        run: |workspace| python_client::run(workspace).boxed_local(),
    },
    Suite {
        name: "webhooks",
        about: "Our webhooks and their retries, verified by the standardwebhooks package",
        run: |workspace| webhooks::run(workspace).boxed_local(),
    },
    Suite {
        name: "openapi",
        about: "schemathesis against /openapi.json",
        run: |workspace| openapi::run(workspace).boxed_local(),
    },
    Suite {
        name: "rpc-replay",
        about: "A recorded exchange with OpenClaw, replayed against /v1/rpc",
        run: |workspace| rpc_replay::run(workspace).boxed_local(),
    },
    Suite {
        name: "coding-agents",
        about: "The real Claude Code and Codex, set up by `askbridge install`, get pressed answers",
        run: |workspace| coding_agents::run(workspace).boxed_local(),
    },
    Suite {
        name: "browser",
        about: "The inbox in headless Chromium, with axe-core",
        run: |workspace| browser::run(workspace).boxed_local(),
    },
    Suite {
        name: "lint",
        about: "ruff and mypy on the Python source, and eslint on the JavaScript",
        run: |workspace| lint::run(workspace).boxed_local(),
    },
];

/// Runs the named suites, or all, and goes on after a failure.
pub async fn run(workspace: &Workspace, names: &[String]) -> Result<()> {
    let is_wanted = |suite: &&Suite| names.is_empty() || names.iter().any(|n| n == suite.name);
    let (mut passed, mut failed) = (0, Vec::new());
    for suite in SUITES.iter().filter(is_wanted) {
        println!("--- {}: {}", suite.name, suite.about);
        let started = Instant::now();
        // The test kit fails by panicking.
        let result = AssertUnwindSafe((suite.run)(workspace)).catch_unwind();
        match (result.await).unwrap_or_else(|_| Err(anyhow!("see the panic above"))) {
            Ok(()) => {
                println!("ok {} ({} s)\n", suite.name, started.elapsed().as_secs());
                passed += 1;
            }
            Err(error) => {
                println!("FAILED {}: {error:#}\n", suite.name);
                failed.push(suite.name);
            }
        }
    }
    println!("{passed} passed, {} failed", failed.len());
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

pub fn names() -> PossibleValuesParser {
    let value = |suite: &Suite| PossibleValue::new(suite.name).help(suite.about);
    PossibleValuesParser::new(SUITES.iter().map(value))
}
