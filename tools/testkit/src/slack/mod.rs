//! Slack on a loopback port: the Web API and Socket Mode.

mod block_kit;
mod composer;
mod downloads;
mod files;
mod people;
mod read_limit;
mod scopes;
mod sockets;
mod web_api;
mod workspace;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use axum::Router;
use axum::routing::{any, get, post};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use self::downloads::SIGN_IN_PAGE;
use self::sockets::Sockets;
use self::workspace::Workspace;
use crate::{Chat, Control, OpenForm, Say, Shown, StandIn, User, World, serve};

const BOT_TOKEN: &str = "xoxb-stand-in-bot-7466-qhzkwmvtrplxnbdfgjcs";
const APP_TOKEN: &str = "xapp-stand-in-app-7466-wjrmtkzqvbnhxlpdcfsg";
/// The start of every socket ticket and trigger id.
const TICKET: &str = "stand-in-ticket-7466-mzqkvhwtxrbn";
const BOT_USER: &str = "UASKBRIDGE";
const BOT_ID: &str = "BASKBRIDGE";
const APP_ID: &str = "AASKBRIDGE";
const TEAM_ID: &str = "TSTANDIN";
const ACK_LIMIT: Duration = Duration::from_secs(3);

/// Typing `@askbridge` mentions the bot, and `@Bo` that user. A direct chat is named by its `D…` id,
/// and a post may also address it by the user's id.
pub struct SlackStandIn {
    platform: Arc<Platform>,
    _server: AbortOnDropHandle<()>,
}

struct Platform {
    url: String,
    /// The URL under which sockets are offered, if that is another.
    public_url: OnceLock<String>,
    world: World,
    workspace: Mutex<Workspace>,
    sockets: Mutex<Sockets>,
    runtime: Handle,
    stopped: CancellationToken,
}

impl SlackStandIn {
    /// Offers sockets at the address that they have behind a [`crate::Company`]'s proxy.
    pub fn move_behind_proxy(&self) {
        self.platform
            .public_url
            .get_or_init(|| crate::Company::behind_proxy(&self.platform.url));
    }

    pub async fn start() -> Self {
        let mut built = None;
        let (_, server) = serve(|url| {
            let platform = built.insert(Arc::new(Platform {
                url: url.to_owned(),
                public_url: OnceLock::new(),
                world: World::default(),
                workspace: Mutex::default(),
                sockets: Mutex::default(),
                runtime: Handle::current(),
                stopped: CancellationToken::new(),
            }));
            Router::new()
                .route("/api/{method}", any(web_api::handle))
                .route("/upload/v1/{ticket}", post(files::receive))
                .route("/files-pri/{id}", get(downloads::redirect))
                .route("/files-origin/{id}", get(downloads::serve))
                .route("/link/{ticket}", get(sockets::upgrade))
                .fallback(web_api::unknown_path)
                .with_state(platform.clone())
        })
        .await;
        Self {
            platform: built.expect("the router was built"),
            _server: server,
        }
    }

    /// Announces a routine refresh. The open sockets work until [`Self::close_retired`].
    pub fn request_refresh(&self) {
        self.platform.retire_sockets();
    }

    pub fn close_retired(&self) {
        self.platform.sockets().close_retired();
    }

    /// Leaves the retired sockets open but dead.
    pub fn silence_retired(&self) {
        self.platform.sockets().silence(true);
    }

    /// Each method that reads history allows 50 calls in this long. It starts as a minute, and zero
    /// lifts the limit.
    pub fn set_read_window(&self, window: Duration) {
        self.platform.workspace().read_limit.window = window;
    }

    /// How many reads have met the limit.
    pub fn refused_reads(&self) -> usize {
        self.platform.workspace().read_limit.refused
    }

    /// Gives [`Fault::RefuseMarkup`](crate::Fault::RefuseMarkup) another code than `invalid_blocks`.
    pub fn refuse_markup_as(&self, code: &'static str) {
        self.platform.workspace().markup_error = Some(code);
    }

    /// How many sockets work, counting retired ones.
    pub fn open_sockets(&self) -> usize {
        self.platform.sockets().count()
    }

    /// Sends any frame. Returns whether it was an envelope that the bot acknowledged in time.
    pub async fn send_frame(&self, frame: &Value) -> bool {
        self.platform.send_and_wait(frame).await.is_some()
    }

    /// The user can still see the channel and press in it, but gets no ephemeral message there.
    pub fn leave(&self, user: &User, chat: &Chat) {
        self.platform.workspace().leave(&user.id, &chat.id);
    }

    /// The token starts with the manifest's scopes.
    pub fn remove_scope(&self, scope: &str) {
        self.platform
            .workspace()
            .scopes
            .0
            .retain(|has| has != scope);
    }

    /// From now on the host of files answers with [`SIGN_IN_PAGE`], though the API describes them.
    pub fn hide_files(&self) {
        self.platform.workspace().hides_files = true;
    }

    /// From now on a file's message appears only this long after the file was shared.
    pub fn delay_files(&self, delay: Duration) {
        self.platform.workspace().file_delay = delay;
    }

