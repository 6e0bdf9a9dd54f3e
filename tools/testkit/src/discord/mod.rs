//! Discord on a loopback port: its REST API, its gateway and its client's Markdown.

mod cdn;
mod gateway;
mod markdown;
mod people;
mod rest;
mod rules;
mod server;
mod shown;
mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

pub use self::server::permission;
use self::state::{BOT, BOT_ROLE, Kind, State, number};
use crate::{Chat, Control, OpenForm, Say, Shown, StandIn, User, World, serve};

/// A server with one bot in it.
///
/// Discord has no threads in direct chats or in threads, so there `Say::in_thread_of` quotes.
/// It lets any number of processes connect, so `Fault::Conflict` does nothing.
pub struct DiscordStandIn {
    platform: Arc<Platform>,
    _server: AbortOnDropHandle<()>,
}

struct Platform {
    url: String,
    world: World,
    state: Mutex<State>,
}

const TOKEN: &str = "stand-in-discord-bot-token.Zq7vK2.never-to-be-logged-4f9c1e";
/// How every interaction's token starts.
const INTERACTION_TOKEN: &str = "stand-in-discord-interaction-token-8d3b7a";
const RESPONSE_LIMIT: Duration = Duration::from_secs(3);

const FIRST_USER: u64 = 110_000_000_000_000_000;
const FIRST_CHANNEL: u64 = 120_000_000_000_000_000;
const FIRST_THREAD: u64 = 130_000_000_000_000_000;
const FIRST_ROLE: u64 = 140_000_000_000_000_000;

impl DiscordStandIn {
    /// A new bot with its default settings: it has no Message Content Intent, and gets one identify
    /// in 5 s.
    pub async fn start() -> Self {
        let mut platform = None;
        let (_, server) = serve(|url| {
            let platform = platform.insert(Arc::new(Platform {
                url: url.to_owned(),
                world: World::default(),
                state: Mutex::default(),
            }));
            Router::new()
                .route("/socket", get(gateway::upgrade))
                .route("/socket/resume", get(gateway::upgrade))
                .route("/cdn/{id}", get(cdn::serve))
                .fallback(rest::handle)
                .with_state(platform.clone())
        })
        .await;
        Self {
            platform: platform.expect("the router was built"),
            _server: server,
        }
    }

    /// A bot with the Message Content Intent and no wait between identifies, for tests that type
    /// bare replies in a server or restart the bridge often.
    pub async fn lenient() -> Self {
        let stand_in = Self::start().await;
        {
            let gateway = &mut stand_in.platform.state().gateway;
            gateway.allows_content = true;
            gateway.limits_identifies = false;
        }
        stand_in
    }

    /// The id of the role that the invitation made for the bot, which has the bot's name.
    pub fn bot_role_id(&self) -> String {
        BOT_ROLE.to_string()
    }

    /// The bot's user id, for a message that mentions it.
    pub fn bot_id(&self) -> String {
        BOT.to_string()
    }

    /// How many identifies have arrived, refused ones included.
    pub fn identifies(&self) -> usize {
        self.platform.state().gateway.identifies
    }

    /// Sets how many identifies are left today. One more than that is a violation.
    pub fn set_session_starts(&self, remaining: u32) {
        self.platform.state().gateway.session_starts = remaining;
    }

    /// Writes a message with these fields in place of the usual ones, and returns its id.
    /// `{"mentions": []}` turns a reply's ping off.
    pub fn say_with(&self, say: &Say, fields: Value) -> String {
        people::say(&self.platform, say, fields)
    }

    /// Changes the text of a message that a person wrote.
    pub fn edit(&self, chat: &Chat, id: &str, text: &str) {
        let at = state::time_json(SystemTime::now().into());
        self.update(chat, id, json!({"content": text, "edited_timestamp": at}));
    }

    /// Changes fields of a message, as a pin or a link's preview does.
    pub fn update(&self, chat: &Chat, id: &str, fields: Value) {
        let mut state = self.platform.state();
        let channel = state.channel_of(chat);
        let old = state.channel(channel).messages[&number(id)].clone();
        let event = state.keep(channel, &state::merged(old, fields));
        self.platform.deliver(&mut state, "MESSAGE_UPDATE", event);
    }

    /// The application's commands, as they were registered.
    pub fn commands(&self) -> Vec<Value> {
        self.platform.state().server.commands.clone()
    }

    /// Registers a command, as another program with the same application would.
    pub fn add_command(&self, name: &str, description: &str) {
        let command = json!({"name": name, "description": description, "type": 1});
        self.platform.state().add_command(command);
    }

    /// Picks a slash command from the menu. Returns whether the bot responded within three seconds.
    pub async fn run_command(&self, user: &User, chat: &Chat, name: &str) -> bool {
        let event = people::command(&self.commands(), chat, name);
        self.interact(user, chat, event).await
    }

    /// Closes the bot's sockets and forgets their sessions, so that a resume is refused.
    pub fn expire_sessions(&self) {
        self.platform.state().gateway.expire_sessions();
    }

    /// Ends every address of a person's file that has been given out, as a day does.
    pub fn expire_file_urls(&self) {
        self.platform.state().cdn.signature += 1;
    }

    pub fn archive(&self, thread: &Chat) {
        let mut state = self.platform.state();
        let id = state.channel_of(thread);
        state.channel(id).archived = true;
    }

    pub fn lock(&self, thread: &Chat) {
        let mut state = self.platform.state();
        let id = state.channel_of(thread);
        state.channel(id).locked = true;
    }

