//! The adapter against the Discord stand-in.

mod first_run;
mod gateway;
mod history;
mod reading;
mod rendering;
mod requests;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;
use askbridge_discord::{Discord, Settings};
use askbridge_testkit::StandIn;
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::discord::DiscordStandIn;

askbridge_testkit::adapter_suite!(setup);

async fn setup() -> (DiscordStandIn, Discord) {
    let stand_in = DiscordStandIn::lenient().await;
    let adapter = adapter(&stand_in);
    (stand_in, adapter)
}

fn setting(stand_in: &DiscordStandIn, key: &str) -> String {
    let mut settings = stand_in.settings().into_iter();
    settings.find(|(name, _)| *name == key).unwrap().1
}

fn adapter_at(api_url: &str, token: &str) -> Discord {
    let settings = Settings {
        token: token.into(),
        api_url: Some(api_url.parse().unwrap()),
    };
    Discord::new(settings).unwrap()
}

fn adapter(stand_in: &DiscordStandIn) -> Discord {
    adapter_at(&setting(stand_in, "api_url"), &setting(stand_in, "token"))
}

fn rig(stand_in: &DiscordStandIn) -> Rig<'_> {
    Rig::new(stand_in, Arc::new(adapter(stand_in)))
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

fn a_minute_ago() -> Timestamp {
    now() - Duration::from_secs(60)
}
