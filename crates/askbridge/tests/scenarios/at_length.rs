//! The scenarios that wait out real time, side by side so that the longest sets the time for all.
//! The module's name sorts first, so the other tests run meanwhile.

use std::thread::{Builder, JoinHandle};

use askbridge_testkit::Platform;

use crate::scene::play;
use crate::{people, time, transport};

/// Plays each scenario on each platform, in a thread named after both.
macro_rules! start {
    ($platforms:tt: $($scenario:path),+) => {
        [$(start!(@each $platforms $scenario)),+].into_iter().flatten()
    };
    (@each [$($platform:ident),+] $scenario:path) => {
        [$(in_thread(
            concat!(stringify!($scenario), " on ", stringify!($platform)),
            async || play(Platform::$platform().await, $scenario).await,
        )),+]
    };
}

#[test]
fn scenarios_that_wait() {
    let long = start!([telegram, slack, lenient_discord]:
        transport::a_socket_goes_silent,
        transport::a_flood_and_a_30_second_rate_limit
    );
    let conflict = start!([telegram]: transport::telegram_returns_409_for_30_seconds);
    // In waves, so that not every bridge starts at once.
    let mut failed = failures(start!([telegram, slack, lenient_discord]:
        people::an_old_prompt_does_not_answer_a_new_ask,
        people::a_bare_key_as_one_of_two_expires_gets_the_codes,
        time::the_default_is_announced_and_is_no_answer,
        time::a_card_that_was_never_sent_is_undeliverable_at_the_deadline
    ));
    failed.extend(failures(start!([telegram, slack, lenient_discord]:
        time::the_deadline_passes_while_the_bridge_is_down,
        time::the_deadline_passes_while_the_laptop_sleeps,
        time::the_deadline_passes_with_a_card_unrecorded
    )));
    failed.extend(failures(long.chain(conflict)));
    assert_eq!(failed, [""; 0]);
}

type Running = (&'static str, JoinHandle<()>);

fn failures(scenarios: impl Iterator<Item = Running>) -> Vec<&'static str> {
    let failure = |(name, thread): Running| thread.join().is_err().then_some(name);
    scenarios.filter_map(failure).collect()
}

fn in_thread(name: &'static str, scenario: impl AsyncFnOnce() + Send + 'static) -> Running {
    let thread = Builder::new().name(name.to_owned()).spawn(|| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().expect("a runtime");
        runtime.block_on(Box::pin(scenario()));
    });
    (name, thread.expect("a thread"))
}