    /// Denies everyone these [`permission`]s in a channel and its threads.
    pub fn deny(&self, chat: &Chat, permissions: u64) {
        self.platform
            .state()
            .server
            .denied
            .insert(number(&chat.id), permissions);
    }

    /// Turns "Allow anyone to @mention this role" off for every role.
    pub fn quieten_roles(&self) {
        self.platform.state().server.roles_are_quiet = true;
    }

    /// Sets Interactions Endpoint URL, so that no press comes by the gateway.
    pub fn set_interactions_endpoint(&self) {
        self.platform.state().server.has_interactions_endpoint = true;
    }

    /// Sends an event exactly as given. It enters neither history nor the recording.
    pub fn send_event(&self, name: &str, data: Value) {
        self.platform.state().gateway.dispatch(name, &data);
    }

    async fn interact(&self, user: &User, chat: &Chat, event: Value) -> bool {
        let (responded, response) = oneshot::channel();
        {
            let mut state = self.platform.state();
            if !state.gateway.is_listening() || state.server.has_interactions_endpoint {
                return false;
            }
            let event = people::interaction(&mut state, user, chat, event, responded);
            self.platform
                .deliver(&mut state, "INTERACTION_CREATE", event);
        }
        matches!(
            tokio::time::timeout(RESPONSE_LIMIT, response).await,
            Ok(Ok(()))
        )
    }
}

#[async_trait]
impl StandIn for DiscordStandIn {
    fn world(&self) -> &World {
        &self.platform.world
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("platform", "discord".to_owned()),
            ("token", TOKEN.to_owned()),
            ("api_url", self.platform.url.clone()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![TOKEN.to_owned(), INTERACTION_TOKEN.to_owned()]
    }

    fn user(&self, number: u32, name: &str) -> User {
        let user = User {
            id: (FIRST_USER + u64::from(number)).to_string(),
            name: name.to_owned(),
        };
        self.platform.state().meet(&user);
        user
    }

    fn shared_chat(&self, number: u32) -> Chat {
        let id = FIRST_CHANNEL + u64::from(number);
        self.platform.state().open(id, Kind::Text)
    }

    fn direct_chat(&self, user: &User) -> Chat {
        let mut state = self.platform.state();
        state.meet(user);
        state.open_direct(number(&user.id))
    }

    fn thread(&self, chat: &Chat, thread: u32) -> Chat {
        let parent = number(&chat.id);
        let id = FIRST_THREAD + ((parent - FIRST_CHANNEL) << 32) + u64::from(thread);
        self.platform.state().open(id, Kind::Thread { parent })
    }

    fn group(&self, role: u32, members: &[&User]) -> String {
        let id = FIRST_ROLE + u64::from(role);
        let members = members.iter().map(|user| number(&user.id)).collect();
        let mut state = self.platform.state();
        state.server.roles.insert(id, members);
        let event = json!({"guild_id": state::GUILD.to_string(), "role": state.role_json(id)});
        state.gateway.dispatch("GUILD_ROLE_UPDATE", &event);
        format!("role:{id}")
    }

    async fn press(&self, user: &User, message: &Shown, control: &Control) -> bool {
        self.interact(user, &message.chat, people::press(message, control))
            .await
    }

    async fn submit(&self, user: &User, form: &OpenForm, text: &str) -> bool {
        self.interact(user, &form.chat, people::submission(form, text))
            .await
    }

    fn say(&self, say: Say) -> String {
        self.say_with(&say, Value::Null)
    }

    fn restore(&self, message: Shown) {
        let mut state = self.platform.state();
        let channel = state.channel_of(&message.chat);
        state.keep(channel, &message.raw);
        self.world().show(message);
    }

    fn repeat_last(&self) {
        let mut state = self.platform.state();
        let (name, event) = state.last_input.clone().expect("an input to repeat");
        state.gateway.dispatch(name, &event);
    }

    fn send_unknown(&self) {
        let mut state = self.platform.state();
        let id = state.new_id(None).to_string();
        let gateway = &mut state.gateway;
        gateway.send_text("{\"op\":77,\"d\":[1]}");
        gateway.send_text("not JSON");
        gateway.dispatch("HOLOGRAM_CREATE", &json!({"id": id}));
        gateway.dispatch(
            "INTERACTION_CREATE",
            &json!({"id": id, "type": 77, "token": ""}),
        );
        gateway.dispatch("INTERACTION_CREATE", &json!({"id": "0", "type": 3}));
        gateway.dispatch("MESSAGE_CREATE", &json!(null));
        let message = json!({
            "id": id, "type": 777, "channel_id": FIRST_CHANNEL.to_string(), "content": "1",
            "author": {"id": FIRST_USER.to_string()}, "components": [{"type": 77}],
        });
        gateway.dispatch("MESSAGE_CREATE", &message);
    }

    fn disconnect(&self) {
        self.platform.state().gateway.disconnect();
    }

    fn go_silent(&self) {
        self.platform.state().gateway.go_silent();
    }

    fn is_listening(&self) -> bool {
        self.platform.state().gateway.is_listening()
    }
}

/// Sockets outlive the server's task.
impl Drop for DiscordStandIn {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Platform {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn socket_url(&self, path: &str) -> String {
        self.url.replacen("http", "ws", 1) + path
    }

    /// Sends the bot something that a person did.
    fn deliver(&self, state: &mut State, name: &'static str, event: Value) {
        self.world.emit(&json!({"t": name, "d": event}));
        state.gateway.dispatch(name, &event);
        state.last_input = Some((name, event));
    }
}
