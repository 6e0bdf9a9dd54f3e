//! One of Claude Code's tool calls as a prompt, and a decision as the hook's output.

use serde_json::{Map, Value, json};

use super::{PLAN_TOOL, QUESTION_TOOL, output};
use crate::Unsupported;
use crate::hook::{Action, Answered, BadEvent, Decision, Permission, Prompt, digest};
use crate::object::Object;

pub struct Call {
    /// The call's name, which is safe in a file name and the same in each event about the call.
    pub name: String,
    /// Whether the event comes before Claude Code decides to prompt, so that no dialog is open.
    pub is_early: bool,
    tool: String,
    input: Value,
    folder: Option<String>,
    suggestions: Vec<Value>,
}

impl Call {
    pub(super) fn read(event: &Object, thread: &str) -> Result<Self, BadEvent> {
        let tool = event.text("tool_name");
        let tool = tool.ok_or(BadEvent::Lacks("tool_name"))?;
        let input = event.get::<Value>("tool_input").filter(Value::is_object);
        let input = input.ok_or(BadEvent::Lacks("tool_input"))?;
        Ok(Self {
            name: format!("{thread}-{}", identity(&tool, &input)),
            is_early: event.text("hook_event_name").as_deref() == Some("PreToolUse"),
            folder: event.text("cwd"),
            suggestions: event.get("permission_suggestions").unwrap_or_default(),
            tool,
            input,
        })
    }

    /// Whether this is a call of `tool` with `input`.
    pub(super) fn is(&self, tool: &str, input: &Value) -> bool {
        self.name.ends_with(&identity(tool, input))
    }

    pub fn prompt(&self) -> Result<Prompt, Unsupported> {
        Ok(match self.tool.as_str() {
            QUESTION_TOOL => {
                let mut texts = self.question_texts();
                texts.sort_unstable();
                if texts.windows(2).any(|pair| pair[0] == pair[1]) {
                    return Err(Unsupported::because("two questions have the same text"));
                }
                Prompt::Questions(self.input["questions"].clone())
            }
            PLAN_TOOL => {
                let plan = self.input["plan"].as_str();
                Prompt::Plan(plan.ok_or(Unsupported::because("it holds no plan"))?.into())
            }
            _ => Prompt::Permission(self.permission()),
        })
    }

    /// What the hook prints.
    pub fn output(&self, decision: &Decision) -> Value {
        let (mut input, mut updates, mut message) = (None, None, None);
        match decision {
            Decision::Allow => {}
            Decision::AllowForSession => updates = self.session_rule().map(|(_, updates)| updates),
            Decision::ApprovePlan { accepts_edits } => {
                let mode = if *accepts_edits {
                    "acceptEdits"
                } else {
                    "default"
                };
                // Claude Code ignores the approval of a plan that comes without the input.
                input = Some(self.input.clone());
                updates = Some(vec![set_mode(mode)]);
            }
            Decision::Answers(answers) => input = Some(self.answered_input(answers)),
            Decision::Deny(text) | Decision::Continue(text) => message = Some(text),
        }
        let behavior = if message.is_some() { "deny" } else { "allow" };
        let fields = Object::default().with("updatedInput", input);
        if self.is_early {
            let fields = fields
                .with("permissionDecision", behavior)
                .with("permissionDecisionReason", message);
            return output("PreToolUse", &fields);
        }
        let decision = fields
            .with("behavior", behavior)
            .with("updatedPermissions", updates)
            .with("message", message);
        output("PermissionRequest", &json!({"decision": decision}))
    }

    fn permission(&self) -> Permission {
        let text = |name: &str| self.input[name].as_str().map(str::to_owned);
        let edit = || {
            let (old, new) = (text("old_string")?, text("new_string")?);
            Some(Action::replacement(text("file_path")?, &old, &new))
        };
        let (action, held): (_, &[&str]) = match self.tool.as_str() {
            "Bash" => (
                text("command").map(|command| Action::Run { command }),
                &["command"],
            ),
            "Edit" => (edit(), &["file_path", "old_string", "new_string"]),
            "Write" => (
                text("file_path")
                    .zip(text("content"))
                    .map(|(path, content)| Action::Write { path, content }),
                &["file_path", "content"],
            ),
            _ => (None, &[]),
        };
        let mut arguments = self.input.as_object().cloned().unwrap_or_default();
        if action.is_some() {
            // Claude Code fills in `replace_all: false`, which says nothing.
            arguments.retain(|name, value| {
                !held.contains(&name.as_str()) && (name != "replace_all" || *value != false)
            });
        }
        let tool = self.tool.clone();
        Permission {
            action: action.unwrap_or(Action::Use { tool }),
            arguments,
            folder: self.folder.clone(),
            rule: self.session_rule().map(|(shown, _)| shown),
        }
    }

    /// The suggested rules, as the card shows them and as the updates that apply them. The updates
    /// are made anew from what is shown, and only for the session, so no settings file is written.
    fn session_rule(&self) -> Option<(String, Vec<Value>)> {
        let allows = |each: &&Value| each["type"] == "addRules" && each["behavior"] == "allow";
        let suggested = self.suggestions.iter().filter(allows);
        let suggested = suggested.filter_map(|each| each["rules"].as_array());
        let (shown, rules): (Vec<String>, Vec<Value>) =
            suggested.flatten().filter_map(rule).unzip();
        if !rules.is_empty() {
            let update = json!({
                "type": "addRules", "rules": rules, "behavior": "allow", "destination": "session",
            });
            return Some((shown.join(", "), vec![update]));
        }
        let accept_edits = set_mode("acceptEdits");
        let shown = "Mode acceptEdits: files in the working folders are changed without asking";
        (self.suggestions == [accept_edits.clone()]).then(|| (shown.to_owned(), vec![accept_edits]))
    }

    fn answered_input(&self, answered: &[Answered]) -> Value {
        let (mut answers, mut annotations) = (Map::new(), Map::new());
        // The keys are Claude Code's own texts, since the ask's may be trimmed or masked.
        for (text, answer) in self.question_texts().into_iter().zip(answered) {
            answers.insert(text.to_owned(), answer.given.join(", ").into());
            if let Some(notes) = &answer.notes {
                annotations.insert(text.to_owned(), json!({"notes": notes}));
            }
        }
        let mut input = self.input.clone();
        input["answers"] = answers.into();
        input["annotations"] = annotations.into();
        input
    }

    fn question_texts(&self) -> Vec<&str> {
        let questions = self.input["questions"].as_array().into_iter().flatten();
        questions
            .map(|each| each["question"].as_str().unwrap_or_default())
            .collect()
    }
}

/// A digest of what stays the same from a call's prompt to its result.
fn identity(tool: &str, input: &Value) -> String {
    let lasting = match tool {
        QUESTION_TOOL => &input["questions"],
        PLAN_TOOL => &Value::Null,
        _ => input,
    };
    digest(&json!([tool, lasting]))
}

/// A suggested rule as Claude Code's settings spell it, and as an update holds it.
fn rule(suggested: &Value) -> Option<(String, Value)> {
    let tool = suggested["toolName"].as_str()?;
    Some(match suggested["ruleContent"].as_str() {
        Some(content) => (
            format!("{tool}({content})"),
            json!({"toolName": tool, "ruleContent": content}),
        ),
        None => (tool.to_owned(), json!({"toolName": tool})),
    })
}

fn set_mode(mode: &str) -> Value {
    json!({"type": "setMode", "mode": mode, "destination": "session"})
}
