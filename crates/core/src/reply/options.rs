//! Finding which options a piece of text names, by key, by label, or as a list of those.

use std::sync::LazyLock;

use regex::Regex;

use super::{Unclear, is_direction_mark, pattern};
use crate::text::fold;
use crate::{Choice, Question, limits};

/// A key as people write it: `2`, `2.`, `(2)`, `#2`, `option 2`.
static KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:option ?)?[#(\[]?([0-9]{1,9}|[a-z])[)\]]?(?:[.。]|!*)$"));
static KEY_AND_LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:option ?)?[#(]?([0-9]{1,2}|[a-z])(?:[.):] ?| - | )(.+)$"));
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]{1,2}|[a-z]) ?- ?([0-9]{1,2}|[a-z])\.?$"));
static SEPARATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" ?[,;、] ?(?:and )?| and | & | \+ "));
/// `1️⃣2️⃣`, `①②` and `1²` all fold to `12`, which they need not mean.
static RUN_TOGETHER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x{20E3}\p{N}|\p{No}\p{N}|\p{N}\p{No}"));

/// Text longer than this is prose, because it exceeds every option with its key.
const MOST_CHARACTERS: usize = 2 * limits::OPTIONS * limits::NAME;
/// A list with more pieces than this is prose.
const MOST_PIECES: usize = 80;

/// The result of looking for options. It is `None` if the text does not try to name any.
type Found = Option<Result<Selection, Unclear>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Selection {
    pub mask: u32,
    /// How many options were named, counting repeats. So `1,1`, which may be a decimal, is not a
    /// single choice.
    pub count: u32,
    pub by_key: bool,
}

pub(super) struct Options {
    /// Each label in folded form, both with and without `(Recommended)`.
    labels: Vec<(String, Option<String>)>,
    /// The key that each label would be, if it were typed.
    labels_as_keys: Vec<Option<String>>,
    letter_keys: bool,
}

impl Options {
    pub fn of(question: &Question) -> Self {
        let forms = |option: &Choice| {
            let short = Choice::without_recommendation(&option.label);
            (simplify(&option.label), short.map(simplify))
        };
        let labels: Vec<_> = question.options.iter().map(forms).collect();
        let as_key = |(full, short): &(String, Option<String>)| {
            key_in(short.as_ref().unwrap_or(full)).map(str::to_owned)
        };
        Self {
            labels_as_keys: labels.iter().map(as_key).collect(),
            labels,
            letter_keys: question.has_letter_keys(),
        }
    }

    pub fn is_label(&self, text: &str) -> bool {
        self.label(&simplify(text)).is_some()
    }

    pub fn selection(&self, text: &str, multi_select: bool) -> Found {
        if text.chars().nth(MOST_CHARACTERS).is_some() {
            return None;
        }
        let is_run = RUN_TOGETHER.is_match(text) && !text.contains(char::is_alphabetic);
        match self.one_or_list(text, multi_select) {
            Some(Ok(selection)) if selection.by_key && is_run => Some(Err(Unclear::Ambiguous)),
            found => found,
        }
    }

    fn one_or_list(&self, text: &str, multi_select: bool) -> Found {
        let whole = self.one(&simplify(text));
        if whole.is_some() && !multi_select {
            return whole;
        }
        let lines: Vec<String> = text
            .lines()
            .map(simplify)
            .map(|line| line.trim_end_matches(',').to_owned())
            .filter(|line| !line.is_empty())
            .collect();
        match (whole, self.list(&lines.join(","))) {
            (Some(Ok(one)), Some(Ok(list))) if one.mask != list.mask => {
                Some(Err(Unclear::Ambiguous))
            }
            (Some(Ok(_)), Some(Err(Unclear::Ambiguous))) => Some(Err(Unclear::Ambiguous)),
            (whole, list) => whole.or(list),
        }
    }

