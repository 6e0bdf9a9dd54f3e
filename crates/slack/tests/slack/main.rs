//! The Slack adapter against the stand-in.

mod commands;
mod history;
mod listening;
mod outside;
mod posting;
mod reading;
mod strictness;

use std::sync::Arc;

use askbridge_core::{Action, Field, Form};
use askbridge_slack::{Settings, Slack};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{StandIn, strategies};

mod suite {
    use super::*;

    askbridge_testkit::adapter_suite!(setup);

    async fn setup() -> (SlackStandIn, Slack) {
        let stand_in = SlackStandIn::start().await;
        let adapter = Slack::new(settings(&stand_in)).unwrap();
        (stand_in, adapter)
    }
}

fn setting(stand_in: &SlackStandIn, key: &str) -> String {
    let mut settings = stand_in.settings().into_iter();
    settings.find(|(name, _)| *name == key).unwrap().1
}

fn settings(stand_in: &SlackStandIn) -> Settings {
    Settings {
        token: setting(stand_in, "token").into(),
        app_token: setting(stand_in, "app_token").into(),
        api_url: Some(setting(stand_in, "api_url").parse().unwrap()),
    }
}

/// A rig with a new adapter, which knows nothing yet, as after a restart.
fn rig(stand_in: &SlackStandIn) -> Rig<'_> {
    Rig::new(stand_in, Arc::new(Slack::new(settings(stand_in)).unwrap()))
}

fn form() -> Form {
    let mut payload = strategies::controls(&[], false, 1).menu;
    payload.action = Action::Open(Field::Other);
    Form {
        payload,
        title: "Your answer".to_owned(),
        label: "Answer".to_owned(),
        question: "Where should v1.4 go first?".to_owned(),
        initial: Some("canary".to_owned()),
        max_length: 3000,
    }
}
