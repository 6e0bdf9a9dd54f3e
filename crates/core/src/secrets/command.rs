//! Which program each flag belongs to. A word is a program only in command position, so `mongo` in
//! `docker run --name mongo -p 27017:27017` gives `-p` no meaning.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::shell::{self, Takes};
use super::{is_among, pattern};

/// The pieces of a command line, as it is or in a JSON string.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) \\\r?\n | \\\\(?:\\r)?\\n | \\[rt] | \n | \\n | && | &\  | [;|()] | \\*["'`]
            | (?:[^\s\\;|&()"'`] | [0-9]?>& | &[A-Za-z_]+= | \\+[^\s\\nrt"'`])+"#,
    )
});
/// How many quotes and brackets inside one another are followed.
const DEEPEST: usize = 8;

/// Words that a command follows at once.
const PREFIXES: &str = "if then else elif while until do root sudo doas env time nice nohup exec \
    command xargs watch sshpass npx RUN CMD ENTRYPOINT";
/// Programs that run the command after their first operand.
const RUNNERS: &str = "ssh timeout chroot flock";
/// Programs whose subcommand says what their flags mean. Their `run` and `exec` are runners.
const SUITES: &str = "docker docker-compose podman nerdctl kubectl oc buildah skopeo crane oras \
    helm az cf gh aws";
/// Subcommands that have subcommands.
const GROUPS: &str = "compose container registry acr keyvault secretsmanager";
/// The flags of prefixes, runners and suites that take no value.
const SWITCHES: &str = "- -- -i -t -d -T -E -H -A -q --rm --init --tty --stdin --detach \
    --interactive --privileged --no-deps";

/// A flag that takes a secret.
#[derive(Clone, Copy)]
pub struct Flag {
    pub length: usize,
    pub takes: Takes,
    pub standing: Standing,
}

/// Where the name of a flag's program stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Standing {
    #[default]
    Command,
    /// In a sentence, which has no command position.
    Sentence,
    /// Among the operands of another program, which may or may not run it.
    Operand,
}

/// What the next operand of a command is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Program,
    Subcommand,
    /// The host or container in which a program is to run.
    Place,
    Argument,
    /// A word of a sentence.
    Word,
}

#[derive(Default)]
struct Command<'t> {
    next: Next,
    /// The program or subcommand whose flags these are.
    program: &'t str,
    standing: Standing,
    is_after_flag: bool,
}

/// The text within a pair of quotes or brackets, which may be a command of its own.
struct Nested<'t> {
    closer: &'t str,
    /// Where the text starts, if it is a whole word of the command around it.
    word_start: Option<usize>,
    outer: Command<'t>,
}

/// The flags that take a secret, by where they start.
pub fn secret_flags(text: &str) -> HashMap<usize, Flag> {
    let (mut flags, mut command) = (HashMap::new(), Command::default());
    if !text.contains('-') {
        return flags;
    }
    let (mut nested, mut word_end) = (Vec::<Nested>::new(), None);
    for found in PIECE.find_iter(text) {
        let (piece, is_joined) = (found.as_str(), word_end.take() == Some(found.start()));
        let mut word = None;
        if let Some(depth) = nested.iter().rposition(|open| open.closer == piece)
            && let Some(closed) = nested.drain(depth..).next()
        {
            word = closed.word_start.map(|start| start..found.start());
            (command, word_end) = (closed.outer, Some(found.end()));
        } else if piece == "(" || piece.ends_with(['"', '\'', '`']) {
            let outer = std::mem::take(&mut command);
            if nested.len() < DEEPEST {
                nested.push(Nested {
                    closer: if piece == "(" { ")" } else { piece },
                    word_start: (!is_joined).then_some(found.end()),
                    outer,
                });
            }
        } else if matches!(piece, "\n" | r"\n") {
            nested.clear();
            command = Command::default();
        } else if matches!(piece, ";" | "|" | "&&" | "& ") || is_joined && piece.ends_with(':') {
            command = Command::default();
        } else if !is_filler(piece) {
            word = (!is_joined).then(|| found.range());
            word_end = Some(found.end());
        }
        if let Some(word) = word {
            let unmarked = text[word.clone()].trim_start_matches('+');
            flags.extend(
                command
                    .read(unmarked)
                    .map(|flag| (word.end - unmarked.len(), flag)),
            );
        }
    }
    flags
}

