//! What Codex's app server asks of its clients. It asks them all, and takes the first reply.

use serde_json::{Map, Value, json};

use crate::hook::event::{items, text};
use crate::hook::{Action, Decision, Permission, Prompt};

/// The parameters that a card shows in another way, or that only serve the protocol. It shows all
/// others, so that nothing that a later Codex adds is approved unseen.
const UNSHOWN: [&str; 12] = [
    "threadId",
    "turnId",
    "itemId",
    "approvalId",
    "startedAtMs",
    "command",
    "cwd",
    "commandActions",
    "availableDecisions",
    "proposedExecpolicyAmendment",
    "proposedNetworkPolicyAmendments",
    "_meta",
];
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
const SHELLS: [&str; 3] = ["sh", "bash", "zsh"];

/// A request that a person has to answer.
pub struct Request {
    kind: Kind,
    params: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Command,
    FileChange,
    McpCall,
    Questions,
    /// One that only the terminal can answer, and what it waits for.
    Other(&'static str),
}

pub enum Wanted {
    Prompt(Box<Prompt>),
    /// Only the terminal can give it. This says what it is.
    InTerminal(&'static str),
}

pub struct Reply {
    /// The parameters of a `turn/steer` to send first, since a refusal has no place for its reason.
    pub steer: Option<Value>,
    pub result: Value,
}

impl Request {
    /// Returns `None` for a request that is meant for the terminal program, and not for its user.
    pub fn read(method: &str, params: Value) -> Option<Self> {
        let kind = match method {
            "item/commandExecution/requestApproval" => Kind::Command,
            "item/fileChange/requestApproval" => Kind::FileChange,
            "item/tool/requestUserInput" => Kind::Questions,
            "item/permissions/requestApproval" => Kind::Other("wider permissions"),
            "mcpServer/elicitation/request" => {
                match params["_meta"]["codex_approval_kind"].as_str() {
                    Some("mcp_tool_call") => Kind::McpCall,
                    _ => Kind::Other("an answer to an MCP server"),
                }
            }
            _ => return None,
        };
        Some(Self { kind, params })
    }

    pub fn thread(&self) -> &str {
        self.params["threadId"].as_str().unwrap_or_default()
    }

    /// Whether [`Self::wanted`] needs the turn, because the request only refers to one of its items.
    pub fn needs_turn(&self) -> bool {
        self.kind == Kind::FileChange
    }

    /// `folder` is the conversation's.
    pub fn wanted(&self, turn: &Value, folder: Option<String>) -> Wanted {
        let (prompt, otherwise) = match self.kind {
            Kind::Command => (self.command(), "a permission"),
            Kind::FileChange => (self.file_change(turn, folder), "permission to edit files"),
            Kind::McpCall => (self.mcp_call(), "permission to use a tool"),
            Kind::Questions => (self.questions(), "a secret"),
            Kind::Other(subject) => (None, subject),
        };
        prompt.map_or(Wanted::InTerminal(otherwise), |prompt| {
            Wanted::Prompt(Box::new(prompt))
        })
    }

    pub fn reply(&self, decision: &Decision) -> Option<Reply> {
        let result = match (self.kind, decision) {
            (Kind::Questions, Decision::Answers(answers)) => self.answers(|index| {
                let answer = answers.get(index)?;
                let note = answer.notes.iter().map(|note| format!("user_note: {note}"));
                Some(answer.given.iter().cloned().chain(note).collect())
            })?,
            (Kind::Questions, Decision::Deny(why)) => self.answers(|_| Some(vec![why.clone()]))?,
            (Kind::McpCall, Decision::Allow) => json!({"action": "accept"}),
            (Kind::McpCall, Decision::AllowForSession) => {
                json!({"action": "accept", "_meta": {"persist": "session"}})
            }
            (Kind::McpCall, Decision::Deny(_)) => json!({"action": "decline"}),
            (Kind::Command | Kind::FileChange, decision) => json!({"decision": match decision {
                Decision::Allow => "accept",
                Decision::AllowForSession => "acceptForSession",
                Decision::Deny(_) => "decline",
                _ => return None,
            }}),
            _ => return None,
        };
        let steer = match decision {
            Decision::Deny(why) if self.kind != Kind::Questions => Some(json!({
                "threadId": self.thread(),
                "expectedTurnId": self.params["turnId"],
                "input": [{"type": "text", "text": why}],
            })),
            _ => None,
        };
        Some(Reply { steer, result })
    }

