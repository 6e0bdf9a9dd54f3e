//! Cursor's `mcp.json` and `hooks.json`.

use jsonc_parser::cst::CstObject;
use serde_json::json;

use super::hooks::{Installed, LONG_TIMEOUT, SHORT_TIMEOUT, Wanted, chosen_flags};
use super::json::{self, input, items, prune, value};
use super::{Malformed, Setup};

pub fn server(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let defaults = json!({"type": "stdio", "env": setup.references("env:")});
    json::edit(text, |root| json::server(root, setup, &defaults))
}

/// Cursor lists an event's handlers directly, with no groups between.
pub fn hooks(text: &str, setup: &Setup) -> Result<String, Malformed> {
    json::edit(text, |root| {
        if setup.uninstall {
            remove(root, setup);
            return Ok(());
        }
        if root.get("version").is_none() {
            json::set(root, "version", &json!(1));
        }
        let hooks = json::object(root, "hooks")?;
        for wanted in wanted_hooks(setup) {
            let list = json::list(&hooks, wanted.event)?;
            match ours(&hooks, wanted.event, setup).pop() {
                Some((handler, installed)) => {
                    let command = wanted.command(&installed, setup)?;
                    json::set(&handler, "command", &command.into());
                }
                None => {
                    let mut handler = wanted.handler.clone();
                    handler["command"] = wanted.command(&Installed::default(), setup)?.into();
                    list.append(input(&handler));
                }
            }
        }
        Ok(())
    })
}

fn wanted_hooks(setup: &Setup) -> [Wanted; 4] {
    let hook = |event, handler| {
        let flags = chosen_flags("cursor", setup);
        Wanted::new(event, handler).with_flags(flags)
    };
    let brief = |event| hook(event, json!({"timeout": SHORT_TIMEOUT.as_secs()}));
    // Cursor would otherwise take only five replies in a row.
    let stop = json!({"timeout": LONG_TIMEOUT.as_secs(), "loop_limit": null});
    [
        brief("beforeSubmitPrompt"),
        brief("afterAgentResponse"),
        hook("stop", stop).delayed(),
        brief("sessionEnd"),
    ]
}

/// The key `hooks` stays even if it is empty, because Cursor's format requires it.
fn remove(root: &CstObject, setup: &Setup) {
    let Some(hooks) = root.object_value("hooks") else {
        return;
    };
    for event in json::keys(&hooks) {
        for (handler, _) in ours(&hooks, &event, setup) {
            handler.remove();
            prune(&hooks, &event);
        }
    }
}

fn ours(hooks: &CstObject, event: &str, setup: &Setup) -> Vec<(CstObject, Installed)> {
    let handlers = items(hooks, event).into_iter();
    let read = |handler: CstObject| {
        let installed = Installed::read(&value(&handler, "command"), setup)?;
        Some((handler, installed))
    };
    handlers
        .filter_map(|node| read(node.as_object()?))
        .collect()
}