    /// Reads a list of options. Labels may hold commas themselves, so every way to divide the list
    /// is tried.
    fn list(&self, text: &str) -> Found {
        let text = text.trim_end_matches([',', ';']);
        let separators: Vec<_> = SEPARATOR.find_iter(text).take(MOST_PIECES).collect();
        if separators.len() == MOST_PIECES {
            return None;
        }
        let starts: Vec<usize> = [0]
            .into_iter()
            .chain(separators.iter().map(|s| s.end()))
            .collect();
        let ends = separators.iter().map(|s| s.start()).chain([text.len()]);
        // `before[n]` is what the first `n` pieces name.
        let mut before: Vec<Found> = vec![Some(Ok(Selection::NONE))];
        for end in ends {
            let ways = before
                .iter()
                .zip(&starts)
                .filter_map(|(earlier, start)| both((*earlier)?, self.item(&text[*start..end])));
            before.push(ways.reduce(|a, b| match (a, b) {
                (Ok(a), Ok(b)) if a.mask != b.mask => Err(Unclear::Ambiguous),
                (Err(Unclear::NoSuchKey), other) | (other, Err(Unclear::NoSuchKey)) => other,
                (a, b) => a.and(b),
            }));
        }
        before.pop().flatten()
    }

    /// Reads one item of a list: an option, a range, or keys with spaces between them.
    fn item(&self, text: &str) -> Found {
        self.one(text).or_else(|| self.range(text)).or_else(|| {
            text.split(' ').try_fold(Ok(Selection::NONE), |all, word| {
                both(all, self.one(word).filter(|_| KEY.is_match(word)))
            })
        })
    }

    fn one(&self, text: &str) -> Found {
        let typed = key_in(text);
        let key = typed.and_then(|key| self.key(key));
        match (key, self.label(text)) {
            (Some(Ok(key)), Some(Ok(label))) if key.mask == label.mask => Some(Ok(key)),
            (Some(Ok(_)), Some(_)) => Some(Err(Unclear::Ambiguous)),
            // The key also reads as another option's label, as `1` does among the labels `Option 2`
            // and `Option 1`.
            (Some(Ok(key)), None)
                if self
                    .labels_as_keys
                    .iter()
                    .enumerate()
                    .any(|(index, label)| label.as_deref() == typed && key.mask != 1 << index) =>
            {
                Some(Err(Unclear::Ambiguous))
            }
            (key, label) => label.or(key).or_else(|| self.key_and_label(text)),
        }
    }

    /// Reads a key followed by its label, such as `2. Production`, which is what the button shows.
    fn key_and_label(&self, text: &str) -> Found {
        let found = KEY_AND_LABEL.captures(text)?;
        let (key, label) = (self.key(&found[1])?, self.label(&found[2])?);
        // `2 3` is a list, even where `3` is also a label.
        let is_list =
            KEY.is_match(&found[2]) && &text[found.get(1)?.end()..found.get(2)?.start()] == " ";
        match (key, label) {
            (Ok(key), Ok(label)) if key.mask == label.mask => Some(Ok(key)),
            _ if is_list => None,
            // `2.5` is a number.
            (Err(_), _) if KEY.is_match(&found[2]) => None,
            _ => Some(Err(Unclear::Ambiguous)),
        }
    }

    fn range(&self, text: &str) -> Found {
        let found = RANGE.captures(text)?;
        Some(match (self.key(&found[1])?, self.key(&found[2])?) {
            (Ok(low), Ok(high)) if low.mask < high.mask => {
                let mask = high.mask * 2 - low.mask;
                Ok(Selection {
                    mask,
                    count: mask.count_ones(),
                    by_key: true,
                })
            }
            _ => Err(Unclear::NoSuchKey),
        })
    }

    /// Reads a number or a letter as a key. A letter among number keys, or the reverse, is unclear
    /// if it could be meant as a position.
    fn key(&self, key: &str) -> Found {
        let letter = key.bytes().next().filter(u8::is_ascii_lowercase);
        let index = match letter {
            Some(letter) => Some(usize::from(letter - b'a')),
            // `007` is not a way to write a key.
            None if key.starts_with('0') => None,
            None => key.parse::<usize>().ok().map(|number| number - 1),
        };
        match (
            index.filter(|index| *index < self.labels.len()),
            letter.is_some() == self.letter_keys,
        ) {
            (Some(index), true) => Some(Ok(Selection::one(index, true))),
            (None, false) => None,
            _ => Some(Err(Unclear::NoSuchKey)),
        }
    }

