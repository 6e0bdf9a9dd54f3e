//! OpenCode's plugin, which adds the MCP server and runs the hook.

use serde_json::Value;

use super::hooks::{DELAY, SWITCHES, USUAL_DELAY, chosen_flags};
use super::{Malformed, Setup};

const PLUGIN: &str = include_str!("../../assets/opencode.js");
const MARK: &str = "// Written by `askbridge install opencode`";
const SERVER: &str = "const SERVER = ";
const HOOK: &str = "const HOOK = ";

/// Returns the plugin's text, which is empty if it is to be removed.
pub fn plugin(text: &str, setup: &Setup) -> Result<String, Malformed> {
    if !text.trim().is_empty() && !text.starts_with(MARK) {
        let why = "it is not the plugin that askbridge writes; rename it";
        return Err(Malformed(why.to_owned()));
    }
    if setup.uninstall {
        return Ok(String::new());
    }
    let (server, hook) = (list(text, SERVER)?, list(text, HOOK)?);
    let server = setup.server_arguments(server.iter().map(String::as_str));
    let hook = hook_arguments(&hook, setup);
    let line = |line: &str| {
        let (start, arguments) = match line {
            _ if line.starts_with(SERVER) => (SERVER, &server),
            _ if line.starts_with(HOOK) => (HOOK, &hook),
            _ => return format!("{line}\n"),
        };
        let words = [setup.program.as_str()].into_iter();
        let words: Value = words.chain(arguments.iter().copied()).collect();
        format!("{start}{words};\n")
    };
    Ok(PLUGIN.lines().map(line).collect())
}

/// The hook's arguments. Flags that the user added to `earlier` are kept.
fn hook_arguments<'a>(earlier: &'a [String], setup: &'a Setup) -> Vec<&'a str> {
    let earlier = earlier.iter().map(String::as_str);
    let mut words = earlier.skip_while(|word| *word != "hook").skip(1);
    let mut added: Vec<&str> = Vec::new();
    while let Some(word) = words.next() {
        if word == "--client" {
            words.next();
        } else if !SWITCHES.contains(&word) {
            added.push(word);
        }
    }
    let mut arguments: Vec<&str> = setup.arguments("hook").collect();
    arguments.extend(chosen_flags("opencode", setup));
    if !added.iter().any(|word| word.starts_with(DELAY)) {
        arguments.extend([DELAY, USUAL_DELAY]);
    }
    arguments.extend(added);
    arguments
}

/// The list of strings that follows `start` in an earlier plugin, however it has been formatted.
fn list(text: &str, start: &str) -> Result<Vec<String>, Malformed> {
    let Some((_, rest)) = text.split_once(start) else {
        return Ok(Vec::new());
    };
    let list = rest.find("];").map(|end| &rest[..=end]).unwrap_or_default();
    let parsed = jsonc_parser::cst::CstRootNode::parse(list, &Default::default()).ok();
    let words = parsed.and_then(|root| serde_json::from_value(root.to_serde_value()?).ok());
    let name = start.trim_start_matches("const ").trim_end_matches(" = ");
    words.ok_or_else(|| Malformed::wrong_type(name, "a list of strings"))
}
