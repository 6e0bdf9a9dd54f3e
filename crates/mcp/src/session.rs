//! What is known of the client behind a call: its conversation, its place, and its time-out.

use std::path::PathBuf;
use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::limits;
use askbridge_core::text::is_blank;
use rmcp::model::{Implementation, RequestMetaObject};

use crate::context::Context;
use crate::source::source;

/// The longest wait for most clients. It is well under the 60 s after which many clients give a
/// call up.
const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(45);
const CLAUDE_BACKGROUND_AFTER: Duration = Duration::from_secs(120);

/// The settings chosen by the person who set the client up.
#[derive(Clone, Debug, Default)]
pub struct Preferences {
    pub context: Option<String>,
    /// The longest that one call waits.
    pub wait: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub preferences: Preferences,
    pub transport: Transport,
}

#[derive(Clone, Debug)]
pub enum Transport {
    Http {
        user_agent: Option<String>,
        /// The context that the client's `Mcp-Session-Id` stands for.
        conversation: Option<String>,
    },
    Stdio {
        folder: Option<PathBuf>,
        /// A random id for this process, which is the context when the client gives none.
        process: String,
        claude_session: Option<String>,
        claude_background_after: Option<Duration>,
    },
}

impl Session {
    pub fn on_stdio(preferences: Preferences) -> Self {
        let transport = Transport::Stdio {
            folder: std::env::current_dir().ok(),
            process: format!("mcp-{}", random_id()),
            claude_session: std::env::var("CLAUDE_CODE_SESSION_ID").ok(),
            claude_background_after: std::env::var("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS")
                .ok()
                .and_then(|millis| millis.parse().ok())
                .filter(|millis| *millis > 0)
                .map(Duration::from_millis),
        };
        Self {
            preferences,
            transport,
        }
    }

    /// The client's name. Over HTTP, where no state is kept, a client of the 2025 protocols is
    /// named only by its `User-Agent`.
    pub fn client(
        &self,
        meta: &RequestMetaObject,
        known: Option<Implementation>,
    ) -> Option<String> {
        let name = match &self.transport {
            Transport::Stdio { .. } => known.map(|info| info.name),
            Transport::Http { user_agent, .. } => meta
                .client_info()
                .map(|info| info.name)
                .or_else(|| Some(user_agent.as_ref()?.split(['/', ' ']).next()?.to_owned())),
        };
        name.filter(|name| !is_blank(name))
    }

    pub fn context(&self, client: Option<&str>, meta: &RequestMetaObject) -> Context {
        let (inherited, otherwise) = match &self.transport {
            Transport::Http { conversation, .. } => {
                let conversation = conversation.clone();
                (None, Context::Split { conversation })
            }
            // Claude Code's session id counts only for Claude Code, because other clients started
            // from its shell inherit the variable.
            Transport::Stdio {
                process,
                claude_session,
                ..
            } => (
                claude_session
                    .as_deref()
                    .filter(|_| client == Some("claude-code")),
                Context::Own(process.clone()),
            ),
        };
        let given = ["threadId", "sessionId"].map(|key| meta.get(key)?.as_str());
        let mut ids = self
            .preferences
            .context
            .as_deref()
            .into_iter()
            .chain(given.into_iter().flatten())
            .chain(inherited);
        match ids.find(|id| !is_blank(id)) {
            Some(id) if id.chars().count() > limits::NAME => Context::Own(sha256(id)),
            Some(id) => Context::Own(id.to_owned()),
            None => otherwise,
        }
    }

    pub fn source(&self, client: Option<&str>, context: &Context) -> Option<String> {
        let (Transport::Stdio { folder, .. }, Context::Own(context)) = (&self.transport, context)
        else {
            return None;
        };
        Some(source(client, folder.as_deref(), context))
    }

    /// How long a call may wait without reaching this client's default timeout.
    pub fn max_wait(&self, client: Option<&str>, has_progress: bool) -> Duration {
        // A proxy in front of the bridge may end a response that stays silent.
        let is_kept_alive = has_progress || matches!(self.transport, Transport::Stdio { .. });
        self.preferences.wait.unwrap_or(match client {
            Some("claude-code") if has_progress => self.claude_max_wait(),
            Some("gemini-cli-mcp-client") if is_kept_alive => Duration::from_secs(570),
            Some("codex-mcp-client") if is_kept_alive => Duration::from_secs(280),
            _ => DEFAULT_MAX_WAIT,
        })
    }

    /// Claude Code moves a slow call to the background, and the model then works on without the answer.
    fn claude_max_wait(&self) -> Duration {
        let given = match self.transport {
            Transport::Stdio {
                claude_background_after,
                ..
            } => claude_background_after,
            Transport::Http { .. } => None,
        };
        let limit = given.map_or(CLAUDE_BACKGROUND_AFTER, |given| {
            given.min(CLAUDE_BACKGROUND_AFTER)
        });
        limit - (limit / 2).min(Duration::from_secs(20))
    }
}

/// Whether this client puts a task in the background at once, and tells the model to go on without
/// its result.
pub fn works_on_during_tasks(client: Option<&str>) -> bool {
    client == Some("claude-code")
}

/// Whether this client shows the model only the structured part of a result that has one, and so
/// drops the pictures beside it.
pub fn hides_pictures(client: Option<&str>) -> bool {
    matches!(
        client,
        Some("claude-code" | "codex-mcp-client" | "opencode")
    )
}

pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
