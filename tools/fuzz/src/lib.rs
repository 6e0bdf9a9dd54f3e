//! Fuzz targets for everything that reads text from outside. Each panics if a promise is broken.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use askbridge_channel::{Adapter, fit, markdown, payload};
use askbridge_core::reply::{self, Reading, Rules};
use askbridge_core::text::fold;
use askbridge_core::{Choice, Question, Style, Text, claim, limits};

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Inputs to start from.
    pub seeds: &'static [&'static str],
}

pub const TARGETS: [Target; 4] = [
    Target {
        name: "request",
        run: request,
        seeds: &[
            r#"{"question": "Go?", "options": ["Yes (Recommended)", "No"], "timeout_seconds": "60", "quorum": 2}"#,
            r#"{"questions": [{"id": "a", "header": "H", "question": "Q", "multiSelect": "true", "allow_other": false,
                "options": [{"label": "A", "description": "D", "preview": "P", "recommended": true}, {"value": 2}]}],
                "details": "postgres://a:b@c/d", "context": "c", "supersede": 1, "on_timeout": "recommended"}"#,
            r#"{"questions": "[{\"prompt\": \"Q\", \"choices\": \"[1]\"}]", "metadata": "{}", "to": "ana",
                "attachments": ["att_1", {"name": "a", "base64": "AA=="}, {"name": "b", "text": "x"}]}"#,
            r#"{"question": "Q", "options": ["A"], "answers": [{"id": "q1", "selected": ["A"], "notes": "n"}]}"#,
        ],
    },
    Target {
        name: "reply",
        run: reply,
        seeds: &[
            "0Staging|Production\n2 note: later",
            "3a|b|2 days\nA, c and b",
            "2x\n#K7F answer: 1",
            "1\nstart over",
        ],
    },
    Target {
        name: "payload",
        run: press,
        seeds: &[
            "tgq1:01maps8cyatg8x9xsq8mcycpd1:0:0:o1n",
            "tgq1:01maps8cyatg8x9xsq8mcycpd1:3:1:d1ftn",
        ],
    },
    Target {
        name: "markdown",
        run: prose,
        seeds: &[
            "# T\n**b** _i_ ~~s~~ `c` [l](https://a.example) <@U01> @everyone\n\n```rs\nx\n```\n> q\n1. a\n   - [ ] b",
            "| a | b |\n|---|---|\n| 🙂\u{202E} | <b>&amp; |\n\n![i](u) \\* [^1]\n\n[^1]: n",
            "Tree:\nsrc\n└── a\n\n    b\n1. [c](https://a.example/(d) \"t\")\n1. ~~`e`~~ http://a.example/é).",
        ],
    },
];

/// Whatever is accepted is within the limits, and any answer read for it is valid.
fn request(input: &[u8]) {
    let Ok(body) = askbridge_api::parse_json(input) else {
        return;
    };
    let request = match askbridge_api::read_request(&body) {
        Ok(request) => request,
        Err(mistakes) => return assert!(!mistakes.is_empty()),
    };
    assert!((1..=limits::QUESTIONS).contains(&request.questions.len()));
    let ids: BTreeSet<&String> = request.questions.iter().map(|q| &q.id).collect();
    assert_eq!(ids.len(), request.questions.len());
    for question in &request.questions {
        let labels: BTreeSet<String> = question.options.iter().map(|o| fold(&o.label)).collect();
        assert!(labels.len() == question.options.len() && labels.len() <= limits::OPTIONS);
        assert!(
            question
                .options
                .iter()
                .all(|o| o.label.chars().count() <= limits::NAME)
        );
        assert!(
            question.allow_other || !labels.is_empty(),
            "it cannot be answered"
        );
    }
    let answers = askbridge_api::read_any_answers(&body["answers"], &request.questions);
    for (question, given) in request.questions.iter().zip(answers.unwrap_or_default()) {
        assert!(question.check(&given.answer).is_ok() || !given.files.is_empty());
    }
}

