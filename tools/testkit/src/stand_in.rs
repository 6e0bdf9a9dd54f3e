//! What tests can do to any platform: be a person in a chat.

use std::time::Duration;

use askbridge_core::{Place, Timestamp};
use async_trait::async_trait;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::response::Response;
use axum::serve::ListenerExt;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{Control, OpenForm, Shown, ShownFile, World};

/// This is above each platform's own limit on a body, which its stand-in enforces.
const LARGEST_BODY: usize = 64 << 20;

/// A platform on a loopback port. It refuses what the platform refuses, and stops when dropped.
#[async_trait]
pub trait StandIn: Send + Sync + 'static {
    fn world(&self) -> &World;

    /// The keys of a `[connections.NAME]` table that points here, `platform` among them.
    fn settings(&self) -> Vec<(&'static str, String)>;

    /// Every credential that the stand-in has issued or expects. None may reach a log.
    fn secrets(&self) -> Vec<String>;

    /// The same `number` gives the same user.
    fn user(&self, number: u32, name: &str) -> User;

    /// A group or channel that the bot is in.
    fn shared_chat(&self, number: u32) -> Chat;

    fn direct_chat(&self, user: &User) -> Chat;

    /// A thread or forum topic in a shared chat.
    fn thread(&self, chat: &Chat, number: u32) -> Chat;

    fn has_groups(&self) -> bool {
        true
    }

    /// Sets who is in a user group or has a role, and returns its `group:ID` or `role:ID`.
    /// Panics on a platform that has neither.
    fn group(&self, number: u32, members: &[&User]) -> String;

    /// Presses `control` as `message` shows it, which may be out of date. Returns whether the bot
    /// acknowledged within three seconds. What the bot says back appears in the [`World`].
    async fn press(&self, user: &User, message: &Shown, control: &Control) -> bool;

    /// As `press`, for a form. Panics on a platform that has none.
    async fn submit(&self, user: &User, form: &OpenForm, text: &str) -> bool;

    /// Writes a message and returns its id. While the bot is away, the message is queued or kept
    /// in history, as on the platform.
    fn say(&self, say: Say) -> String;

    /// Shows a message that the bot posted to an earlier stand-in, under the same id. Restore all
    /// of that stand-in's messages, in order, before anything else is written.
    fn restore(&self, message: Shown);

    /// Delivers the latest press, submission or message once more, under the same id.
    fn repeat_last(&self);

    /// Delivers kinds of update, block and component that the bot has never heard of.
    fn send_unknown(&self);

    /// Closes the bot's sockets and long polls.
    fn disconnect(&self);

    /// Leaves the bot's sockets and long polls open but dead. New ones work.
    fn go_silent(&self);

    /// Whether the bot has a live socket or long poll.
    fn is_listening(&self) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: String,
    pub name: String,
}

/// A chat, by the `chat` and `thread` that a destination would give.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chat {
    pub id: String,
    pub thread: Option<String>,
    pub direct: bool,
}

impl Chat {
    pub fn place(&self) -> Place {
        Place {
            chat: self.id.clone(),
            thread: self.thread.clone(),
        }
    }
}

/// A message from a person.
#[derive(Clone, Debug)]
pub struct Say {
    pub user: User,
    pub chat: Chat,
    pub text: String,
    /// The id of the message it quotes. Slack has no quotes, and takes this as `in_thread_of`.
    pub quote: Option<String>,
    /// The id of the message whose thread it is in. Telegram takes this as `quote`.
    pub in_thread_of: Option<String>,
    pub kind: SayKind,
    /// The files that `text` is the caption of.
    pub files: Vec<ShownFile>,
    /// The platform's time stamp, if not now.
    pub at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SayKind {
    Text,
    /// A sticker or the like, which is no file that a bot can fetch.
    Media,
    Edit,
    Forward,
    FromBot,
    /// An anonymous admin, a webhook or a workflow.
    Anonymous,
}

impl Say {
    pub fn new(user: &User, chat: &Chat, text: &str) -> Self {
        Self {
            user: user.clone(),
            chat: chat.clone(),
            text: text.to_owned(),
            quote: None,
            in_thread_of: None,
            kind: SayKind::Text,
            files: Vec::new(),
            at: None,
        }
    }

    pub fn quoting(mut self, message: &Shown) -> Self {
        self.quote = Some(message.id.clone());
        self
    }

    pub fn in_thread_of(mut self, message: &Shown) -> Self {
        self.in_thread_of = Some(message.id.clone());
        self
    }

    /// Adds a file. On Telegram, its name's ending says what kind it is sent as, and several files
    /// make an album.
    pub fn with_file(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.push(ShownFile {
            name: name.to_owned(),
            content: content.as_ref().to_vec(),
        });
        self
    }

    pub fn kind(mut self, kind: SayKind) -> Self {
        self.kind = kind;
        self
    }

    pub fn at(mut self, at: Timestamp) -> Self {
        self.at = Some(at);
        self
    }
}

/// Serves the router that `build` makes from the base URL, on a free loopback port.
pub async fn serve(build: impl FnOnce(&str) -> Router) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("a bound port"));
    let router = build(&url).layer(DefaultBodyLimit::max(LARGEST_BODY));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let task = tokio::spawn(async move {
        axum::serve(listener, router).await.expect("serving");
    });
    (url, AbortOnDropHandle::new(task))
}

/// A response that breaks off, so the caller cannot tell what became of its request.
pub fn drop_connection() -> Response {
    let broken = futures::stream::once(async {
        tokio::time::sleep(Duration::from_millis(5)).await;
        Err::<Bytes, _>(std::io::Error::other("dropped on purpose"))
    });
    Response::new(Body::from_stream(broken))
}
