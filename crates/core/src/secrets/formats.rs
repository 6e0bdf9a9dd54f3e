//! Secrets that are known by their own form: vendors' tokens, passwords in URLs, and private keys.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Found, head, pattern, value};

/// In each alternative, the one group is the secret, and what precedes it says what kind it is.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt)-|whsec_|AIza|abk_|GOCSPX-|ya29\.|hv[sbr]\.
            |do[opr]_v1_|shp(?:at|ca|pa|ss)_|dckr_pat_|lin_api_|sntry[su]_|glsa_|PMAK-|ATATT3|AKCp
            |AGE-SECRET-KEY-|tskey-|sb_secret_|pscale_(?:tkn|pw)_|rubygems_|dp\.(?:pt|st)\.|\.atlasv1\.
        ) ([A-Za-z0-9_+=-]{20,})
        | (?:xox[abeprs]-|xapp-|[sr]k_(?:live|test)_) ([A-Za-z0-9-]{10,})
        | (?:(?-u:\b)|\\[nrt]) (?:
            (?:sk-|npm_|pypi-|hf_|gsk_|xai-|pplx-|r8_|sbp_|ntn_|pul-|glc_|ops_|dapi) (?<loose>[A-Za-z0-9_-]{20,})
            | (?:AKIA|ASIA) ([A-Z0-9]{16}) (?-u:\b)
            | SG\. ([A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43})
            | [MNO][A-Za-z0-9]{23,25}\.[A-Za-z0-9_-]{6}\. (?<discord>[A-Za-z0-9_-]{27,})
        )
        | [0-9]{8}: (AA[A-Za-z0-9_-]{30,})
        | \.eyJ[A-Za-z0-9_-]{8,}\. ([A-Za-z0-9_-]{16,})
        | (?:hooks\.slack\.com/[a-z]+/[A-Z0-9]+/[A-Z0-9]+|discord(?:app)?\.com/api/webhooks/[0-9]+)
            / ([A-Za-z0-9_-]{20,})",
    )
});
/// The password of a URL or of a Go data source, or a token that stands as a URL's user.
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#":(?://|\\/\\/)(?:[A-Za-z0-9._~%+@${}-]*:([^\s/?\\'"`<>]+)|(?<user>[A-Za-z0-9_-]{20,}))@|[a-z]:([A-Za-z0-9._~%+=!^#-]+)@tcp\("#,
    )
});
/// Idioms in which only its place marks a password.
static IDIOM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        (?:echo|printf) \ (?:-n\ |'%s'\ )? \\?['"]? (?:[a-z]+:)? ([^\s'"|\\]+) \\?['"]? \ ?\|\ ?
            (?:sudo\ -S | (?:sudo\ )?chpasswd | [a-z]+\ (?:[a-z]+\ )?(?:login|secret)\ )
        | htpasswd \ -[a-zA-Z]*(?:b[a-mo-zA-Z]*\ [^\s;|&]+|nb[a-zA-Z]*) \ [^\s;|&]+ \ \\?['"]? ([^\s'"\\;|&<>]+)
        | ConvertTo-SecureString \ (?:-String\ )? \\?['"] ([^\s'"\\]+)
        | rabbitmqctl \ (?:add_user|change_password) \ [^\s;|&]+ \ \\?['"]? ([^\s'"\\;|&<>]+)
        | (?:sqlplus|expdp|impdp) \ (?:-[SL]\ )? [A-Za-z0-9_]+ / ([^\s'"\\;|&<>@]+)
        | (?: (?:[Aa]uth\ ?=?\ ?|[Ll]ogin|Credentials?|jwt\.(?:sign|verify|encode|decode)) \(
            | getConnection \( [^\s,()]+ ,\ ? ) [^\s,()]+ ,\ ? \\?['"] ([^\s'"\\]+)"#,
    )
});
static KEY_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+")
});
static KEY_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[^A-Za-z0-9]|\\[rn])*--END"));
/// A run of Base64, after the escaped line end or the diff's mark that is no part of it.
static BASE64: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\[nrt]|(?:\n\+)?((?:[A-Za-z0-9+/=]|\\/)+)"));
/// The most bytes between two lines of a key, which leaves room for an encrypted key's headers.
const WIDEST_GAP: usize = 200;

pub(super) fn find(text: &str, found: &mut Found) {
    for groups in TOKEN.captures_iter(text) {
        // Ordinary names have the short prefixes too, such as `npm_config_strict_peer_deps`.
        let loose = groups.name("loose").or(groups.name("discord"));
        if loose.is_none_or(|token| !value::is_words(token.as_str())) {
            let token = groups.iter().skip(1).flatten();
            found.spans.extend(token.map(|token| token.range()));
        }
    }
    for groups in USER_INFO
        .captures_iter(text)
        .chain(IDIOM.captures_iter(text))
    {
        let Some(secret) = groups.iter().skip(1).flatten().next() else {
            continue;
        };
        // `https://a.example:443#@b.example` goes to `a.example`, which a mask would disguise.
        let after_port = secret
            .as_str()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        if after_port.starts_with(['#', ',', ';', '&', '|']) {
            found.is_doubtful = true;
        } else if !value::is_reference(secret.as_str())
            && groups
                .name("user")
                .is_none_or(|user| value::is_random(user.as_str()))
        {
            value::hide(text, secret.range(), value::Quoting::Data, found);
        }
    }
    let mut done = 0;
    while let Some(start) = KEY_START.find_at(text, done) {
        let earlier = found.spans.len();
        done = find_key_lines(text, start.end(), found);
        let lines = &found.spans[earlier..];
        let is_stray = !lines.is_empty() && !is_one_block(text, start.end(), lines);
        found.is_doubtful |= is_stray;
    }
}

/// Whether only punctuation and line ends stand between a key's start, its lines and its end. If not,
/// what seems to be a line of the key may be encoded code.
fn is_one_block(text: &str, start: usize, lines: &[Range<usize>]) -> bool {
    let mut end = start;
    for line in lines {
        let gap = text[end..line.start].replace("\\n", "").replace("\\r", "");
        if gap.contains(char::is_alphanumeric) {
            return false;
        }
        end = line.end;
    }
    KEY_END.is_match(head(&text[end..]))
}

/// Finds the lines of a private key, whatever wraps each, and returns where the last one ends.
fn find_key_lines(text: &str, start: usize, found: &mut Found) -> usize {
    let (mut at, mut end) = (start, start);
    loop {
        let Some(groups) = BASE64.captures_at(text, at) else {
            return end;
        };
        at = groups.get_match().end();
        let run = groups.get(1).unwrap_or(groups.get_match());
        let line = run.as_str();
        if run.start() > end + WIDEST_GAP || line == "END" || line == "BEGIN" {
            return end;
        }
        // Only the last line is short.
        let is_last = end > start
            && line.len() % 4 == 0
            && line.contains(|c: char| c.is_ascii_uppercase() || c == '=')
            && KEY_END.is_match(head(&text[at..]));
        let is_encoded = line.len() >= 40 || line.len() >= 16 && !value::is_words(line);
        if (is_encoded || is_last) && !value::is_path(line) {
            found.spans.push(run.range());
            end = at;
        }
    }
}