/// Whether a piece only continues a line, or is the punctuation of a list, a diff or a prompt.
fn is_filler(piece: &str) -> bool {
    piece.ends_with('\n')
        || piece.starts_with('\\') && piece.chars().all(|c| r"\nrt".contains(c))
        || piece.chars().all(|c| ",[]{})+*>#!".contains(c))
}

impl<'t> Command<'t> {
    fn read(&mut self, word: &'t str) -> Option<Flag> {
        let is_value = std::mem::take(&mut self.is_after_flag);
        let is_first = self.next == Next::Program && self.program.is_empty();
        // A dash before the first word is a diff's mark.
        if word.starts_with('-') && !is_first {
            return self.read_flag(word);
        }
        if !is_value {
            self.read_operand(word.trim_start_matches('-'));
        }
        None
    }

    fn read_flag(&mut self, word: &str) -> Option<Flag> {
        let may_take_value = word.len() == 2 || word.starts_with("--") && !word.contains('=');
        let is_switch =
            is_among(word, SWITCHES) || word == "-n" && is_among(self.program, "sudo doas ssh");
        self.is_after_flag = may_take_value && !is_switch;
        if self.next == Next::Word {
            self.next = Next::Argument;
        }
        let (length, takes) = shell::flag(self.program, word)?;
        Some(Flag {
            length,
            takes,
            standing: self.standing,
        })
    }

    fn read_operand(&mut self, word: &'t str) {
        let name = word.rsplit(['/', '\\', '=']).next().unwrap_or_default();
        let name = name.trim_end_matches(".exe");
        let is_label = word.ends_with([':', '$', '#', '>']);
        if self.next == Next::Program && self.standing == Standing::Operand {
            self.standing = Standing::Command;
        }
        match self.next {
            // A setting's value is the program if flags follow it, as in `ExecStart=mysql -p…`.
            Next::Program if word.contains('=') => self.program = name,
            Next::Program if is_label || !word.contains(char::is_alphabetic) => {}
            Next::Program if after(name).is_none() && word.starts_with(char::is_uppercase) => {
                self.start_sentence();
            }
            Next::Program => {
                (self.program, self.next) = (name, after(name).unwrap_or(Next::Argument))
            }
            // An image may run the program that it is named after.
            Next::Place if shell::has_secret_flags(name) => {
                (self.program, self.next, self.standing) = (name, Next::Program, Standing::Operand);
            }
            Next::Place => self.next = Next::Program,
            Next::Subcommand if is_among(word, GROUPS) => {}
            Next::Subcommand if is_among(word, "run exec") => self.next = Next::Place,
            Next::Subcommand => (self.program, self.next) = (word, Next::Argument),
            Next::Word => match after(name)
                .filter(|next| *next != Next::Program || shell::has_secret_flags(name))
            {
                // The sentence may only mention the program, so it goes on until a flag comes.
                Some(Next::Argument) => (self.program, self.standing) = (name, Standing::Sentence),
                Some(next) => {
                    (self.program, self.next, self.standing) = (name, next, Standing::Sentence)
                }
                None if word.chars().all(char::is_alphabetic) => self.standing = Standing::Operand,
                None => {}
            },
            Next::Argument
                if shell::has_secret_flags(self.program) && self.standing == Standing::Command => {}
            Next::Argument if is_label || is_among(word, "run exec use") => self.start_sentence(),
            Next::Argument if shell::has_secret_flags(name) => {
                (self.program, self.standing) = (name, Standing::Operand);
            }
            Next::Argument => {}
        }
    }

    fn start_sentence(&mut self) {
        (self.program, self.next) = ("", Next::Word);
    }
}

/// What follows a program, if it is a known one.
fn after(program: &str) -> Option<Next> {
    if is_among(program, PREFIXES) {
        Some(Next::Program)
    } else if is_among(program, RUNNERS) {
        Some(Next::Place)
    } else if is_among(program, SUITES) {
        Some(Next::Subcommand)
    } else {
        shell::has_secret_flags(program).then_some(Next::Argument)
    }
}
