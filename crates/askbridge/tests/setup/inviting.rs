use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Say, SayKind, Team, User};

use crate::support::request;
use crate::{BINARY, command, saved, send};

const WELCOME: &str = "Welcome, ";
const REFUSED: &str = "wrong, used or expired";

async fn write(here: &Platform, user: &User, text: &str, reply: &str) {
    send(here, user, &here.stand_in.direct_chat(user), text, reply).await;
}

async fn invite(bridge: &Bridge, arguments: &str) -> Vec<String> {
    let invited = command(bridge, &format!("person invite {arguments}")).await;
    let words = invited.output().split_whitespace();
    words
        .filter(|word| word.starts_with("PAIR-"))
        .map(String::from)
        .collect()
}

#[tokio::test]
async fn a_code_outlives_a_crash_and_works_once_on_its_own_connection() {
    let team = Team::on_all_three().await;
    let mut bridge = Bridge::start(BINARY, &team.config()).await;
    let codes = invite(&bridge, "dee --binding ops").await;
    bridge.crash().await;
    for (index, here) in team.platforms.iter().enumerate() {
        let (dee, eli) = (here.stand_in.user(4, "Dee"), here.stand_in.user(5, "Eli"));
        write(here, &dee, &codes[(index + 1) % 3], REFUSED).await;
        write(here, &dee, &codes.join("\n"), WELCOME).await;
        assert!(
            here.showing(WELCOME)
                .await
                .text
                .contains("To answer a card")
        );
        write(here, &eli, &codes[index], REFUSED).await;
        write(here, &dee, &codes[index], "is already set up").await;

        let agent = bridge.api(AGENT_TOKEN);
        let ask = agent.ask(request()).await;
        here.press(&dee, &here.card(&ask, "Staging").await, "1. ")
            .await;
        assert_eq!(agent.settled(&ask).await["answered_by"][0]["person"], "dee");
    }
    assert!(
        !saved(&bridge).contains("invitations"),
        "{}",
        saved(&bridge)
    );
    assert!(!bridge.log().contains("PAIR-"));
}

#[tokio::test]
async fn a_code_that_a_group_has_seen_works_only_for_its_sender() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&here).config()).await;
    let (dee, eli) = (here.stand_in.user(4, "Dee"), here.stand_in.user(5, "Eli"));
    let code = invite(&bridge, "dee").await.remove(0);
    for user in [&dee, &eli] {
        let text = format!("/pair {code}");
        send(&here, user, &here.shared, &text, "only in a direct chat").await;
    }
    assert!(!saved(&bridge).contains(&here.account(&dee)));
    write(&here, &eli, &code, REFUSED).await;
    write(&here, &dee, &format!("/start {code}"), "Welcome, Dee").await;
}

#[tokio::test]
async fn a_group_that_sees_another_connections_code_revokes_it() {
    let platforms = vec![Platform::telegram().await, Platform::slack().await];
    let team = Team { platforms };
    let bridge = Bridge::start(BINARY, &team.config()).await;
    let (telegram, slack) = (&team.platforms[0], &team.platforms[1]);
    let codes = invite(&bridge, "dee").await;
    let (dee, text) = (
        telegram.stand_in.user(4, "Dee"),
        format!("/pair {}", codes.join(" ")),
    );
    send(telegram, &dee, &telegram.shared, &text, "no longer works").await;
    assert_eq!(saved(&bridge).matches("only_for").count(), 1);
    write(slack, &slack.stand_in.user(4, "Dee"), &codes[1], REFUSED).await;
    write(telegram, &dee, &codes[0], WELCOME).await;
}

#[tokio::test]
async fn a_replaced_revoked_expired_or_misused_code_adds_nobody() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&here).config()).await;
    let dee = here.stand_in.user(4, "Dee");
    let mut dead = invite(&bridge, "dee eli").await;
    dead.extend(invite(&bridge, "fay --expires 1s").await);
    command(&bridge, "person remove eli").await.output();
    let live = invite(&bridge, "dee eli").await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let before = saved(&bridge);
    for code in &dead {
        write(&here, &dee, code, REFUSED).await;
    }
    write(&here, &here.ana, &live[0], "belongs to Ana").await;
    write(&here, &dee, &live.join(" "), "more than one person").await;
    assert_eq!(saved(&bridge), before);
    assert!(!before.contains("PAIR-"));

    std::fs::write(bridge.config_file(), format!("{before}\n[oops")).unwrap();
    write(&here, &dee, &live[0], &here.account(&dee)).await;
    std::fs::write(bridge.config_file(), before).unwrap();
    let forward = Say::new(&dee, &here.stand_in.direct_chat(&dee), &live[0]);
    here.stand_in.say(forward.kind(SayKind::Forward));
    here.showing(WELCOME).await;
}

#[tokio::test]
async fn known_accounts_are_added_with_no_pairing() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&here).config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    for (number, id, shows_token) in [(4, "dee", true), (5, "bo", false)] {
        let user = here.stand_in.user(number, "Someone");
        let line = format!(
            "person add {id} --binding ops --account {}",
            here.account(&user)
        );
        assert_eq!(
            !command(&bridge, &line).await.output().is_empty(),
            shows_token
        );
        let ask = agent.ask(request()).await;
        here.press(&user, &here.card(&ask, "Staging").await, "1. ")
            .await;
        assert_eq!(agent.settled(&ask).await["answered_by"][0]["person"], id);
    }
    let taken = format!("person add dee --account {}", here.account(&here.ana));
    command(&bridge, &taken)
        .await
        .is(1, "", "already belongs to ana");
}
