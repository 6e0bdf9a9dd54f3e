//! Claude Code's settings: adds the MCP server, allows its tools, and installs the hooks.

use jsonc_parser::cst::CstObject;
use serde_json::json;

use super::hooks::{self, LONG_TIMEOUT, Wanted};
use super::json::{self, input, items, prune};
use super::{Malformed, NAME, Setup};
use crate::hook::claude::{QUESTION_TOOL, WAKE_LIMIT};

/// Claude Code's own limit is 8, which a day away from the desk would pass. It also stops other hooks
/// that loop, so it is raised and not lifted.
const MOST_WAKES: &str = "100";

pub fn server(text: &str, setup: &Setup) -> Result<String, Malformed> {
    // Without `alwaysLoad`, the model sees the tools only if it thinks of searching for them.
    let defaults = json!({"type": "stdio", "alwaysLoad": true});
    json::edit(text, |root| json::server(root, setup, &defaults))
}

pub fn settings(text: &str, setup: &Setup) -> Result<String, Malformed> {
    json::edit(text, |root| {
        hooks::edit(root, setup, wanted_hooks(setup))?;
        raise_wake_limit(root, setup)?;
        allow_tools(root, setup)
    })
}

/// Adds the prompts that will reach chat to `reach`, and returns those that will not.
pub fn routed_prompts(setup: &Setup, reach: &mut Vec<&'static str>) -> Vec<&'static str> {
    let mut stay = Vec::new();
    reach.push("its own questions, after 30 s in the terminal, or at once when you are away");
    if setup.permissions {
        reach.push("permission requests and plans, likewise");
    } else {
        stay.push("permission requests and plans, unless you add --permissions");
    }
    if setup.follow_ups {
        reach.push("the last message of each turn, likewise, which a reply continues");
        reach.push("up to 100 such replies in a row: CLAUDE_CODE_STOP_HOOK_BLOCK_CAP, unless you had set it");
    } else {
        stay.push("the end of a turn, unless you add --follow-ups");
    }
    if !setup.forms.is_empty() {
        reach.push("the named MCP servers' forms, in place of the terminal");
    }
    reach.push("a notification when it waits for anything else");
    stay.push("the forms of each MCP server that you do not name with --forms SERVER");
    stay.push("MCP servers' sign-in pages, and requests with a secret that cannot be masked");
    stay
}

fn wanted_hooks(setup: &Setup) -> Vec<Wanted> {
    // Approving a plan chooses a permission mode, so it comes with the permissions.
    let tools = if setup.permissions { "" } else { QUESTION_TOOL };
    let timeout = LONG_TIMEOUT.as_secs();
    // An answer in the terminal does not end the waiting hook, so these hooks tell it to stop.
    let closing = |event| Wanted::new(event, json!({"timeout": 10}));
    let in_background = |event| Wanted::new(event, json!({"timeout": timeout, "async": true}));
    let mut wanted = vec![
        Wanted::new("PermissionRequest", json!({"timeout": timeout}))
            .matching(tools)
            .delayed(),
        in_background("Notification")
            .matching("permission_prompt|elicitation_dialog|elicitation_url_dialog")
            .delayed(),
        closing("PostToolUse").matching(tools),
        closing("PostToolUseFailure").matching(tools),
        closing("UserPromptSubmit"),
        closing("SubagentStop"),
        closing("SessionEnd"),
    ];
    if setup.follow_ups {
        let waking = Wanted::new("Stop", json!({"timeout": timeout, "asyncRewake": true}));
        let turn_ends = [waking, in_background("StopFailure")];
        wanted.extend(turn_ends.map(|hook| hook.with_flags([hooks::FOLLOW_UPS]).delayed()));
    } else {
        wanted.push(closing("Stop"));
    }
    if !setup.forms.is_empty() {
        let handler = json!({"timeout": timeout, "statusMessage": "waiting for an answer in chat"});
        let servers = setup.forms.iter().flat_map(|server| ["--forms", server]);
        wanted.push(Wanted::new("Elicitation", handler).with_flags(servers));
    }
    wanted
}

/// Sets the limit for follow-ups unless the user has, and takes it out again with them.
fn raise_wake_limit(root: &CstObject, setup: &Setup) -> Result<(), Malformed> {
    if setup.follow_ups {
        let variables = json::object(root, "env")?;
        if variables.get(WAKE_LIMIT).is_none() {
            json::set(&variables, WAKE_LIMIT, &MOST_WAKES.into());
        }
    } else if let Some(variables) = root.object_value("env")
        && json::value(&variables, WAKE_LIMIT) == MOST_WAKES
        && let Some(ours) = variables.get(WAKE_LIMIT)
    {
        ours.remove();
        prune(root, "env");
    }
    Ok(())
}

/// Adds or removes the rule that allows our tools. Without it, each question would first need an
/// approval in the terminal.
fn allow_tools(root: &CstObject, setup: &Setup) -> Result<(), Malformed> {
    let rule = json!(format!("mcp__{NAME}"));
    let existing = root.object_value("permissions").and_then(|permissions| {
        let mut rules = items(&permissions, "allow").into_iter();
        let ours = rules.find(|node| node.to_serde_value().as_ref() == Some(&rule))?;
        Some((permissions, ours))
    });
    match (existing, setup.uninstall) {
        (Some((permissions, ours)), true) => {
            ours.remove();
            prune(&permissions, "allow");
            prune(root, "permissions");
        }
        (None, false) => {
            json::list(&json::object(root, "permissions")?, "allow")?.append(input(&rule));
        }
        _ => {}
    }
    Ok(())
}
