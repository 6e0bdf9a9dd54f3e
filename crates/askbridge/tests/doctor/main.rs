//! `doctor`, on the real binary.

mod discord;
mod slack;
mod telegram;

use std::sync::Arc;

use askbridge_testkit::gateway::Gateway;
use askbridge_testkit::{
    Bridge, Call, Chat, Fault, Platform, Rule, Say, StandIn, Team, eventually,
};
use tokio::process::Command;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// What one run printed.
#[derive(Debug)]
struct Report {
    code: Option<i32>,
    text: String,
}

impl Report {
    /// Every run must post nothing, break no rule and print no secret.
    async fn of(mut doctor: Command, team: &Team) -> Self {
        let output = doctor.output().await.unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        for secret in team.secrets() {
            assert!(!text.contains(&secret), "{text}");
        }
        for platform in &team.platforms {
            assert_eq!(platform.world().violations(), Vec::<String>::new());
            let requests = platform.world().requests();
            assert!(!requests.iter().any(|sent| sent.call == Call::Post));
        }
        let code = output.status.code();
        Self { code, text }
    }

    /// `expected` has the start of each line that is not `ok`, in order, and words of its mend.
    #[track_caller]
    fn finds(&self, expected: &[(&str, &str)]) {
        let is_fault = |line: &&str| line.starts_with("  ") && !line.starts_with("  ok ");
        let faults: Vec<&str> = self.text.lines().filter(is_fault).collect();
        assert_eq!(faults.len(), expected.len(), "{}", self.text);
        for (line, (start, mend)) in faults.iter().zip(expected) {
            let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(
                line.starts_with(start) && line.contains(mend),
                "{}",
                self.text
            );
        }
        let is_broken = expected
            .iter()
            .any(|(start, _)| start.starts_with("BROKEN"));
        assert_eq!(self.code, Some(is_broken.into()), "{}", self.text);
    }
}

/// A stand-in by its own type, and the team on it.
struct Site<S> {
    stand_in: Arc<S>,
    here: Platform,
}

impl<S: StandIn> Site<S> {
    fn new(name: &'static str, stand_in: S) -> Self {
        let stand_in = Arc::new(stand_in);
        let here = Platform::new(name, stand_in.clone());
        Self { stand_in, here }
    }

    fn team(&self) -> Team {
        Team::on(&self.here)
    }

    async fn doctor(&self) -> Report {
        self.doctor_with(|config| config).await
    }

    /// With one more binding that posts in the shared chat.
    async fn doctor_with_binding(&self, keys: &str) -> Report {
        let to = self.here.destination(&self.here.shared, true);
        self.doctor_with(|config| format!("{config}\n[bindings.extra]\nto = [{to}]\n{keys}\n"))
            .await
    }

    async fn doctor_with(&self, change: impl FnOnce(String) -> String) -> Report {
        let bridge = Bridge::prepare(BINARY, &change(self.team().config()));
        Report::of(bridge.command(&["doctor"]), &self.team()).await
    }
}

fn broken(chat: &Chat) -> String {
    format!("BROKEN chat {}", chat.id)
}

fn warning(chat: &Chat) -> String {
    format!("warning chat {}", chat.id)
}

#[tokio::test]
async fn a_sound_configuration_passes_and_no_input_is_taken() {
    let team = Team::on_all_three().await;
    let gateway = Gateway::start().await;
    for here in &team.platforms {
        here.stand_in
            .say(Say::new(&here.ana, &here.direct, "whoami"));
    }
    let mut bridge = Bridge::prepare(BINARY, &(team.config() + &gateway.config()));
    let report = Report::of(bridge.command(&["doctor"]), &team).await;
    report.finds(&[]);
    for here in &team.platforms {
        for chat in [&here.shared, &here.thread, &here.direct] {
            assert!(
                report.text.contains(&format!("chat {}", chat.id)),
                "{report:?}"
            );
        }
    }
    assert!(report.text.contains("sms (relay)\n  ok "), "{report:?}");
    assert!(report.text.contains("Broken: 0. Warnings: 0."));
    assert_eq!((gateway.messages(), gateway.violations()), (vec![], vec![]));

    bridge.spawn().await;
    let told = || {
        team.platforms[0]
            .world()
            .find(|shown| shown.text.contains("Your account"))
    };
    eventually("Telegram's queue still holds the message", told).await;
}

#[tokio::test]
async fn a_token_that_is_not_accepted_is_named_on_every_platform() {
    let team = Team::on_all_three().await;
    for here in &team.platforms {
        let rule = Rule::new(Fault::Unauthorised);
        here.world().arrange(rule.times(1));
    }
    let bridge = Bridge::prepare(BINARY, &team.config());
    Report::of(bridge.command(&["doctor"]), &team)
        .await
        .finds(&[
            ("BROKEN token", "Developer Portal"),
            ("BROKEN token", "@BotFather"),
            ("BROKEN token", "copy it again"),
        ]);
}

#[tokio::test]
async fn a_relay_that_does_not_connect_is_broken() {
    let gateway = Gateway::start().await;
    // Bound and never listening, so the port stays this test's and refuses connections.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!(
        "url = \"http://{}/hidden-key\"",
        closed.local_addr().unwrap()
    );
    let config = gateway.config();
    let old = config.lines().find(|line| line.starts_with("url")).unwrap();
    let bridge = Bridge::prepare(BINARY, &config.replace(old, &url));
    let report = Report::of(bridge.command(&["doctor"]), &nobody()).await;
    report.finds(&[("BROKEN gateway", "at the connection's `url`: check")]);
    assert!(!report.text.contains("hidden-key"));
}

#[tokio::test]
async fn a_file_with_a_mistake_fails_and_one_with_no_connection_passes() {
    let bridge = Bridge::prepare(BINARY, "");
    let report = Report::of(bridge.command(&["doctor"]), &nobody()).await;
    assert!(
        report.code == Some(0) && report.text.contains("no connections"),
        "{report:?}"
    );

    bridge.configure("[connections.tg]\nplatform = \"telegram\"\n");
    let report = Report::of(bridge.command(&["doctor"]), &nobody()).await;
    assert!(
        report.code == Some(1) && report.text.contains("token"),
        "{report:?}"
    );
}

fn nobody() -> Team {
    Team {
        platforms: Vec::new(),
    }
}
