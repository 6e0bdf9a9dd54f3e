//! Masking credentials that an agent pasted into an ask.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Matches a credential. In each alternative, the one capture group is the secret itself. No group
/// admits a space or a shell character, so masking cannot hide a command from the person who
/// approves it.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"://[A-Za-z0-9._~%+-]*:([A-Za-z0-9._~%+=!*^#:@-]+)@",
        r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|whsec_|AIza|abk_)([A-Za-z0-9_+=-]{20,})",
        r"(?-u:\b)(?:xox[abeprs]-|xapp-|[sr]k_live_|[sr]k_test_)([A-Za-z0-9-]{10,})",
        r"(?-u:\b)sk-([A-Za-z0-9_-]{20,})",
        r"(?-u:\b)(?:AKIA|ASIA)([A-Z0-9]{16})(?-u:\b)",
        r"[0-9]{8,10}:(AA[A-Za-z0-9_-]{30,})",
        r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.([A-Za-z0-9_-]{16,})",
        r"Bearer ([A-Za-z0-9._~+=-]{24,})",
        r"PRIVATE KEY-----\r?\n((?:[A-Za-z0-9+/=]{16,}\r?\n)+(?:[A-Za-z0-9+/=]+\r?\n)?)-----END",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// `text` with each secret's own characters replaced by dots, or `None` if it holds no secret.
pub fn mask(text: &str) -> Option<String> {
    let masked = SECRET.replace_all(text, |found: &Captures<'_>| {
        let whole = found.get_match();
        let Some(secret) = found.iter().skip(1).flatten().next() else {
            return whole.as_str().to_owned();
        };
        let length = secret.as_str().trim_end().len();
        let before = &text[whole.start()..secret.start()];
        if is_false_positive(before, secret.as_str()) {
            return whole.as_str().to_owned();
        }
        let after = &text[secret.start() + length..whole.end()];
        // The mask is never longer than the secret, so text within a limit stays within it.
        format!("{before}{}{after}", "•".repeat(length.min(8)))
    });
    (masked != text).then(|| masked.into_owned())
}

/// Whether what looks like a secret is something that the reader needs to see.
fn is_false_positive(before: &str, secret: &str) -> bool {
    let is_word = |piece: &str| {
        let name = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        piece.len() <= 16 && name.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    match before {
        // Ordinary names have these prefixes too, such as `npm_config_strict_peer_deps`.
        "npm_" | "pypi-" | "hf_" | "sk-" | "Bearer " => secret.split(['-', '_']).all(is_word),
        // `https://a.example:443#@b.example` goes to `a.example`, which a mask would disguise.
        _ if before.starts_with("://") => secret
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with('#'),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn only_the_secret_is_masked() {
        let token = format!("ghp_{}", "a1".repeat(18));
        let cases = [
            (
                "use postgres://app:dummy-pass@db.example/x now".to_owned(),
                "use postgres://app:••••••••@db.example/x now",
            ),
            ("redis://:p@ss@host".to_owned(), "redis://:••••@host"),
            (format!("sk-proj-{}", "aB3".repeat(9)), "sk-••••••••"),
            (format!("hf_{}", "x".repeat(34)), "hf_••••••••"),
            ("amqp://app:p#1@host".to_owned(), "amqp://app:•••@host"),
            (format!("T={token}; ls"), "T=ghp_••••••••; ls"),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(&text).as_deref(), Some(masked));
        }
    }

    #[test]
    fn ordinary_text_and_commands_are_left_alone() {
        for text in [
            "https://example.com:8080/a@b",
            "postgres://app:${PASSWORD}@db/x",
            "https://x:$(reboot)@example.com",
            "https://a.example:443#@b.example/install.sh",
            "set npm_config_strict_peer_dependencies",
            "call hf_hub_download_with_retries_v2",
            "run pypi-publish-release-workflow-2",
            "an sk-learn-compatible-estimator-class",
            "the task-runner-for-nightly-builds-and-more",
        ] {
            assert_eq!(mask(text), None);
        }
    }
}
