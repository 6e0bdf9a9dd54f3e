//! Fields that people type: text, numbers and dates. The bridge checks a number or a date as it is
//! typed. Other text can be checked only here, once the ask is answered.

use std::sync::LazyLock;

use askbridge_core::{Language, Timestamp, ValueRule, ValueType};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Number, Value};

use super::field::{check_keywords, keyword};
use crate::Unsupported;
use crate::object::Object;

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    let (atom, label) = (
        r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+",
        r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?",
    );
    pattern(&format!(r"^{atom}(\.{atom})*@{label}(\.{label})+$"))
});
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[0-9-]{10}T([0-9]{2}:){2}[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$")
});

#[derive(Debug)]
pub enum Typed {
    Text {
        length: Length,
        format: Option<Format>,
        pattern: Option<Regex>,
    },
    Number(ValueRule),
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
pub struct Length(Option<usize>, Option<usize>);

impl Typed {
    pub fn read(schema: &Object) -> Result<Self, Unsupported> {
        let cannot =
            |key: &str| Unsupported::because(format!("a field's `{key}` cannot be checked"));
        match schema.text("type").as_deref() {
            Some("string") => {
                check_keywords(schema, &["minLength", "maxLength", "format", "pattern"])?;
                let pattern = keyword::<String>(schema, "pattern")?.map(|text| Regex::new(&text));
                Ok(Self::Text {
                    length: Length(keyword(schema, "minLength")?, keyword(schema, "maxLength")?),
                    format: keyword(schema, "format").map_err(|_| cannot("format"))?,
                    pattern: pattern.transpose().map_err(|_| cannot("pattern"))?,
                })
            }
            Some(kind @ ("number" | "integer")) => {
                check_keywords(schema, &["minimum", "maximum"])?;
                let kind = match kind {
                    "integer" => ValueType::Integer,
                    _ => ValueType::Number,
                };
                Ok(Self::Number(ValueRule {
                    kind,
                    min: bound(kind, keyword(schema, "minimum")?, f64::ceil),
                    max: bound(kind, keyword(schema, "maximum")?, f64::floor),
                }))
            }
            _ => Err(cannot("type")),
        }
    }

    /// What the bridge is to check, if this is a number or a date.
    pub fn value_rule(&self) -> Option<ValueRule> {
        match self {
            Self::Number(rule) => Some(rule.clone()),
            Self::Text { format, .. } => {
                matches!(format, Some(Format::Date)).then_some(ValueRule {
                    kind: ValueType::Date,
                    min: None,
                    max: None,
                })
            }
        }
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
            Self::Number(rule) => {
                value.is_number()
                    && rule.kind.take(value).is_ok()
                    && rule.check_range(value).is_ok()
            }
        }
    }

    /// Describes the values that are accepted, as a noun phrase.
    pub fn rule(&self) -> String {
        let Self::Text {
            length,
            format,
            pattern,
        } = self
        else {
            return "a number within its bounds".to_owned();
        };
        let parts = [
            Some(format.map_or("some text", Format::name).to_owned()),
            length.describe().map(|words| format!("{words} characters")),
            pattern.as_ref().map(|regex| format!("matching {regex}")),
        ];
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
            Self::Date => ValueType::Date.read(text, Language::English) == Ok(text.into()),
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

impl Length {
    fn contains(&self, value: usize) -> bool {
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

/// A schema's bound as a question's. A whole number's is rounded inwards, and is left out if it is
/// beyond all that a person can type, as the bounds that schema generators add by themselves are.
fn bound(kind: ValueType, given: Option<Number>, inwards: fn(f64) -> f64) -> Option<Value> {
    let number = given.as_ref()?.as_f64()?;
    match kind {
        ValueType::Integer => kind.take(&inwards(number).into()).ok(),
        _ => given.map(Value::Number),
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
