//! A small team on some platforms, and the configuration of a bridge that serves it.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::discord::DiscordStandIn;
use crate::matrix::Synapse;
use crate::slack::SlackStandIn;
use crate::telegram::TelegramStandIn;
use crate::{Chat, Shown, StandIn, User, World, eventually};

/// The token of the agent `deployer`.
pub const AGENT_TOKEN: &str = "deployer-token-5f1c0e7a";
/// The token of the agent `reviewer`.
pub const OTHER_AGENT_TOKEN: &str = "reviewer-token-93bd22c4";
pub const ANA_TOKEN: &str = "ana-token-0d84a6f1";
pub const BO_TOKEN: &str = "bo-token-7c39e5b2";
pub const CY_TOKEN: &str = "cy-token-e2605d98";

/// Ana and Bo are responders, and Ana is an admin. Cy is neither.
pub struct Team {
    pub platforms: Vec<Platform>,
}

/// One connection, and the team as it appears there.
#[derive(Clone)]
pub struct Platform {
    /// The connection's name: `tg`, `work`, `dc` or `mx`.
    pub name: &'static str,
    pub stand_in: Arc<dyn StandIn>,
    pub ana: User,
    pub bo: User,
    pub cy: User,
    pub shared: Chat,
    pub thread: Chat,
    /// The bot's direct chat with Ana.
    pub direct: Chat,
}

impl Team {
    /// Its Discord bot is a lenient one and Slack limits no reads, for suites that restart the bridge
    /// often or type bare replies.
    pub async fn on_all_three() -> Self {
        let slack = SlackStandIn::start().await;
        slack.set_read_window(Duration::ZERO);
        let platforms = vec![
            Platform::telegram().await,
            Platform::new("work", Arc::new(slack)),
            Platform::lenient_discord().await,
        ];
        Self { platforms }
    }

    /// A team with no platform, which answers only outside chat.
    pub fn on_none() -> Self {
        Self {
            platforms: Vec::new(),
        }
    }

    pub fn on(platform: &Platform) -> Self {
        Self {
            platforms: vec![platform.clone()],
        }
    }

    /// Unpaced connections, the people, two agents, and these bindings, each of which posts on
    /// every platform: `ops` (the default), `ops_text`, `direct`, `direct_text`, `thread` and
    /// `thread_text`. The binding `desk` posts nowhere.
    pub fn config(&self) -> String {
        let mut config = String::new();
        for platform in &self.platforms {
            let _ = writeln!(config, "\n[connections.{}]\npace = false", platform.name);
            for (key, value) in platform.stand_in.settings() {
                let _ = writeln!(config, "{key} = {value:?}");
            }
        }
        config += &self.person("Ana", ANA_TOKEN, |platform| &platform.ana);
        config += "admin = true\n";
        config += &self.person("Bo", BO_TOKEN, |platform| &platform.bo);
        config += &self.person("Cy", CY_TOKEN, |platform| &platform.cy);
        config += &self.binding_pair("ops", |platform| &platform.shared);
        config += &self.binding_pair("direct", |platform| &platform.direct);
        config += &self.binding_pair("thread", |platform| &platform.thread);
        config += "\n[bindings.desk]\nresponders = [\"ana\", \"bo\"]\n";
        let bindings =
            r#"["ops", "ops_text", "direct", "direct_text", "thread", "thread_text", "desk"]"#;
        for (name, token) in [("deployer", AGENT_TOKEN), ("reviewer", OTHER_AGENT_TOKEN)] {
            let _ = writeln!(
                config,
                "\n[agents.{name}]\ntoken = {token:?}\nbindings = {bindings}"
            );
        }
        config
    }

    /// Every token of the bridge and of the platforms.
    pub fn secrets(&self) -> Vec<String> {
        let own = [
            AGENT_TOKEN,
            OTHER_AGENT_TOKEN,
            ANA_TOKEN,
            BO_TOKEN,
            CY_TOKEN,
        ]
        .map(String::from);
        self.platforms
            .iter()
            .flat_map(|p| p.stand_in.secrets())
            .chain(own)
            .collect()
    }

    fn person(&self, name: &str, token: &str, user: fn(&Platform) -> &User) -> String {
        let accounts: Vec<String> = self.platforms.iter().map(|p| p.account(user(p))).collect();
        let id = name.to_lowercase();
        format!("\n[people.{id}]\nname = {name:?}\ntoken = {token:?}\naccounts = {accounts:?}\n")
    }