    async fn interact(&self, user: &User, chat: &Chat, mut payload: Value) -> Option<Value> {
        let trigger = {
            let mut workspace = self.platform.workspace();
            workspace.add_user(user);
            workspace.issue_trigger(&user.id, chat)
        };
        payload["trigger_id"] = trigger.into();
        payload["api_app_id"] = APP_ID.into();
        payload["team"] = json!({"id": TEAM_ID, "domain": "stand-in"});
        payload["user"] =
            json!({"id": user.id, "username": user.name, "name": user.name, "team_id": TEAM_ID});
        let envelope = self.platform.envelope("interactive", payload);
        self.platform.sockets().last_input = Some(envelope.clone());
        self.platform.send_and_wait(&envelope).await
    }
}

impl Drop for SlackStandIn {
    fn drop(&mut self) {
        self.platform.stopped.cancel();
    }
}

impl Platform {
    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        self.workspace
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn sockets(&self) -> MutexGuard<'_, Sockets> {
        self.sockets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl StandIn for SlackStandIn {
    fn world(&self) -> &World {
        &self.platform.world
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("platform", "slack".to_owned()),
            ("token", BOT_TOKEN.to_owned()),
            ("app_token", APP_TOKEN.to_owned()),
            ("api_url", format!("{}/api", self.platform.url)),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        [BOT_TOKEN, APP_TOKEN, TICKET].map(str::to_owned).to_vec()
    }

    fn user(&self, number: u32, name: &str) -> User {
        let user = User {
            id: format!("U{number:08}"),
            name: name.to_owned(),
        };
        self.platform.workspace().add_user(&user);
        user
    }

    fn shared_chat(&self, number: u32) -> Chat {
        self.platform.workspace().add_channel(number)
    }

    fn direct_chat(&self, user: &User) -> Chat {
        self.platform.workspace().add_user(user)
    }

    fn thread(&self, chat: &Chat, number: u32) -> Chat {
        self.platform.workspace().add_thread(chat, number)
    }

    fn group(&self, number: u32, members: &[&User]) -> String {
        let id = format!("S{number:08}");
        let members = members.iter().map(|user| user.id.clone()).collect();
        self.platform.workspace().groups.insert(id.clone(), members);
        format!("group:{id}")
    }

    async fn press(&self, user: &User, message: &Shown, control: &Control) -> bool {
        let (chat, ephemeral) = (&message.chat, message.raw["is_ephemeral"] == true);
        let (mut action, card) = {
            let mut workspace = self.platform.workspace();
            let mut action = block_kit::action(&message.raw["blocks"], control);
            action["action_ts"] = workspace.new_ts(None).into();
            (action, workspace.with_thread_marks(&chat.id, &message.raw))
        };
        action["value"] = control.payload.as_str().into();
        let mut payload = json!({
            "type": "block_actions",
            "container": {
                "type": "message",
                "message_ts": message.id,
                "channel_id": chat.id,
                "is_ephemeral": ephemeral,
            },
            "channel": {"id": chat.id, "name": if chat.direct { "directmessage" } else { "ops" }},
            "state": {"values": {}},
            "actions": [action],
        });
        if let Some(thread) = &chat.thread {
            payload["container"]["thread_ts"] = thread.as_str().into();
        }
        if !ephemeral {
            payload["message"] = card;
        }
        self.interact(user, chat, payload).await.is_some()
    }

    async fn submit(&self, user: &User, form: &OpenForm, text: &str) -> bool {
        let mut view = form.raw.clone();
        view["state"] = block_kit::filled_in(&form.raw, text);
        let payload = json!({"type": "view_submission", "view": view, "response_urls": []});
        let response = self.interact(user, &form.chat, payload).await;
        response
            .inspect(|response| self.end_submission(user, form, &view, text, response))
            .is_some()
    }

    fn say(&self, say: Say) -> String {
        self.say_with(&say, &json!({}))
    }

    fn restore(&self, message: Shown) {
        self.platform
            .workspace()
            .store(&message.chat.id, message.raw.clone());
        self.world().show(message);
    }

    fn repeat_last(&self) {
        let last = self.platform.sockets().last_input.clone();
        self.platform.send(&last.expect("something to repeat"));
    }

    fn send_unknown(&self) {
        let platform = &self.platform;
        let user = json!({"id": "U00000000"});
        let hologram = json!({"type": "hologram", "block_id": "h", "depth": [1, 2, 3]});
        for frame in [
            json!({"type": "weather", "outlook": "fine"}),
            json!(["not", "an", "object"]),
            platform.envelope("telepathy", json!(7)),
            platform.envelope("interactive", json!({"type": "wave", "user": user})),
            platform.envelope(
                "interactive",
                json!({
                    "type": "block_actions",
                    "user": user,
                    "container": {"type": "view", "view_id": "V0"},
                    "view": {"type": "home", "blocks": [hologram]},
                    "actions": [{"type": "dial", "action_id": "dial", "value": {"angle": 90}}],
                }),
            ),
            platform.event_envelope("C00000000", json!({"type": "comet_seen", "user": user})),
            platform.event_envelope(
                "C00000000",
                json!({"type": "message", "subtype": "hologram", "blocks": [hologram]}),
            ),
        ] {
            platform.send(&frame);
        }
    }

    fn disconnect(&self) {
        self.platform.sockets().close_all();
    }

    fn go_silent(&self) {
        self.platform.sockets().silence(false);
    }

    fn is_listening(&self) -> bool {
        self.open_sockets() > 0
    }
}
