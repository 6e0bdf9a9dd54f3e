//! What a command line says about secrets: which flags take one, and where a masked one could act.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use super::is_among;
use super::value::OPERATORS;

/// How a flag is given its secret.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// The secret is joined to the flag, or is the next word.
    Password,
    /// The secret is joined to the flag. The next word is something else.
    Joined,
    /// The secret follows a user's name, and a `:` or a `%`.
    Pair,
    /// The flag takes no secret, though it does in other programs.
    Nothing,
}

/// Programs or subcommands, and their flags whose names do not say what they take.
const FLAGS: &[(&str, &str, Takes)] = &[
    ("curl", "-u -U -su -sSu --user --proxy-user", Takes::Pair),
    ("http https xh", "-a --auth", Takes::Pair),
    ("smbclient", "-U", Takes::Pair),
    ("lftp", "-u", Takes::Pair),
    (
        "mysql mysqldump mysqladmin mariadb 7z unrar",
        "-p",
        Takes::Joined,
    ),
    (
        "mysql mysqldump mysqladmin mariadb psql pg_dump pg_restore",
        "--password",
        Takes::Nothing,
    ),
    (
        "sshpass login mongo mongosh mongodump mongorestore cqlsh",
        "-p",
        Takes::Password,
    ),
    ("redis-cli valkey-cli", "-a", Takes::Password),
    (
        "sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool",
        "-P",
        Takes::Password,
    ),
    (
        "ldapsearch ldapadd ldapmodify ldapwhoami",
        "-w",
        Takes::Password,
    ),
    ("ssh-keygen", "-N -P", Takes::Password),
    ("openssl", "-k -K", Takes::Password),
    ("secret", "--body --value --secret-string", Takes::Password),
    (
        "create-secret put-secret-value",
        "--secret-string",
        Takes::Password,
    ),
];

pub fn has_secret_flags(program: &str) -> bool {
    static PROGRAMS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| FLAGS.iter().flat_map(|row| row.0.split(' ')).collect());
    PROGRAMS.contains(program)
}

/// The length of the flag that starts `word`, and what it takes.
pub fn flag(program: &str, word: &str) -> Option<(usize, Takes)> {
    word.strip_prefix('-')?;
    let rows = FLAGS.iter().filter(|row| is_among(program, row.0));
    rows.flat_map(|(_, flags, takes)| flags.split(' ').map(move |flag| (flag, *takes)))
        .find(|(flag, _)| word == *flag || flag.len() == 2 && word.starts_with(flag))
        .map(|(flag, takes)| (flag.len(), takes))
}

/// Whether any of the spans, which are in order, could be a program, an operand or a file. One is
/// safe only inside a word after a `=` or a `:`, or as the value of a flag.
pub fn could_act(command: &str, spans: &[Range<usize>]) -> bool {
    let mut starts = spans.iter().map(|span| span.start).peekable();
    let (mut start, mut previous, mut quote) = (0, "", None);
    let (mut is_escaped, mut has_name, mut has_space) = (false, false, false);
    let (mut are_flags_over, mut runs_text, mut is_in_text) = (false, false, false);
    for (at, c) in command.char_indices().chain([(command.len(), ' ')]) {
        if starts.next_if_eq(&at).is_some() {
            let before = command[start..at].trim_start_matches(['\'', '"']);
            let is_flags_value = before.starts_with('-') && !before.contains(' ')
                || before.is_empty() && previous.starts_with('-');
            let is_file = command[..start].trim_end().ends_with(['<', '>']);
            if is_file || before.ends_with('`') || !has_name && (are_flags_over || !is_flags_value)
            {
                return true;
            }
            is_in_text |= has_space;
        }
        match (c, quote) {
            _ if is_escaped => is_escaped = false,
            ('\\', None | Some('"')) => is_escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ('=' | ':', _) => has_name = true,
            // Within quotes, another command may start here.
            (';' | '|' | '(' | '`' | '\n', Some(_)) => (has_name, has_space) = (false, true),
            (_, Some(_)) => has_space |= c.is_whitespace(),
            _ if c.is_whitespace() || OPERATORS.contains(c) => {
                let word = &command[start..at];
                let program = word.rsplit('/').next().unwrap_or_default();
                runs_text |= is_among(program, "eval sh bash zsh dash ssh su xargs watch");
                are_flags_over |= word == "--";
                if !word.is_empty() || c != ' ' {
                    previous = if c == ' ' { word } else { "" };
                }
                (start, has_name, has_space) = (at + c.len_utf8(), false, false);
            }
            _ => {}
        }
    }
    // A second shell would split the quoted text into words of its own.
    runs_text && is_in_text
}
