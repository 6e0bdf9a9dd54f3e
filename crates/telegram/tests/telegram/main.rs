//! The Telegram adapter against its stand-in.

mod errors;
mod files;
mod holds;
mod input;
mod polling;
mod rendering;
mod stand_in;

use std::sync::Arc;

use askbridge_telegram::{Settings, Telegram};
use askbridge_testkit::StandIn;
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;

mod contract {
    askbridge_testkit::adapter_suite!(crate::setup);
}

async fn setup() -> (TelegramStandIn, Telegram) {
    let stand_in = TelegramStandIn::start().await;
    let adapter = adapter(&stand_in);
    (stand_in, adapter)
}

fn rig(stand_in: &TelegramStandIn) -> Rig<'_> {
    Rig::new(stand_in, Arc::new(adapter(stand_in)))
}

fn adapter(stand_in: &TelegramStandIn) -> Telegram {
    adapter_at(&setting(stand_in, "api_url"), &setting(stand_in, "token"))
}

fn adapter_at(url: &str, token: &str) -> Telegram {
    let settings = Settings {
        token: token.into(),
        api_url: Some(url.parse().unwrap()),
    };
    Telegram::new(settings).unwrap()
}

fn setting(stand_in: &TelegramStandIn, wanted: &str) -> String {
    let mut settings = stand_in.settings().into_iter();
    settings.find(|(key, _)| *key == wanted).unwrap().1
}
