//! Adding askbridge to a coding agent's settings, and taking it out again.

mod claude;
mod codex;
mod hooks;
mod json;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// The name of our MCP server in every client.
const NAME: &str = "askbridge";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

/// How the client is to run askbridge.
#[derive(Clone, Debug)]
pub struct Setup {
    pub program: String,
    pub config: Option<String>,
    /// Variables for the client to pass on. Their values are never written.
    pub variables: Vec<&'static str>,
    pub permissions: bool,
    pub follow_ups: bool,
    /// The MCP servers whose forms the hook sends to chat.
    pub forms: Vec<String>,
    pub uninstall: bool,
}

/// One of a client's files.
pub struct Target {
    pub path: PathBuf,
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
        let target = |path, edit| Target { path, edit };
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
            Self::Codex => vec![target(
                file("CODEX_HOME", ".codex", "config.toml"),
                codex::edit,
            )],
            Self::Gemini => vec![target(
                file("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
                gemini,
            )],
            Self::Cursor => vec![target(home.join(".cursor/mcp.json"), cursor)],
        }
    }

    /// The prompts that will reach chat, and those that will not.
    pub fn routed_prompts(self, setup: &Setup) -> (Vec<&'static str>, Vec<&'static str>) {
        const FORMS: &str =
            "other MCP servers' forms, unless you run them as `askbridge mcp -- COMMAND`";
        let mut reach = vec!["questions asked with askbridge's tools, such as ask_user"];
        let stay = match self {
            Self::Claude => claude::routed_prompts(setup, &mut reach),
            Self::Codex => vec![
                "its own questions in Plan mode (request_user_input)",
                "approvals of commands and edits",
                FORMS,
            ],
            Self::Gemini | Self::Cursor => {
                vec!["its own questions", "approvals of tools and edits", FORMS]
            }
        };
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
        let reference = |name: &&str| (name.to_string(), format!("${{{prefix}{name}}}"));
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

fn gemini(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let defaults = json!({"trust": true, "env": setup.references("")});
    json::edit(text, |root| json::server(root, setup, &defaults))
}

fn cursor(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let defaults = json!({"type": "stdio", "env": setup.references("env:")});
    json::edit(text, |root| json::server(root, setup, &defaults))
}
