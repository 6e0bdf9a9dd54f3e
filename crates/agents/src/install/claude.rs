//! Claude Code's settings: adds the MCP server, allows its tools, and installs the hooks.

use std::sync::LazyLock;

use askbridge_core::LONGEST_READING;
use jsonc_parser::cst::CstObject;
use regex::Regex;
use serde_json::{Value, json};

use super::json::{self, input, items, prune, value};
use super::{Malformed, NAME, Setup};
use crate::hook::{LONGEST_WAIT, QUESTION_TOOL};

/// Matches a command that may run our hook: a program, an optional `--config`, `hook`, and the
/// servers that an earlier `install` named.
static INVOCATION: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+"#;
    Regex::new(&format!(
        r"({word})(?: --config {word})? hook\b(?: --forms {word})*"
    ))
    .expect("the pattern is valid")
});

const FORM_EVENT: &str = "Elicitation";

/// What the user added before and after our part of a hook's command.
#[derive(Default)]
struct Additions {
    before: String,
    after: String,
}

pub fn server(text: &str, setup: &Setup) -> Result<String, Malformed> {
    // Without `alwaysLoad`, the model sees the tools only if it thinks of searching for them.
    let defaults = json!({"type": "stdio", "alwaysLoad": true});
    json::edit(text, |root| json::server(root, setup, &defaults))
}

pub fn settings(text: &str, setup: &Setup) -> Result<String, Malformed> {
    json::edit(text, |root| {
        hooks(root, setup)?;
        allow_tools(root, setup)
    })
}

/// The hooks to install, each as its event, its matcher, and its handler's settings.
fn wanted_hooks(setup: &Setup) -> Vec<(&'static str, &'static str, Value)> {
    let tools = if setup.permissions { "" } else { QUESTION_TOOL };
    // The hook's timeout is later than the ask can stay open, so that the card closes by itself.
    let timeout = (LONGEST_WAIT + LONGEST_READING).as_secs() + 60;
    let status = "waiting for an answer in chat";
    // An answer in the terminal does not end the waiting hook, so the hooks with these settings
    // tell it to stop.
    let closing_hook = json!({"timeout": 10});
    let mut wanted_hooks = vec![
        ("PermissionRequest", tools, json!({"timeout": timeout})),
        (
            FORM_EVENT,
            "",
            json!({"timeout": timeout, "statusMessage": status}),
        ),
        ("PostToolUse", tools, closing_hook.clone()),
        ("PostToolUseFailure", tools, closing_hook.clone()),
        ("Stop", "", closing_hook.clone()),
        ("SubagentStop", "", closing_hook),
    ];
    wanted_hooks.retain(|(event, ..)| {
        !setup.uninstall && (*event != FORM_EVENT || !setup.forms.is_empty())
    });
    wanted_hooks
}

fn hooks(root: &CstObject, setup: &Setup) -> Result<(), Malformed> {
    let mut missing = wanted_hooks(setup);
    let mut for_new_hooks = Additions::default();
    let hooks = if setup.uninstall {
        root.object_value("hooks")
    } else {
        Some(json::object(root, "hooks")?)
    };
    let Some(hooks) = hooks else {
        return Ok(());
    };
    let mut removed = Vec::new();
    for event in json::keys(&hooks) {
        for (group, handler) in handlers(&hooks, &event) {
            let Some(additions) = additions(&value(&handler, "command"), setup) else {
                continue;
            };
            let command = command(&event, &additions, setup)?;
            if event == "PermissionRequest" {
                for_new_hooks = additions;
            }
            let matcher = value(&group, "matcher");
            let place = (event.as_str(), matcher.as_str().unwrap_or_default());
            if let Some(index) = missing.iter().position(|(e, m, _)| (*e, *m) == place) {
                missing.remove(index);
                json::set(&handler, "command", &command.into());
                continue;
            }
            handler.remove();
            if items(&group, "hooks").is_empty() {
                group.remove();
            }
            removed.push(event.clone());
        }
    }
    for (event, matcher, mut handler) in missing {
        handler["type"] = "command".into();
        handler["command"] = command(event, &for_new_hooks, setup)?.into();
        let mut group = json!({"hooks": [handler]});
        if !matcher.is_empty() {
            group["matcher"] = matcher.into();
        }
        json::list(&hooks, event)?.append(input(&group));
    }
    for event in removed {
        prune(&hooks, &event);
        prune(root, "hooks");
    }
    Ok(())
}

/// Each handler of an event, as a pair of its group and itself.
fn handlers(hooks: &CstObject, event: &str) -> Vec<(CstObject, CstObject)> {
    let objects = |parent: &CstObject, key: &str| -> Vec<CstObject> {
        items(parent, key)
            .iter()
            .filter_map(|n| n.as_object())
            .collect()
    };
    let of_group = |group: CstObject| {
        objects(&group, "hooks")
            .into_iter()
            .map(move |handler| (group.clone(), handler))
    };
    objects(hooks, event)
        .into_iter()
        .flat_map(of_group)
        .collect()
}

/// The command of the hook for `event`.
fn command(event: &str, additions: &Additions, setup: &Setup) -> Result<String, Malformed> {
    let servers = setup.forms.iter().filter(|_| event == FORM_EVENT);
    let words = [setup.program.as_str()]
        .into_iter()
        .chain(setup.arguments("hook"))
        .chain(servers.flat_map(|server| ["--forms", server]));
    let ours = shlex::try_join(words).map_err(|error| Malformed(error.to_string()))?;
    Ok(format!("{}{ours}{}", additions.before, additions.after))
}

/// What the user added to a command that runs our hook. Returns `None` for any other command.
fn additions(command: &Value, setup: &Setup) -> Option<Additions> {
    let command = command.as_str()?;
    let found = INVOCATION.captures(command)?;
    let program = shlex::split(&found[1])?.pop()?;
    let is_ours = program == setup.program || program.rsplit('/').next() == Some(NAME);
    let whole = found.get_match();
    is_ours.then(|| Additions {
        before: command[..whole.start()].to_owned(),
        after: command[whole.end()..].to_owned(),
    })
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
