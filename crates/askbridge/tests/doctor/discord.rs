use askbridge_testkit::discord::{DiscordStandIn, permission};

use crate::{Site, broken, warning};

async fn site() -> Site<DiscordStandIn> {
    Site::new("dc", DiscordStandIn::lenient().await)
}

#[tokio::test]
async fn a_missing_intent_is_a_warning_and_costs_no_session() {
    let site = Site::new("dc", DiscordStandIn::start().await);
    site.doctor()
        .await
        .finds(&[("warning input", "Message Content Intent is off")]);
    assert_eq!(site.stand_in.identifies(), 0);
}

#[tokio::test]
async fn what_keeps_presses_away_is_broken() {
    let site = site().await;
    site.stand_in.set_interactions_endpoint();
    site.stand_in.set_session_starts(2);
    site.doctor().await.finds(&[
        ("BROKEN input", "empty Interactions Endpoint URL"),
        ("BROKEN input", "session starts"),
    ]);
}

#[tokio::test]
async fn each_missing_permission_is_named_where_it_matters() {
    let site = site().await;
    let (channel, thread) = (&site.here.shared, &site.here.thread);
    let both = |level: fn(&_) -> String| vec![level(channel), level(thread)];
    for (denied, mend, starts) in [
        (
            permission::VIEW_CHANNEL,
            "let it view the channel",
            both(broken),
        ),
        (
            permission::SEND_MESSAGES,
            "Send Messages in the",
            vec![broken(channel)],
        ),
        (
            permission::SEND_MESSAGES_IN_THREADS,
            "Send Messages in Threads",
            vec![warning(channel), broken(thread)],
        ),
        (
            permission::READ_MESSAGE_HISTORY,
            "Read Message History",
            both(broken),
        ),
        (permission::ATTACH_FILES, "Attach Files", both(warning)),
    ] {
        site.stand_in.deny(channel, denied);
        site.stand_in.deny(thread, denied);
        let expected: Vec<_> = starts.iter().map(|start| (start.as_str(), mend)).collect();
        site.doctor().await.finds(&expected);
    }
}

#[tokio::test]
async fn an_unknown_channel_or_user_and_a_locked_thread_are_broken() {
    let site = site().await;
    let here = &site.here;
    site.stand_in.lock(&here.thread);
    let unknown = |config: String| {
        config
            .replace(&here.shared.id, "77")
            .replace(&here.direct.id, "user:78")
    };
    site.doctor_with(unknown).await.finds(&[
        (&broken(&here.thread), "unlock it"),
        ("BROKEN chat 77", "check the chat and thread ids"),
        ("BROKEN chat user:78", "check the user id"),
    ]);
}

#[tokio::test]
async fn roles_and_the_chats_of_an_escalation_are_checked() {
    let site = site().await;
    let [quiet, mentioned] =
        [1, 2].map(|number| site.here.stand_in.group(number, &[&site.here.cy]));
    site.stand_in.quieten_roles();
    let keys = format!(
        "responders = [\"dc:{quiet}\", \"dc:{mentioned}\"]\nmention = [\"dc:{mentioned}\"]\n\
         escalate = [{{ after = \"1m\", responders = [\"dc:role:77\"], \
                        to = [{{ connection = \"dc\", chat = \"78\" }}] }}]"
    );
    site.doctor_with_binding(&keys).await.finds(&[
        ("BROKEN chat 78", "check the chat"),
        (&format!("warning {mentioned}"), "Allow anyone to @mention"),
        ("BROKEN role:77", "copy its id"),
    ]);
}
