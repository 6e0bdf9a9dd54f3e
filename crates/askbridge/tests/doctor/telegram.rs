use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Bridge, Call, Fault, Rule, Say, StandIn};

use crate::{BINARY, Report, Site, broken, warning};

async fn site() -> Site<TelegramStandIn> {
    Site::new("tg", TelegramStandIn::start().await)
}

/// A waiting update ends the search for a second poller at once.
async fn quick_site() -> Site<TelegramStandIn> {
    let site = site().await;
    site.stand_in
        .say(Say::new(&site.here.ana, &site.here.direct, "Hello"));
    site
}

#[tokio::test]
async fn privacy_mode_is_a_warning_for_groups_where_the_bot_is_no_admin() {
    let site = quick_site().await;
    site.stand_in.turn_on_privacy_mode();
    site.stand_in
        .set_bot_status(&site.here.thread, "administrator");
    site.doctor()
        .await
        .finds(&[(&warning(&site.here.shared), "/setprivacy")]);
    assert_eq!(site.stand_in.unconfirmed(), 1);
}

#[tokio::test]
async fn a_webhook_is_broken() {
    let site = site().await;
    site.stand_in.set_webhook();
    site.doctor()
        .await
        .finds(&[("BROKEN input", "deleteWebhook")]);
}

#[tokio::test]
async fn chats_that_the_bot_is_not_in_are_broken() {
    let site = quick_site().await;
    let here = &site.here;
    site.stand_in.set_bot_status(&here.shared, "left");
    here.world()
        .arrange(Rule::new(Fault::Blocked).in_chat(&here.thread));
    let stranger =
        |config: String| config.replace(&format!("chat = {:?}", here.direct.id), "chat = \"77\"");
    site.doctor_with(stranger).await.finds(&[
        (&broken(&here.shared), "add the bot"),
        (&broken(&here.thread), "add the bot"),
        ("BROKEN chat 77", "press Start"),
    ]);
}

#[tokio::test]
async fn missing_rights_are_named() {
    let site = quick_site().await;
    let here = &site.here;
    site.stand_in.forbid(&here.shared, "can_send_messages");
    site.stand_in.forbid(&here.thread, "can_send_documents");
    site.doctor().await.finds(&[
        (&broken(&here.shared), "allow the bot to send messages"),
        (&warning(&here.thread), "allow the bot to send files"),
    ]);
}

#[tokio::test]
async fn a_group_that_has_moved_or_has_no_topics_is_named() {
    let site = quick_site().await;
    let here = &site.here;
    let (moved, plain) = (
        site.stand_in.migrate(&here.shared),
        site.stand_in.shared_chat(3),
    );
    let no_forum = |config: String| config.replace(&here.thread.id, &plain.id);
    site.doctor_with(no_forum).await.finds(&[
        (&warning(&here.shared), &moved.id),
        (&broken(&plain), "remove thread"),
    ]);
}

#[tokio::test]
async fn another_bridge_is_a_second_poller() {
    let site = site().await;
    let _rival = Bridge::start(BINARY, &site.team().config()).await;
    site.doctor()
        .await
        .finds(&[("BROKEN input", "a second poller")]);
}

#[tokio::test]
async fn our_own_bridge_is_not_disturbed_wherever_it_is_found() {
    let site = site().await;
    let team = site.team();
    let bridge = Bridge::start(BINARY, &team.config()).await;
    let elsewhere = Bridge::prepare(BINARY, &team.config());
    let mut by_url = elsewhere.command(&["doctor"]);
    by_url.env("ASKBRIDGE_URL", bridge.url());
    let other_user = Bridge::prepare(BINARY, "");
    std::fs::copy(bridge.config_file(), other_user.config_file()).unwrap();

    let doctors = [
        bridge.command(&["doctor"]),
        by_url,
        other_user.command(&["doctor"]),
    ];
    for report in futures::future::join_all(doctors.map(|doctor| Report::of(doctor, &team))).await {
        report.finds(&[]);
        assert!(
            report.text.contains("the running bridge is receiving"),
            "{report:?}"
        );
    }
    assert!(!bridge.log().contains("cannot receive"));
}

#[tokio::test]
async fn a_rival_of_our_running_bridge_is_found() {
    let site = site().await;
    let bridge = Bridge::start(BINARY, &site.team().config()).await;
    site.here
        .world()
        .arrange(Rule::new(Fault::Conflict).on(Call::Listen));
    site.stand_in.disconnect();
    let report = Report::of(bridge.command(&["doctor"]), &site.team()).await;
    report.finds(&[("BROKEN input", "a second poller")]);
}