    fn binding_pair(&self, name: &str, chat: fn(&Platform) -> &Chat) -> String {
        let binding = |(suffix, buttons): (&str, bool)| {
            let to = self
                .platforms
                .iter()
                .map(|p| p.destination(chat(p), buttons));
            let to = to.collect::<Vec<_>>().join(", ");
            format!("\n[bindings.{name}{suffix}]\nto = [{to}]\nresponders = [\"ana\", \"bo\"]\n")
        };
        [("", true), ("_text", false)].map(binding).concat()
    }
}

impl Platform {
    pub async fn telegram() -> Self {
        Self::new("tg", Arc::new(TelegramStandIn::start().await))
    }

    pub async fn slack() -> Self {
        Self::new("work", Arc::new(SlackStandIn::start().await))
    }

    pub async fn discord() -> Self {
        Self::new("dc", Arc::new(DiscordStandIn::start().await))
    }

    /// See [`DiscordStandIn::lenient`].
    pub async fn lenient_discord() -> Self {
        Self::new("dc", Arc::new(DiscordStandIn::lenient().await))
    }

    /// It needs the homeserver of `cargo xtask e2e matrix`.
    pub async fn matrix() -> Self {
        Self::new("mx", Arc::new(Synapse::start().await))
    }

    pub fn new(name: &'static str, stand_in: Arc<dyn StandIn>) -> Self {
        let (ana, shared) = (stand_in.user(1, "Ana"), stand_in.shared_chat(1));
        Self {
            name,
            bo: stand_in.user(2, "Bo"),
            cy: stand_in.user(3, "Cy"),
            thread: stand_in.thread(&stand_in.shared_chat(2), 1),
            direct: stand_in.direct_chat(&ana),
            ana,
            shared,
            stand_in,
        }
    }

    pub fn world(&self) -> &World {
        self.stand_in.world()
    }

    pub fn account(&self, user: &User) -> String {
        format!("{}:{}", self.name, user.id)
    }

    /// An item of a binding's `to`.
    pub fn destination(&self, chat: &Chat, buttons: bool) -> String {
        let thread = chat.thread.as_ref().map(|id| format!(", thread = {id:?}"));
        let (name, id, thread) = (self.name, &chat.id, thread.unwrap_or_default());
        format!("{{ connection = {name:?}, chat = {id:?}{thread}, buttons = {buttons} }}")
    }

    /// Waits for a message of the ask's card that holds `text`, and returns the newest.
    pub async fn card(&self, ask: &Value, text: &str) -> Shown {
        let heading = format!("#{} · ", ask["code"].as_str().expect("an ask"));
        let wanted = |shown: &Shown| shown.text.starts_with(&heading) && shown.text.contains(text);
        let what = format!("{} shows {heading}{text}", self.name);
        eventually(&what, || self.world().find(wanted)).await
    }

    /// Waits for any message that holds `text`, and returns the newest.
    pub async fn showing(&self, text: &str) -> Shown {
        let find = || self.world().find(|shown| shown.text.contains(text));
        eventually(&format!("{} shows {text:?}", self.name), find).await
    }

    /// Does something, and waits until the bot has said `text` once more.
    pub async fn says_after(&self, text: &str, act: impl Future) {
        let count = || {
            let messages = self.world().messages();
            messages.iter().filter(|m| m.text.contains(text)).count()
        };
        let before = count();
        act.await;
        let what = format!("{} says {text:?}", self.name);
        eventually(&what, || (count() > before).then_some(())).await;
    }

    /// Presses the control whose label starts with `label`, as `message` shows it. One that is
    /// behind `More…` is brought out first.
    pub async fn press(&self, user: &User, message: &Shown, label: &str) -> bool {
        let mut message = message.clone();
        if message.control(label).is_none()
            && let Some(more) = message.control("More…")
        {
            self.stand_in.press(user, &message, more).await;
            let with_it = || {
                self.world()
                    .message(&message.id)
                    .filter(|now| now.control(label).is_some())
            };
            message = eventually(&format!("More… shows {label:?}"), with_it).await;
        }
        let (control, message) = (message.control(label), &message);
        let control =
            control.unwrap_or_else(|| panic!("no {label:?} among {:?}", message.controls));
        self.stand_in.press(user, message, control).await
    }
}
