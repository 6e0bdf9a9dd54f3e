//! What the bot says to `help`, `pending` and `inbox`, and cards in other languages.

use askbridge_testkit::{Browser, Shown};
use serde_json::json;

use crate::scene::{Scene, code, deploy, with};

on_each_platform!(
    pending_lists_only_what_is_the_senders,
    inbox_gives_a_link_in_a_direct_chat_alone,
    cards_and_hints_speak_the_bindings_language: buttons
);

async fn pending_lists_only_what_is_the_senders(s: &mut Scene) {
    s.bind("responders = [\"anyone\"]").await;
    let (shared, _) = s.ask(deploy("ops")).await;
    let (open_to_all, _) = s.ask(deploy("extra")).await;
    let desk = s.agent.ask(deploy("desk")).await;
    let lists =
        |shown: &Shown| [&shared, &open_to_all, &desk].map(|ask| shown.text.contains(code(ask)));
    s.say(&s.ana, &s.direct, "Pending");
    assert_eq!(
        lists(&s.shown("Waiting on you:").await),
        [true, false, true]
    );
    s.say(&s.ana, &s.shared, "/pending");
    assert_eq!(
        lists(&s.shown("Waiting on you in this chat:").await),
        [true, true, false]
    );
    let stranger = s.stand_in.user(9, "Dee");
    s.say(&stranger, &s.stand_in.direct_chat(&stranger), "pending");
    s.shown("Nothing is waiting on you").await;
    s.say(&s.ana, &s.direct, "help");
    s.shown("“answer: …”").await;
    s.assert_open(&shared).await;
}

async fn inbox_gives_a_link_in_a_direct_chat_alone(s: &mut Scene) {
    s.say(&s.ana, &s.shared, "/inbox");
    s.shown("in a direct chat").await;
    let stranger = s.stand_in.user(9, "Dee");
    s.say(&stranger, &s.stand_in.direct_chat(&stranger), "inbox");
    s.shown("for named people").await;
    assert_eq!(s.count("/login/"), 0);
    s.say(&s.ana, &s.direct, "inbox");
    let shown = s.shown("/login/").await;
    let link = shown.text.lines().last().unwrap();
    assert!(shown.chat.direct && !shown.previews && link.starts_with(&s.bridge.url()));
    assert_eq!(shown.links, [link]);
    let browser = Browser::http();
    assert_eq!(browser.get(link).send().await.unwrap().status(), 200);
    for status in [303, 403] {
        assert_eq!(browser.post(link).send().await.unwrap().status(), status);
    }
    assert!(!s.bridge.log().contains(link.rsplit('/').next().unwrap()));
}

async fn cards_and_hints_speak_the_bindings_language(s: &mut Scene) {
    s.bind("language = \"de\"").await;
    let long = with(deploy("extra"), "details", "Wort ".repeat(1500));
    let (ask, card) = s.ask(long).await;
    s.shown("Teil 1 von").await;
    assert!(card.text.contains("deployer fragt") && card.text.contains("Antworte bis"));
    assert!(card.control("Mehr…").is_some());
    s.reply(&s.ana, &card, "7");
    s.shown("Keine Option hat dieses Kürzel").await;
    s.tap(&s.ana, &card, "1. ").await;
    let ask = s.closed(&ask, "answered", "Beantwortet von Ana").await;
    assert_eq!(ask["answers"][0]["selected"], json!(["Staging"]));
}
