//! How cards read on a phone.

use askbridge_testkit::{Fault, Rule, Shown};
use serde_json::{Value, json};

use crate::scene::{Scene, deploy, list, with};

on_each_platform!(
    links_are_clickable_and_show_their_address,
    only_web_addresses_are_clickable,
    a_narrow_table_is_aligned_and_a_wide_one_goes_row_by_row,
    a_drawing_in_a_preview_is_in_fixed_width,
    a_fence_keeps_its_language,
    nothing_that_changes_the_meaning_is_lost,
    long_details_are_folded_where_the_platform_can: folds,
    a_card_whose_edit_is_refused_still_closes,
);

async fn card_with(s: &Scene, details: &str) -> Shown {
    s.ask(with(deploy("ops"), "details", details)).await.1
}

fn entities<'a>(card: &'a Shown, kind: &str) -> Vec<(&'a Value, String)> {
    let text = card.raw["text"].as_str().unwrap_or_default();
    let units: Vec<u16> = text.encode_utf16().collect();
    let covered = |entity: &'a Value| {
        let [offset, length] =
            ["offset", "length"].map(|key| entity[key].as_u64().unwrap() as usize);
        (
            entity,
            String::from_utf16_lossy(&units[offset..offset + length]),
        )
    };
    let all = card.raw["entities"].as_array().into_iter().flatten();
    all.filter(|e| e["type"] == kind).map(covered).collect()
}

/// The language and the text of each block in fixed width.
fn blocks(s: &Scene, card: &Shown) -> Vec<[String; 2]> {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match s.name {
        "tg" => entities(card, "pre")
            .into_iter()
            .map(|(entity, text)| [string(&entity["language"]), text])
            .collect(),
        "dc" => string(&card.raw["content"])
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.trim_end().split_once('\n'))
            .map(|(language, text)| [language, text].map(str::to_owned))
            .collect(),
        "mx" => string(&card.raw["formatted_body"])
            .split("<pre><code")
            .skip(1)
            .filter_map(|block| block.split_once("</code>")?.0.split_once('>'))
            .map(|(class, text)| {
                let language = class
                    .trim_start_matches(" class=\"language-")
                    .trim_end_matches('"');
                [
                    language.to_owned(),
                    text.replace("&gt;", ">").replace("&lt;", "<"),
                ]
            })
            .collect(),
        _ => list(&card.raw["blocks"][0]["elements"])
            .iter()
            .filter(|part| part["type"] == "rich_text_preformatted")
            .map(|part| [&part["language"], &part["elements"][0]["text"]].map(string))
            .collect(),
    }
}

async fn links_are_clickable_and_show_their_address(s: &mut Scene) {
    let paths = [
        "Heron_(bird)",
        "log?a=1&b=2",
        "@ops/c_(d)",
        "pull/7",
        "staging",
    ];
    let links = paths.map(|path| format!("https://a.example/{path}"));
    let [labelled, bare, bracketed, asked, described] = &links;
    let options = json!([{"label": "Yes", "description": format!("On {described}")}, "No"]);
    let request = json!({
        "details": format!("See [bank.example]({labelled}), {bare}. (Or {bracketed})"),
        "question": format!("Merge {asked}?"),
        "options": options,
    });
    let (ask, card) = s.ask(request).await;
    assert_eq!(card.links, links);
    let shown = format!("See bank.example <{labelled}>, {bare}. (Or {bracketed})");
    assert!(card.text.contains(&shown), "{}", card.text);
    s.tap(&s.ana, &card, "1. ").await;
    let closed = s.card(&ask, "Answered").await;
    assert_eq!(closed.links, [asked.as_str()]);
    for card in [card, closed] {
        assert!(!card.previews && card.notified.is_empty());
    }
}

async fn only_web_addresses_are_clickable(s: &mut Scene) {
    let details = "[a](javascript:b) tg://resolve?domain=c <ftp://a.example> file:///etc/passwd";
    let card = card_with(s, details).await;
    assert!(card.text.contains(details), "{}", card.text);
    assert_eq!(card.links, [""; 0]);
}

async fn a_narrow_table_is_aligned_and_a_wide_one_goes_row_by_row(s: &mut Scene) {
    let narrow = "| Region | Pods |\n|---|--:|\n| 東京 | 3 |\n| Frankfurt | 12 |";
    let wide = "| Step | Effect |\n|---|---|\n| Migrate | Locks the orders table for a minute |";
    let card = card_with(s, &format!("{narrow}\n\n{wide}")).await;
    let aligned = "Region    | Pods\n----------+-----\n東京      |    3\nFrankfurt |   12";
    assert_eq!(blocks(s, &card), [["", aligned]]);
    let row = "Step: Migrate\nEffect: Locks the orders table for a minute";
    assert!(card.text.contains(row), "{}", card.text);
}

async fn a_drawing_in_a_preview_is_in_fixed_width(s: &mut Scene) {
    let drawings = [
        "┌─────┬───┐\n│ nav │ * │\n└─────┴───┘",
        "src/\n  cli/\n    __init__.py",
    ];
    let options = json!([
        {"label": "Boxes", "preview": drawings[0]},
        {"label": "Tree", "preview": drawings[1]},
    ]);
    let (_, card) = s
        .ask(json!({"question": "Which?", "options": options}))
        .await;
    assert_eq!(blocks(s, &card), drawings.map(|drawing| ["", drawing]));
}

async fn a_fence_keeps_its_language(s: &mut Scene) {
    let card = card_with(s, "```sql\nDROP TABLE a;\n```\n```<@1> **x**\nls\n```").await;
    let expected = [["sql", "DROP TABLE a;"], ["", "<@1> **x**\nls"]];
    assert_eq!(blocks(s, &card), expected);
}

async fn nothing_that_changes_the_meaning_is_lost(s: &mut Scene) {
    let exact = "# rm -rf cache\nrm build/*.o dist/*.tmp __init__.py C:\\dir\\*.txt <tags> &amp;\n\
        > data.db\n- [ ] back up\n+ added";
    let details = format!("~~`rm -rf data`~~\n\n1. a\n1. b\n1. c\n\n{exact}");
    let shown = format!("~~rm -rf data~~\n\n(1) a\n(2) b\n(3) c\n\n{exact}");
    let styled = card_with(s, &details).await;
    s.world().arrange(Rule::new(Fault::RefuseMarkup));
    for card in [styled, card_with(s, &details).await] {
        assert!(card.text.contains(&shown), "{}", card.text);
    }
}

async fn long_details_are_folded_where_the_platform_can(s: &mut Scene) {
    let log = "ok, says @someone\n".repeat(20);
    let card = card_with(s, &format!("{log}```sh\nls\n```\nhttps://a.example")).await;
    let shown = format!("{log}ls\nhttps://a.example");
    assert!(card.text.contains(&shown) && card.notified.is_empty());
    assert_eq!(blocks(s, &card), [["sh", "ls"]]);
    let folds = entities(&card, "expandable_blockquote").into_iter();
    let folded: Vec<String> = folds.map(|(_, text)| text).collect();
    assert_eq!(folded, Vec::from_iter(s.is_telegram().then_some(shown)));
}

async fn a_card_whose_edit_is_refused_still_closes(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.world().arrange(Rule::new(Fault::RefuseMarkup));
    s.tap(&s.ana, &card, "1. ").await;
    assert_eq!(s.card(&ask, "Answered").await.controls, []);
}
