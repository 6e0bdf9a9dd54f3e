//! Adding askbridge to a coding agent's settings, and taking it out again.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod hooks;
mod json;
mod opencode;

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The name of our MCP server in every client.
const NAME: &str = "askbridge";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    OpenCode,
    Gemini,
    Cursor,
}

/// How the client is to run askbridge.
#[derive(Clone, Debug)]
pub struct Setup {
    pub program: String,
    pub config: Option<String>,
    /// Variables for the client to pass on. Their values are never written.
    pub variables: Vec<String>,
    pub permissions: bool,
    pub follow_ups: bool,
    /// The MCP servers whose forms the hook sends to chat.
    pub forms: Vec<String>,
    pub uninstall: bool,
}

/// One of a client's files.
pub struct Target {
    pub path: PathBuf,
    /// Whether the whole file is askbridge's, so that uninstalling removes it.
    pub is_ours: bool,
    edit: fn(&str, &Setup) -> Result<String, Malformed>,
}

/// Why a settings file cannot be edited. It never quotes the file, which may hold tokens.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::OpenCode => "OpenCode",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
        }
    }

    /// The files of the user's own settings. `folder` reads an environment variable that moves
    /// them.
    pub fn targets(self, home: &Path, folder: impl Fn(&str) -> Option<PathBuf>) -> Vec<Target> {
        let file = |variable, usual: &str, name: &str| {
            folder(variable)
                .unwrap_or_else(|| home.join(usual))
                .join(name)
        };
        let target = |path, edit| Target {
            path,
            is_ours: false,
            edit,
        };
        match self {
            Self::Claude => vec![
                target(
                    file("CLAUDE_CONFIG_DIR", "", ".claude.json"),
                    claude::server,
                ),
                target(
                    file("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
                    claude::settings,
                ),
            ],
            Self::Codex => vec![
                target(file("CODEX_HOME", ".codex", "config.toml"), codex::server),
                target(file("CODEX_HOME", ".codex", "hooks.json"), codex::hooks),
            ],
            Self::OpenCode => vec![Target {
                path: file(
                    "XDG_CONFIG_HOME",
                    ".config",
                    "opencode/plugins/askbridge.js",
                ),
                is_ours: true,
                edit: opencode::plugin,
            }],
            Self::Gemini => vec![target(
                file("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
                gemini::settings,
            )],
            Self::Cursor => vec![
                target(home.join(".cursor/mcp.json"), cursor::server),
                target(home.join(".cursor/hooks.json"), cursor::hooks),
            ],
        }
    }

    /// The prompts that will reach chat, and those that will not.
    pub fn routed_prompts(self, setup: &Setup) -> (Vec<&'static str>, Vec<&'static str>) {
        const FORMS: &str =
            "other MCP servers' forms, unless you run them as `askbridge mcp -- COMMAND`";
        let mut reach = vec!["questions asked with askbridge's tools, such as ask_user"];
        let mut stay = Vec::new();
        let mut route = |is_sent: bool, sent, otherwise| {
            if is_sent {
                reach.push(sent)
            } else {
                stay.push(otherwise)
            }
        };
        match self {
            Self::Claude => {
                let stay = claude::routed_prompts(setup, &mut reach);
                return (reach, stay);
            }
            Self::Codex | Self::OpenCode => {
                route(
                    setup.permissions,
                    "permission requests, after 30 s in the terminal, or at once when you are away",
                    "permission requests, with a notification, unless you add --permissions",
                );
                route(
                    setup.follow_ups,
                    "the last message of each turn, which a reply continues",
                    "the end of a turn, unless you add --follow-ups",
                );
                reach.insert(
                    1,
                    "its own questions, after 30 s in the terminal, or at once when you are away",
                );
            }
            Self::Gemini | Self::Cursor => {
                route(
                    setup.follow_ups,
                    "the last message of each turn, which a reply continues while you are away",
                    "the last message of a turn, unless you add --follow-ups",
                );
                reach.push(match self {
                    Self::Gemini => "a notification when it has waited or been finished for 30 s",
                    _ => "a notification when it has been finished for 30 s",
                });
                stay.push("the answers to its own questions, and approvals of tools and edits");
            }
        }
        stay.push(FORMS);
        (reach, stay)
    }
}

impl Target {
    /// Returns the file's new text. For a missing file, pass an empty `text`.
    pub fn edit(&self, text: &str, setup: &Setup) -> Result<String, Malformed> {
        let body = text.trim_start_matches('\u{FEFF}');
        let mark = &text[..text.len() - body.len()];
        Ok(format!("{mark}{}", (self.edit)(body, setup)?))
    }
}

impl Setup {
    /// The arguments that run askbridge's `command`, with `--config` before it if that is set.
    fn arguments<'a>(&'a self, command: &'a str) -> impl Iterator<Item = &'a str> {
        let config = self.config.iter().flat_map(|file| ["--config", file]);
        config.chain([command])
    }

    /// The MCP server's arguments. Flags that the user put after `mcp` are kept.
    fn server_arguments<'a>(&'a self, earlier: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let flags = earlier.skip_while(|word| *word != "mcp").skip(1);
        self.arguments("mcp").chain(flags).collect()
    }

    /// An `env` object that refers to each variable as `${NAME}`, with `prefix` before the name.
    fn references(&self, prefix: &str) -> Value {
        let reference = |name: &String| (name.clone(), format!("${{{prefix}{name}}}"));
        self.variables.iter().map(reference).collect()
    }
}

impl Malformed {
    fn wrong_type(key: &str, wanted: &str) -> Self {
        Self(format!("`{key}` must be {wanted}"))
    }

    fn remote_server() -> Self {
        Self(format!(
            "it has a server named {NAME} that is reached by URL; remove or rename that one"
        ))
    }
}