    /// Finds the option with this label. The closest match decides, so that `c#` does not also
    /// match `c`.
    fn label(&self, text: &str) -> Found {
        const QUOTES: [char; 4] = ['"', '\'', '`', '*'];
        const STOPS: [char; 3] = ['.', '!', '。'];
        // A trailing `..` shows doubt, so it is kept and the label does not match.
        let unstopped = if text.ends_with("..") {
            text
        } else {
            text.trim_end_matches(STOPS).trim_end()
        };
        let unquoted = unstopped
            .strip_prefix(QUOTES)
            .and_then(|rest| rest.strip_suffix(QUOTES))
            .map(|inner| inner.trim_matches(QUOTES).trim());
        let spellings = [Some(text), Some(unstopped), unquoted];
        spellings
            .into_iter()
            .flatten()
            .filter(|spelling| !spelling.is_empty())
            .find_map(|spelling| {
                self.only(|(full, _)| full == spelling)
                    .or_else(|| self.only(|(_, short)| short.as_deref() == Some(spelling)))
                    .or_else(|| self.only(|(full, _)| full.trim_end_matches(STOPS) == spelling))
            })
    }

    fn only(&self, matches: impl Fn(&(String, Option<String>)) -> bool) -> Found {
        let mut found = (0..self.labels.len()).filter(|index| matches(&self.labels[*index]));
        let first = found.next()?;
        Some(match found.next() {
            None => Ok(Selection::one(first, false)),
            Some(_) => Err(Unclear::Ambiguous),
        })
    }
}

impl Selection {
    const NONE: Self = Self {
        mask: 0,
        count: 0,
        by_key: true,
    };

    fn one(index: usize, by_key: bool) -> Self {
        Self {
            mask: 1 << index,
            count: 1,
            by_key,
        }
    }
}

fn key_in(text: &str) -> Option<&str> {
    const WRAPPING: [char; 5] = ['"', '\'', '`', '*', '_'];
    let is_wrapped = text.starts_with(WRAPPING) && text.ends_with(WRAPPING);
    let text = if is_wrapped {
        text.trim_matches(WRAPPING)
    } else {
        text
    };
    Some(KEY.captures(text)?.get(1)?.as_str())
}

fn both(first: Result<Selection, Unclear>, second: Found) -> Found {
    let second = second?;
    Some(first.and_then(|a| {
        second.map(|b| Selection {
            mask: a.mask | b.mask,
            count: a.count + b.count,
            by_key: a.by_key && b.by_key,
        })
    }))
}

/// Folds text, and undoes what phone keyboards do: keycaps, native digits, curly quotes, long dashes
/// and arrows. It also drops the invisible characters that come with copied text.
pub(crate) fn simplify(text: &str) -> String {
    const ZEROS: [u32; 5] = [0x660, 0x6F0, 0x966, 0x9E6, 0xE50];
    let digit = |c: char| {
        let value = |zero: &u32| char::from_digit(u32::from(c).checked_sub(*zero)?, 10);
        ZEROS.iter().find_map(value)
    };
    let is_invisible =
        |c: char| is_direction_mark(c) || matches!(c, '\u{AD}' | '\u{200B}' | '\u{2060}');
    let mut simple = String::new();
    for c in fold(&text.replace(is_invisible, "").replace('→', "->")).chars() {
        match c {
            '\u{FE0F}' | '\u{20E3}' => {}
            '‘' | '’' | '‚' | 'ʼ' => simple.push('\''),
            '“' | '”' | '„' | '«' | '»' => simple.push('"'),
            // Keyboards turn `--` into one long dash, so any run of dashes counts as one.
            '-' | '‐' | '–' | '—' | '−' if simple.ends_with('-') => {}
            '‐' | '–' | '—' | '−' => simple.push('-'),
            _ => simple.push(digit(c).unwrap_or(c)),
        }
    }
    simple
}
