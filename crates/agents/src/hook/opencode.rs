//! The events that our OpenCode plugin passes on, and the calls that it makes with a decision.
//!
//! An event has OpenCode's `type` and `properties`, and the `session` that the terminal shows. The
//! plugin adds the tool's `call` to a request for permission, and the last `message` to a turn's end.

use serde_json::{Map, Value, json};

use super::event::{items, parse, required, text};
use super::{Action, BadEvent, Decision, Permission, Prompt};

pub struct Event {
    pub session: String,
    pub folder: Option<String>,
    pub title: Option<String>,
    pub kind: Kind,
    given: Value,
}

pub enum Kind {
    Prompt(Box<Prompt>),
    /// Only the terminal can answer. This says what it waits for.
    Dialog(&'static str),
    TurnFailed,
    Ignored,
}

impl Event {
    pub fn read(json: &[u8]) -> Result<Self, BadEvent> {
        let given = parse(json)?;
        let (session, properties) = (&given["session"], &given["properties"]);
        let folder = text(session, "directory");
        let prompt = |prompt| Kind::Prompt(Box::new(prompt));
        let kind = match required(&given, "type")?.as_str() {
            "permission.asked" => {
                let permission = permission(properties, &given["call"], folder.clone())?;
                prompt(Prompt::Permission(permission))
            }
            "question.asked" => prompt(Prompt::Questions(properties["questions"].clone())),
            "permission.v2.asked" => Kind::Dialog("a permission"),
            "question.v2.asked" => Kind::Dialog("an answer to a question"),
            "session.idle" => turn_end(&given["message"]),
            _ => Kind::Ignored,
        };
        Ok(Self {
            session: required(session, "id")?,
            // Until the model has named the conversation, its title is this and the time.
            title: text(session, "title").filter(|title| !title.starts_with("New session - ")),
            folder,
            kind,
            given,
        })
    }

    /// The `url` and `body` of the request to OpenCode that carries out the decision.
    pub fn call(&self, decision: &Decision) -> Option<Value> {
        let properties = &self.given["properties"];
        let call = |url: String, body: Value| Some(json!({"url": url, "body": body}));
        if let Decision::Continue(message) = decision {
            // Without the agent, a conversation in Plan mode would go on in Build mode.
            let last = &self.given["message"]["info"];
            let mut body = json!({
                "agent": last["agent"],
                "model": {"providerID": last["providerID"], "modelID": last["modelID"]},
                "parts": [{"type": "text", "text": message}],
            });
            if let Some(variant) = text(last, "variant") {
                body["variant"] = variant.into();
            }
            return call(format!("/session/{}/prompt_async", self.session), body);
        }
        let id = text(properties, "id")?;
        if self.given["type"] == "permission.asked" {
            let body = match decision {
                Decision::Allow => json!({"reply": "once"}),
                Decision::AllowForSession => json!({"reply": "always"}),
                Decision::Deny(why) => json!({"reply": "reject", "message": why}),
                _ => return None,
            };
            return call(format!("/permission/{id}/reply"), body);
        }
        let questions = || items(&properties["questions"]);
        let answers: Vec<Vec<&String>> = match decision {
            Decision::Answers(answers) => answers
                .iter()
                .map(|answer| answer.given.iter().chain(&answer.notes).collect())
                .collect(),
            // A tool that takes no free text could mistake the reason for one of its options.
            Decision::Deny(_) if questions().any(|question| question["custom"] == false) => {
                return call(format!("/question/{id}/reject"), json!({}));
            }
            // A rejection has no place for its reason, so the reason is given as the answer.
            Decision::Deny(why) => questions().map(|_| vec![why]).collect(),
            _ => return None,
        };
        call(format!("/question/{id}/reply"), json!({"answers": answers}))
    }
}

fn turn_end(message: &Value) -> Kind {
    let info = &message["info"];
    match info["error"]["name"].as_str() {
        Some("MessageAbortedError") => Kind::Ignored,
        Some(_) => Kind::TurnFailed,
        // A turn ends at a tool call only if the user has refused it in the terminal.
        None if info["role"] != "assistant" || info["finish"] == "tool-calls" => Kind::Ignored,
        None => {
            let parts = items(&message["parts"]).filter(|part| part["type"] == "text");
            let texts: Vec<&str> = parts.filter_map(|part| part["text"].as_str()).collect();
            Kind::Prompt(Box::new(Prompt::FollowUp(texts.join("\n\n"))))
        }
    }
}

fn permission(asked: &Value, call: &Value, folder: Option<String>) -> Result<Permission, BadEvent> {
    let (name, metadata) = (required(asked, "permission")?, &asked["metadata"]);
    // The request for an MCP tool, among others, lacks the arguments, so the call's are shown.
    let given = call["args"].as_object().or(metadata.as_object());
    let mut arguments = given.cloned().unwrap_or_default();
    let tool = text(call, "tool").unwrap_or_else(|| name.clone());
    let command = text(metadata, "command").or_else(|| text(&call["args"], "command"));
    let action = match (command, text(metadata, "diff")) {
        (Some(command), _) if tool == "bash" => {
            arguments.remove("command");
            Action::Run { command }
        }
        (_, Some(diff)) if name == "edit" => {
            let (paths, changes) = edited(metadata);
            arguments = changes;
            Action::Edit { paths, diff }
        }
        _ => {
            if !arguments.contains_key("file_path")
                && let Some(path) = arguments.remove("filePath")
            {
                arguments.insert("file_path".to_owned(), path);
            }
            Action::Use {
                tool: usual_name(&tool),
            }
        }
    };
    // Such a request is about something beside the call itself, as `external_directory` is.
    if name != tool && name != "edit" {
        arguments.insert(format!("permission {name}"), asked["patterns"].clone());
    }
    let patterns: Vec<&str> = items(&asked["always"]).filter_map(Value::as_str).collect();
    let rule = format!(
        "{name}: {}, in each conversation of this OpenCode until it is restarted",
        patterns.join(", ")
    );
    Ok(Permission {
        action,
        arguments,
        folder,
        rule: (!patterns.is_empty()).then_some(rule),
    })
}

/// The files of an edit, and the moves and deletions that its diff does not name.
fn edited(metadata: &Value) -> (Vec<String>, Map<String, Value>) {
    let (mut paths, mut changes) = (Vec::new(), Map::new());
    for file in items(&metadata["files"]) {
        let path = text(file, "filePath").unwrap_or_default();
        let moved = text(file, "movePath");
        if let Some(moved) = &moved {
            changes.insert(format!("moves {path} to"), moved.as_str().into());
        } else if file["type"] == "delete" {
            changes.insert(format!("deletes {path}"), true.into());
        }
        paths.extend([path].into_iter().chain(moved));
    }
    if paths.is_empty() {
        paths.extend(text(metadata, "filepath"));
    }
    (paths, changes)
}

/// The tools that only read are known by Claude Code's names for them.
fn usual_name(tool: &str) -> String {
    let name = match tool {
        "read" => "Read",
        "grep" => "Grep",
        "glob" => "Glob",
        other => other,
    };
    name.to_owned()
}
