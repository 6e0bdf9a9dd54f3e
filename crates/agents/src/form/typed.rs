//! Fields that people type: text and numbers.

use std::fmt::Display;
use std::sync::LazyLock;

use askbridge_core::Timestamp;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Number, Value};

use super::field::{check_keywords, keyword};
use crate::Unsupported;
use crate::object::Object;

/// The largest whole number that is accepted. A client that reads numbers as doubles could change a
/// larger one.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    let (atom, label) = (
        r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+",
        r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?",
    );
    pattern(&format!(r"^{atom}(\.{atom})*@{label}(\.{label})+$"))
});
static DATE: LazyLock<Regex> = LazyLock::new(|| pattern("^[0-9]{4}-[0-9]{2}-[0-9]{2}$"));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[0-9-]{10}T([0-9]{2}:){2}[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$")
});

#[derive(Debug)]
pub enum Typed {
    Text {
        length: Bounds<usize>,
        format: Option<Format>,
        pattern: Option<Regex>,
    },
    Number {
        is_whole: bool,
        range: Bounds<f64>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Email,
    Uri,
    Date,
    DateTime,
}

#[derive(Debug)]
pub struct Bounds<T>(Option<T>, Option<T>);

impl Typed {
    pub fn read(schema: &Object) -> Result<Self, Unsupported> {
        let cannot =
            |key: &str| Unsupported::because(format!("a field's `{key}` cannot be checked"));
        match schema.text("type").as_deref() {
            Some("string") => {
                check_keywords(schema, &["minLength", "maxLength", "format", "pattern"])?;
                let pattern = keyword::<String>(schema, "pattern")?.map(|text| Regex::new(&text));
                Ok(Self::Text {
                    length: Bounds(keyword(schema, "minLength")?, keyword(schema, "maxLength")?),
                    format: keyword(schema, "format").map_err(|_| cannot("format"))?,
                    pattern: pattern.transpose().map_err(|_| cannot("pattern"))?,
                })
            }
            Some(kind @ ("number" | "integer")) => {
                check_keywords(schema, &["minimum", "maximum"])?;
                Ok(Self::Number {
                    is_whole: kind == "integer",
                    range: Bounds(keyword(schema, "minimum")?, keyword(schema, "maximum")?),
                })
            }
            _ => Err(cannot("type")),
        }
    }

    pub fn parse(&self, text: &str) -> Option<Value> {
        let value = match (self, text.parse::<i64>()) {
            (Self::Text { .. }, _) => text.into(),
            (Self::Number { .. }, Ok(whole)) => whole.into(),
            // Only JSON's syntax is accepted, so that `1,500` is asked for again and not guessed
            // at.
            (Self::Number { .. }, Err(_)) => text.parse::<Number>().ok()?.into(),
        };
        Some(value).filter(|value| self.accepts(value))
    }

    pub fn accepts(&self, value: &Value) -> bool {
        match self {
            Self::Text {
                length,
                format,
                pattern,
            } => value.as_str().is_some_and(|text| {
                length.contains(text.chars().count())
                    && format.is_none_or(|format| format.accepts(text))
                    && pattern.as_ref().is_none_or(|regex| regex.is_match(text))
            }),
            Self::Number { is_whole, range } => value.as_f64().is_some_and(|number| {
                range.contains(number)
                    && (!is_whole || value.is_i64() && number.abs() <= LARGEST_EXACT)
            }),
        }
    }

    /// Describes the values that are accepted, as a noun phrase.
    pub fn rule(&self) -> String {
        let parts = match self {
            Self::Text {
                length,
                format,
                pattern,
            } => vec![
                Some(format.map_or("some text", Format::name).to_owned()),
                length.describe().map(|words| format!("{words} characters")),
                pattern.as_ref().map(|regex| format!("matching {regex}")),
            ],
            Self::Number { is_whole, range } => {
                let name = if *is_whole {
                    "a whole number"
                } else {
                    "a number"
                };
                vec![Some(name.to_owned()), range.describe()]
            }
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Format {
    fn accepts(self, text: &str) -> bool {
        match self {
            Self::Email => EMAIL.is_match(text),
            // The characters are checked first, because the URL parser repairs some that a strict
            // reader refuses.
            Self::Uri => {
                let is_legal = |c: char| c.is_ascii_graphic() && !"\"<>\\^`{|}".contains(c);
                text.chars().all(is_legal) && url::Url::parse(text).is_ok()
            }
            Self::Date => DATE.is_match(text) && text.parse::<jiff::civil::Date>().is_ok(),
            Self::DateTime => TIME.is_match(text) && Timestamp::parse_rfc3339(text).is_some(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Uri => "a full URL",
            Self::Date => "a date such as 2030-01-31",
            Self::DateTime => "a time such as 2030-01-31T09:30:00Z",
        }
    }
}

impl<T: Copy + PartialOrd + Display> Bounds<T> {
    fn contains(&self, value: T) -> bool {
        self.0.is_none_or(|least| value >= least) && self.1.is_none_or(|most| value <= most)
    }

    fn describe(&self) -> Option<String> {
        match (self.0, self.1) {
            (Some(least), Some(most)) => Some(format!("{least} to {most}")),
            (Some(least), None) => Some(format!("at least {least}")),
            (None, most) => most.map(|most| format!("at most {most}")),
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
