//! What the tour asks.

use askbridge_core::limits;
use serde_json::{Value, json};

/// One of each thing that a card shows in a way of its own.
const EVERY_KIND: &str = "See [the page](https://a.example/Heron_(bird)) and ~~`rm -rf data`~~.\n\n\
    ```rust\nfn main() {}\n```\n\n| a | 界 |\n|---|--:|\n| 1 | 2 |\n\nsrc\n└── main.rs\n\n\
    | Host | Log |\n|---|---|\n| web | https://a.example/log |\n\n";

pub fn question(text: &str, options: usize) -> Value {
    let options: Vec<String> = (1..=options).map(|n| format!("Option {n}")).collect();
    json!({"question": text, "options": options})
}

/// Every field at its limit. The details are long enough to be folded.
pub fn largest_request() -> Value {
    let preview = limits::PREVIEWS / (limits::QUESTIONS * limits::OPTIONS);
    let question = |q: usize| {
        let option = |o: usize| {
            json!({
                "label": filler(&format!("label {q}.{o}"), limits::NAME),
                "description": filler(&format!("about {q}.{o}"), limits::DESCRIPTION),
                "preview": filler(&format!("preview {q}.{o}"), preview),
            })
        };
        json!({
            "id": format!("{q:q>width$}", width = limits::NAME),
            "header": filler(&format!("header {q}"), limits::NAME),
            "question": filler(&format!("text {q} https://a.example/{q}"), limits::QUESTION),
            "options": (0..limits::OPTIONS).map(option).collect::<Vec<_>>(),
        })
    };
    json!({
        "questions": (0..limits::QUESTIONS).map(question).collect::<Vec<_>>(),
        "details": filler(EVERY_KIND, limits::DETAILS),
        "context": filler("context", limits::NAME),
        "source": filler("source", limits::NAME),
        "metadata": {"a": "m".repeat(limits::METADATA_BYTES - r#"{"a":""}"#.len())},
        "timeout_seconds": limits::DEADLINE.as_secs(),
    })
}

/// Exactly `length` code points, many of which grow when escaped or counted in UTF-16.
pub fn filler(start: &str, length: usize) -> String {
    let endless = start.chars().chain(" a&<界🙂*_".chars().cycle());
    endless.take(length - 1).chain(['z']).collect()
}
