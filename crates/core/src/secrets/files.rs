//! Files that exist to hold secrets, and the places where a text quotes or writes one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Found, is_among, pattern, value};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?:^|[/\\]) (?:
            [a-z0-9_-]*\.env | \.env[.-][a-z0-9._-]+ | \.envrc | \.dev\.vars
            | [._]netrc | \.(?:pgpass|npmrc|pypirc|htpasswd|my\.cnf|s3cfg|git-credentials|vault-token)
            | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|properties))?
            | id_(?:rsa|dsa|ecdsa|ed25519) | [a-z0-9._-]+\.(?:key|secret|token|ppk|tfvars)
            | \.kube/config | kubeconfig | \.docker/config\.json
        ) $",
    )
});
/// A line that is a token and nothing else, or a row of `.pgpass`.
static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:^[+ -]?|['"])(?:([A-Za-z0-9+/=_-]{16,})|[^\s:]+:[0-9*]+:[^\s:]+:[^\s:]+:([^\s'"]+))(?:$|['"])"#,
    )
});

pub fn is_secrets_file(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let last = path.rsplit(['.', '-']).next().unwrap_or_default();
    NAME.is_match(&path) && !is_among(last, "example sample template dist") && path != "process.env"
}

/// The parts of a text that are a secrets file's content: what follows a diff's header, a caption
/// or a here-document's start, and a line that writes to such a file.
pub(super) fn contents(text: &str, found: &mut Found) -> Vec<Range<usize>> {
    let mut contents: Vec<Range<usize>> = Vec::new();
    let (mut end, mut lines_inside) = (0, None);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let is_written = is_written_by(line);
        found.is_doubtful |= is_written;
        if is_written || is_caption(line) {
            let goes_on = !is_written || line.contains("<<") || line.starts_with(['+', '-']);
            lines_inside = goes_on.then_some(0);
            contents.push(start..end);
        } else if let (Some(count), Some(content)) = (lines_inside, contents.last_mut()) {
            let is_blank = line.trim().is_empty();
            let is_over = ["diff ", "--- ", "+++ ", "$ "]
                .iter()
                .any(|s| line.starts_with(s))
                || count > 0 && line.starts_with("```")
                || !is_blank && line.trim().bytes().all(|b| b.is_ascii_uppercase());
            lines_inside = (!is_over).then_some(count + usize::from(!is_blank));
            content.end = if is_over { start } else { end };
        }
    }
    contents
}

fn is_written_by(line: &str) -> bool {
    let mut is_editing = false;
    let mut previous = "";
    line.split_inclusive([' ', '>']).any(|piece| {
        let word = piece.trim_matches(|c: char| c.is_whitespace() || "'\";)".contains(c));
        let is_target = is_editing || previous.ends_with('>') || is_among(previous, "+++ ---");
        if !word.is_empty() {
            is_editing = word == "tee"
                || previous == "sed" && word.starts_with("-i")
                || is_editing && !is_among(word, "&& || |");
            previous = word;
        }
        is_target && is_secrets_file(word)
    })
}

/// Whether a line only names a secrets file, as `# .env` and `$ cat .env` do.
fn is_caption(line: &str) -> bool {
    let name = line.trim_matches(|c: char| c.is_whitespace() || "#$*`:".contains(c));
    let name = name.strip_prefix("cat ").unwrap_or(name);
    name.contains('.') && !name.contains([' ', '=']) && is_secrets_file(name)
}

/// Finds the secrets that no name stands before, in the content of secrets files.
pub(super) fn find_unnamed(text: &str, contents: &[Range<usize>], found: &mut Found) {
    for content in contents {
        let mut start = content.start;
        for line in text[content.clone()].split_inclusive('\n') {
            if let Some(groups) = UNNAMED.captures(line.trim_end()) {
                let token = groups
                    .get(1)
                    .filter(|token| value::is_random(token.as_str()));
                if let Some(secret) = token.or(groups.get(2)) {
                    value::hide(
                        text,
                        start + secret.start()..start + secret.end(),
                        value::Quoting::Data,
                        found,
                    );
                }
            }
            start += line.len();
        }
    }
}
