//! The model-labelled cases, and the figures that they give.
//!
//! A case is a line, in which `⏎` is a line end. Each secret stands between `«` and `»`. `‹a40›` is
//! 40 generated characters of the alphabet `a`, so that no file holds a token's shape.

use askbridge_core::secrets::{mask, mask_for_approval};
use serde_json::json;

const ORDINARY: &str = include_str!("ordinary.txt");
const WITH_SECRETS: &str = include_str!("with-secrets.txt");

pub struct Case {
    pub text: String,
    pub secrets: Vec<String>,
}

pub fn with_secrets() -> Vec<Case> {
    cases(WITH_SECRETS)
}

fn cases(file: &str) -> Vec<Case> {
    let mut state = 7466_u64;
    let mut generate = |recipe: &str| -> String {
        let alphabet = match &recipe[..1] {
            "a" => "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
            "b" => "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
            "u" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
            "h" => "0123456789abcdef",
            other => panic!("no alphabet {other}"),
        };
        let next = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])
        };
        (0..recipe[1..].parse().unwrap())
            .map(next)
            .collect::<String>()
    };
    let case = |line: &str| {
        let parts = line.split(['‹', '›']).enumerate();
        let parts = parts.map(|(i, part)| {
            if i % 2 == 1 {
                generate(part)
            } else {
                part.replace('⏎', "\n")
            }
        });
        let marked: String = parts.collect();
        Case {
            text: marked.replace(['«', '»'], ""),
            secrets: marked
                .split(['«', '»'])
                .skip(1)
                .step_by(2)
                .map(str::to_owned)
                .collect(),
        }
    };
    file.lines().map(case).collect()
}

/// The text as it is, with CRLF, as a diff's added lines, and in a JSON string.
fn wrappings(text: &str) -> [String; 4] {
    [
        text.to_owned(),
        text.replace('\n', "\r\n") + "\r\n",
        format!("@@ -0,0 +1 @@\n+{}\n", text.replace('\n', "\n+")),
        json!({"content": text}).to_string(),
    ]
}

/// Whether any five characters in a row of a secret are left, beyond those that the rest has too.
fn shows(secret: &str, text: &str, masked: &str) -> bool {
    let rest = text.replace(secret, "");
    let characters: Vec<char> = secret.chars().collect();
    characters.windows(characters.len().min(5)).any(|piece| {
        let piece = String::from_iter(piece);
        masked.matches(&piece).count() > rest.matches(&piece).count()
    })
}

#[test]
fn no_secret_is_missed_in_any_wrapping() {
    let cases = with_secrets();
    assert!(cases.len() >= 60 && cases.iter().all(|case| !case.secrets.is_empty()));
    let miss = |case: &Case| {
        wrappings(&case.text).into_iter().find_map(|text| {
            let masked = mask(&text).unwrap_or(text.clone());
            let is_missed = case.secrets.iter().any(|s| shows(s, &text, &masked));
            is_missed.then_some(masked)
        })
    };
    let missed: Vec<String> = cases.iter().filter_map(miss).collect();
    assert!(
        missed.is_empty(),
        "{} of {}: {missed:#?}",
        missed.len(),
        cases.len()
    );
}

#[test]
fn at_most_two_in_a_hundred_ordinary_cases_are_touched() {
    let cases = cases(ORDINARY);
    let touch = |case: &Case| {
        let json = json!({"command": case.text}).to_string();
        let is_held = mask_for_approval(&case.text, true)
            .and(mask_for_approval(&json, false))
            .is_none();
        let masked = wrappings(&case.text).iter().find_map(|text| mask(text));
        masked.or(is_held.then(|| case.text.clone()))
    };
    let touched: Vec<String> = cases.iter().filter_map(touch).collect();
    println!("{} of {} touched: {touched:#?}", touched.len(), cases.len());
    assert!(cases.len() >= 200 && touched.len() * 50 <= cases.len());
}

#[test]
fn what_is_masked_for_approval_is_not_masked_again() {
    for case in with_secrets() {
        if let Some(masked) = mask_for_approval(&case.text, true) {
            assert_eq!(mask(&masked), None, "{masked}");
        }
    }
}