/// The input is a byte of flags, labels between `|`, a line break, and the reply.
fn reply(input: &[u8]) {
    let Some((flags, rest)) = input.split_first() else {
        return;
    };
    let rest = String::from_utf8_lossy(rest);
    let (labels, text) = rest.split_once('\n').unwrap_or(("", &rest));
    let labels = labels.split_terminator('|').take(limits::OPTIONS);
    let question = Question {
        id: String::new(),
        header: None,
        text: String::new(),
        options: labels
            .map(|label| Choice {
                label: label.to_owned(),
                ..Choice::default()
            })
            .collect(),
        multi_select: flags & 1 != 0,
        allow_other: flags & 2 != 0,
        ..Question::default()
    };
    claim::command(text, flags & 4 != 0);
    let text = claim::leading_code(text).map_or(text, |(_, rest)| rest);
    match reply::read(
        &question,
        text,
        Rules {
            has_steps: flags & 8 != 0,
            permission: (flags & 16 != 0).then(Default::default),
            ..Rules::default()
        },
    ) {
        Reading::Choice { selected, .. } => {
            assert!(selected.is_sorted_by(|a, b| a < b));
            assert!(
                selected
                    .last()
                    .is_some_and(|last| *last < question.options.len())
            );
        }
        Reading::Text { text: read, .. } => assert!(text.contains(&read), "it changed the words"),
        Reading::Word(_) | Reading::Unclear(_) => {}
    }
}

/// Whatever decodes means the same when it is encoded again.
fn press(input: &[u8]) {
    if let Some(decoded) = payload::decode("tgq1:", &String::from_utf8_lossy(input)) {
        assert_eq!(
            payload::decode("tgq1:", &payload::encode("tgq1:", &decoded)),
            Some(decoded)
        );
    }
}

type Fits = fn(&Text) -> bool;

/// Each renders a text in its platform's markup to measure it. No adapter is ever connected.
static PLATFORMS: LazyLock<[Fits; 3]> = LazyLock::new(|| {
    #[expect(deprecated, reason = "as in the binary")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let (token, api_url) = (|| "1:unused".into(), || "http://127.0.0.1:9".parse().ok());
    let telegram = askbridge_telegram::Settings {
        token: token(),
        api_url: api_url(),
    };
    let discord = askbridge_discord::Settings {
        token: token(),
        api_url: api_url(),
    };
    let slack = askbridge_slack::Settings {
        token: token(),
        app_token: token(),
        api_url: api_url(),
    };
    let capabilities = [
        askbridge_telegram::Telegram::new(telegram).map(|adapter| adapter.capabilities()),
        askbridge_discord::Discord::new(discord).map(|adapter| adapter.capabilities()),
        askbridge_slack::Slack::new(slack).map(|adapter| adapter.capabilities()),
    ];
    capabilities.map(|capabilities| capabilities.expect("an adapter").fits)
});

/// Markdown is rendered and divided into messages that fit, and nothing is cut.
fn prose(input: &[u8]) {
    let ink = |text: &Text| text.unstyled().replace(char::is_whitespace, "");
    let text = markdown::render(&String::from_utf8_lossy(input));
    assert!(
        !text.unstyled().contains(['\u{202E}', '\u{1B}']),
        "a hidden character is left"
    );
    let mut links = text.spans.iter().filter(|span| span.style == Style::Link);
    assert!(
        links.all(|span| span.link().is_some()),
        "a link is no address"
    );
    for fits in *PLATFORMS {
        // Short inputs are divided too.
        let fits = |text: &Text| fits(text) && text.unstyled().len() <= 1600;
        let parts = fit::split(&text, fits);
        assert!(parts.iter().all(fits));
        assert_eq!(parts.iter().map(ink).collect::<String>(), ink(&text));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_start_of_every_seed_passes() {
        for target in super::TARGETS {
            for seed in target.seeds.iter().map(|seed| seed.as_bytes()) {
                (0..=seed.len()).for_each(|end| (target.run)(&seed[..end]));
            }
        }
    }
}
