//! The suites that need more than Rust. A missing part fails its suite; nothing is skipped.

mod approval;
pub mod browser;
pub mod coding_agents;
mod conformance;
mod envelopes;
mod judges;
mod lint;
pub mod matrix;
mod mcp;
mod openapi;
pub mod other_agents;
mod postgres;
mod python_client;
mod receipts;
mod rpc_replay;
mod runner;
mod tour;
mod webhooks;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use self::other_agents::Agent;
pub use self::tour::largest_request;
use crate::node::Node;
use crate::python::Venv;
use crate::workspace::Workspace;
pub use runner::run;

struct Suite {
    name: &'static str,
    about: &'static str,
    run: for<'a> fn(&'a Workspace) -> LocalBoxFuture<'a, Result<()>>,
}

/// They start in this order, so the longest come first.
const SUITES: &[Suite] = &[
    Suite {
        name: "matrix",
        about: "The adapter suite, the scenarios and 50 kills, against a real Synapse",
        run: |workspace| matrix::run(workspace).boxed_local(),
    },
    Suite {
        name: "mcp",
        about: "The official MCP SDKs reply to a comment and get answers, prompt and late, on both transports",
        run: |workspace| mcp::run(workspace).boxed_local(),
    },
    Suite {
        name: "postgres",
        about: "The store suite on PostgreSQL, several nodes, takeovers, outages and moving",
        run: |workspace| postgres::run(workspace).boxed_local(),
    },
    Suite {
        name: "cluster-soak",
        about: "Three nodes under load, through one fault of each kind",
        run: |workspace| postgres::soak(workspace).boxed_local(),
    },
    Suite {
        name: "python",
        about: "The Python client, and its LangGraph, OpenHands and evidence helpers",
        run: |workspace| python_client::run(workspace).boxed_local(),
    },
    Suite {
        name: "approval",
        about: "Tool approval in the real OpenAI Agents SDK, Pydantic AI and Vercel AI SDK",
        run: |workspace| approval::run(workspace).boxed_local(),
    },
    Suite {
        name: "coding-agents",
        about: "The real Claude Code and Codex, set up by `askbridge install`, get pressed answers",
        run: |workspace| coding_agents::run(workspace).boxed_local(),
    },
    Suite {
        name: "codex",
        about: "The real Codex's questions, permissions, plans and follow-ups, answered from chat",
        run: |workspace| other_agents::run(workspace, Agent::Codex).boxed_local(),
    },
    Suite {
        name: "opencode",
        about: "The real OpenCode's questions, permissions and follow-ups, answered from chat",
        run: |workspace| other_agents::run(workspace, Agent::Opencode).boxed_local(),
    },
    Suite {
        name: "gemini",
        about: "The real Gemini CLI asks, notifies and takes follow-ups",
        run: |workspace| other_agents::run(workspace, Agent::Gemini).boxed_local(),
    },
    Suite {
        name: "openapi",
        about: "schemathesis against /openapi.json",
        run: |workspace| openapi::run(workspace).boxed_local(),
    },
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
        name: "conformance",
        about: "MCP's conformance scenarios that need no fixture tools",
        run: |workspace| conformance::run(workspace).boxed_local(),
    },
    Suite {
        name: "webhooks",
        about: "Our webhooks and their retries, verified by the standardwebhooks package",
        run: |workspace| webhooks::run(workspace).boxed_local(),
    },
    Suite {
        name: "receipts",
        about: "PyJWT verifies receipts across a rotation, finds a corrected proposal, and refuses altered ones",
        run: |workspace| receipts::run(workspace).boxed_local(),
    },
    Suite {
        name: "rpc-replay",
        about: "A recorded exchange with OpenClaw, replayed against /v1/rpc",
        run: |workspace| rpc_replay::run(workspace).boxed_local(),
    },
    Suite {
        name: "browser",
        about: "The inbox in headless Chromium, with axe-core",
        run: |workspace| browser::run(workspace).boxed_local(),
    },
    Suite {
        name: "lint",
        about: "ruff and mypy on the Python source, and eslint and tsc on the JavaScript",
        run: |workspace| lint::run(workspace).boxed_local(),
    },
];

/// Runs one suite in this process.
pub async fn run_here(workspace: &Workspace, name: &str) -> Result<()> {
    let suite = SUITES.iter().find(|suite| suite.name == name);
    (suite.context("there is no such suite")?.run)(workspace).await
}

/// Installs now what the suites would install when they first run.
pub fn fetch(workspace: &Workspace) -> Result<()> {
    for package in [
        approval::PACKAGE,
        mcp::PACKAGE,
        coding_agents::PACKAGE,
        other_agents::PACKAGE,
    ] {
        Node::new(workspace, package)?;
    }
    for requirements in [
        approval::REQUIREMENTS,
        judges::REQUIREMENTS,
        matrix::REQUIREMENTS,
        mcp::REQUIREMENTS,
        openapi::REQUIREMENTS,
    ] {
        Venv::new(workspace, requirements)?;
    }
    python_client::environment(workspace).map(drop)
}

pub fn names() -> PossibleValuesParser {
    let value = |suite: &Suite| PossibleValue::new(suite.name).help(suite.about);
    PossibleValuesParser::new(SUITES.iter().map(value))
}
