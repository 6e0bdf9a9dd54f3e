use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{Fault, Rule};

use crate::{Site, broken};

async fn site() -> Site<SlackStandIn> {
    Site::new("work", SlackStandIn::start().await)
}

#[tokio::test]
async fn a_bad_app_token_is_broken() {
    let site = site().await;
    let report = site
        .doctor_with(|config| config.replace("xapp-", "xapp-old-"))
        .await;
    report.finds(&[("BROKEN input", "connections:write")]);
}

#[tokio::test]
async fn each_missing_scope_is_named() {
    for (scope, starts) in [
        ("chat:write", &["BROKEN scopes"][..]),
        ("files:read", &["warning scopes"]),
        ("files:write", &["warning scopes"]),
        ("channels:history", &["BROKEN chat C", "BROKEN chat C"]),
        ("im:history", &["BROKEN chat U"]),
        ("im:write", &["warning chat U"]),
        ("usergroups:read", &[]),
    ] {
        let site = site().await;
        site.stand_in.remove_scope(scope);
        let by_user = |config: String| config.replace(&site.here.direct.id, &site.here.ana.id);
        let expected: Vec<_> = starts.iter().map(|start| (*start, scope)).collect();
        site.doctor_with(by_user).await.finds(&expected);
    }
}

#[tokio::test]
async fn chats_and_threads_that_the_bot_cannot_use_are_broken() {
    let site = site().await;
    let here = &site.here;
    here.world()
        .arrange(Rule::new(Fault::Blocked).in_chat(&here.shared));
    let thread = here.thread.thread.as_deref().unwrap();
    let unknown = |config: String| {
        config
            .replace(thread, "1700000000.000100")
            .replace(&here.direct.id, "C77")
    };
    site.doctor_with(unknown).await.finds(&[
        (&broken(&here.shared), "/invite"),
        (&broken(&here.thread), "the ts of its first message"),
        ("BROKEN chat C77", "check its id"),
    ]);
}

#[tokio::test]
async fn groups_that_are_empty_unknown_or_out_of_scope_are_named() {
    let site = site().await;
    let full = site.here.stand_in.group(1, &[&site.here.cy]);
    let empty = site.here.stand_in.group(2, &[]);
    let keys = format!("responders = [\"work:{full}\", \"work:{empty}\", \"work:group:S77\"]");
    site.doctor_with_binding(&keys).await.finds(&[
        (&format!("warning {empty}"), "add people"),
        ("BROKEN group:S77", "check its id"),
    ]);
    site.stand_in.remove_scope("usergroups:read");
    site.doctor_with_binding(&keys)
        .await
        .finds(&[("BROKEN group:", "usergroups:read"); 3]);
}