    fn command(&self) -> Option<Prompt> {
        let offers = |name: &str| {
            let offered = &self.params["availableDecisions"];
            offered.is_null() || items(offered).any(|it| it == name || it.get(name).is_some())
        };
        let host = self.params["networkApprovalContext"]["host"].as_str();
        let (action, rule) = match (host, self.params["command"].as_str()) {
            (Some(host), command) => {
                let tool = "the network".to_owned();
                let action = command.map_or(Action::Use { tool }, run);
                (action, format!("Any connection to {host}"))
            }
            (None, command) => (
                run(command?),
                "This same command, in this folder".to_owned(),
            ),
        };
        // Codex would write the rule that it proposes to a file, so the session's is offered instead.
        let has_rule = offers("acceptForSession") || offers("acceptWithExecpolicyAmendment");
        offers("accept").then(|| {
            Prompt::Permission(Permission {
                action,
                arguments: self.arguments(),
                folder: text(&self.params, "cwd"),
                rule: has_rule.then_some(rule),
            })
        })
    }

    fn file_change(&self, turn: &Value, folder: Option<String>) -> Option<Prompt> {
        let item = items(&turn["items"]).find(|item| item["id"] == self.params["itemId"])?;
        let (mut paths, mut diff) = (Vec::new(), String::new());
        for change in item["changes"].as_array()? {
            let (path, body) = (text(change, "path")?, change["diff"].as_str()?);
            let moved = text(&change["kind"], "move_path");
            // For a file that is added or deleted, `diff` is its content.
            let (old, new, sign) = match change["kind"]["type"].as_str()? {
                "add" => ("/dev/null", path.as_str(), "+"),
                "delete" => (path.as_str(), "/dev/null", "-"),
                _ => (path.as_str(), moved.as_deref().unwrap_or(&path), ""),
            };
            diff += &format!("--- {old}\n+++ {new}\n");
            diff.extend(body.split_terminator('\n').map(|l| format!("{sign}{l}\n")));
            paths.extend([path].into_iter().chain(moved));
        }
        let is_only_these = self.params["grantRoot"].is_null();
        Some(Prompt::Permission(Permission {
            rule: is_only_these.then(|| format!("Any edit to {}", paths.join(", "))),
            action: Action::Edit { paths, diff },
            arguments: self.arguments(),
            folder,
        }))
    }

    fn mcp_call(&self) -> Option<Prompt> {
        let (server, call) = (text(&self.params, "serverName")?, &self.params["_meta"]);
        let tool = format!("{server}.{}", text(call, "tool_name")?);
        let mut arguments = match &call["tool_params"] {
            Value::Null => Map::new(),
            given => given.as_object()?.clone(),
        };
        // An MCP server can send a request of this same shape, and its words are then the request.
        let usual = format!(
            "Allow the {server} MCP server to run tool {}?",
            call["tool_name"]
        );
        if self.params["message"] != usual {
            arguments = Map::from_iter([
                ("arguments".to_owned(), arguments.into()),
                ("message".to_owned(), self.params["message"].clone()),
            ]);
        }
        let persist = &call["persist"];
        let has_rule = persist == "session" || items(persist).any(|scope| scope == "session");
        Some(Prompt::Permission(Permission {
            rule: has_rule.then(|| format!("Any call of {tool}")),
            action: Action::Use { tool },
            arguments,
            folder: None,
        }))
    }

    /// Returns `None` if a question asks for a secret.
    fn questions(&self) -> Option<Prompt> {
        let each = |given: &Value| {
            let mut question = json!({"question": given["question"], "header": given["header"]});
            if items(&given["options"]).next().is_some() {
                question["options"] = given["options"].clone();
                question["allow_other"] = (given["isOther"] != false).into();
            }
            (given["isSecret"] != true).then_some(question)
        };
        let questions: Option<Value> = items(&self.params["questions"]).map(each).collect();
        questions.map(Prompt::Questions)
    }

    fn answers(&self, to: impl Fn(usize) -> Option<Vec<String>>) -> Option<Value> {
        let each = |(index, question): (usize, &Value)| {
            Some((text(question, "id")?, json!({"answers": to(index)?})))
        };
        let questions = items(&self.params["questions"]).enumerate();
        let answers: Map<String, Value> = questions.map(each).collect::<Option<_>>()?;
        Some(json!({"answers": answers}))
    }

    fn arguments(&self) -> Map<String, Value> {
        let mut shown = self.params.as_object().cloned().unwrap_or_default();
        shown.retain(|name, value| match (name.as_str(), value.as_str()) {
            ("kind", Some("command")) | ("environmentId", Some("local")) => false,
            (name, _) => !value.is_null() && !UNSHOWN.contains(&name),
        });
        shown
    }
}

/// Codex wraps each command in a call of a shell. That is left out only for a shell of the system's,
/// since the model may name any program as its shell.
fn run(command: &str) -> Action {
    let is_system_shell = |path: &str| {
        path.rsplit_once('/').is_some_and(|(folder, name)| {
            SYSTEM_FOLDERS.contains(&folder) && SHELLS.contains(&name)
        })
    };
    let command = match shlex::split(command).as_deref() {
        Some([shell, flag, script])
            if is_system_shell(shell) && (flag == "-lc" || flag == "-c") =>
        {
            script.clone()
        }
        _ => command.to_owned(),
    };
    Action::Run { command }
}
