//! Numbers and dates, which are checked as they are typed.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::reply::{pattern, simplify};
use crate::{Flaw, Language};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    Number,
    Integer,
    Date,
}

/// What a question's answer must be. A value is a JSON number, or a date as `YYYY-MM-DD`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueRule {
    pub kind: ValueType,
    pub min: Option<Value>,
    pub max: Option<Value>,
}

/// A reader of JSON may round a number that has more digits.
const MOST_DIGITS: usize = 15;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([+-]?)([0-9]*)(?:([.,])([0-9]+))?$"));
static NUMERIC_DATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]{1,4})([-/.]) ?([0-9]{1,2})[-/.] ?([0-9]{1,4})$"));
static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9])(?:st|nd|rd|th)\b"));

impl ValueType {
    /// Reads what a person typed on a card in `language`.
    pub fn read(self, text: &str, language: Language) -> Result<Value, Flaw> {
        // Folding would turn `10²` into 102.
        if text.contains(|c| matches!(c, '²' | '³' | '¹' | '⁰'..='₉' | '①'..='⓿')) {
            return Err(Flaw::NotAValue);
        }
        let text = simplify(text);
        let text = text.strip_suffix(['.', '!']).unwrap_or(&text);
        match self {
            Self::Date => Ok(read_date(text, language)?.to_string().into()),
            _ => match read_number(text, language)? {
                number if self == Self::Integer && !number.is_i64() => Err(Flaw::NotAValue),
                number => Ok(number),
            },
        }
    }

    /// Reads a value that a program gave.
    pub fn take(self, value: &Value) -> Result<Value, Flaw> {
        match (self, value) {
            (_, Value::String(text)) => self.read(text, Language::English),
            (Self::Number, Value::Number(_)) => Ok(value.clone()),
            (Self::Integer, Value::Number(number)) => {
                let number = number.as_f64().unwrap_or(f64::NAN);
                self.read(&number.to_string(), Language::English)
            }
            _ => Err(Flaw::NotAValue),
        }
    }
}

impl ValueRule {
    pub fn check_range(&self, value: &Value) -> Result<(), Flaw> {
        let is_below = |a: &Value, b: &Value| a.as_f64() < b.as_f64() || a.as_str() < b.as_str();
        let is_outside = self.min.as_ref().is_some_and(|min| is_below(value, min))
            || self.max.as_ref().is_some_and(|max| is_below(max, value));
        if is_outside {
            Err(Flaw::OutOfRange)
        } else {
            Ok(())
        }
    }
}

/// A value as people read it.
pub fn show_value(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn read_number(text: &str, language: Language) -> Result<Value, Flaw> {
    let found = NUMBER.captures(text).ok_or(Flaw::NotAValue)?;
    let part = |index| found.get(index).map_or("", |part| part.as_str());
    let (sign, whole, mark, fraction) = (part(1), part(2), part(3), part(4));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || digits.trim_start_matches('0').len() > MOST_DIGITS {
        return Err(Flaw::NotAValue);
    }
    // Either mark can group thousands, except that in English a point never does, and a comma is
    // never a decimal mark.
    let may_group =
        fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    let is_ambiguous = if language == Language::English {
        mark == ","
    } else {
        may_group
    };
    if is_ambiguous {
        return Err(Flaw::AmbiguousValue);
    }
    let value = if fraction.trim_matches('0').is_empty() {
        format!("{sign}0{whole}")
            .parse::<i64>()
            .ok()
            .map(Value::from)
    } else {
        format!("{sign}0{whole}.{fraction}")
            .parse::<f64>()
            .ok()
            .map(Value::from)
    };
    value.ok_or(Flaw::NotAValue)
}

fn read_date(text: &str, language: Language) -> Result<Date, Flaw> {
    let Some(found) = NUMERIC_DATE.captures(text) else {
        let text = ORDINAL.replace(text, "$1").replace(',', "");
        let formats = ["%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"];
        let date = formats
            .iter()
            .find_map(|format| Date::strptime(format, &text).ok());
        return date
            .filter(|date| date.year() >= 1000)
            .ok_or(Flaw::NotAValue);
    };
    let date = |year: &str, month: &str, day: &str| {
        let year = year.parse().ok().filter(|year| *year >= 1000)?;
        Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
    };
    let (first, middle, last) = (&found[1], &found[3], &found[4]);
    if first.len() == 4 {
        return date(first, middle, last).ok_or(Flaw::NotAValue);
    }
    let is_german = language == Language::German && &found[2] == ".";
    let month_first = date(last, first, middle).filter(|_| !is_german);
    match (date(last, middle, first), month_first) {
        (Some(one), Some(other)) if one != other => Err(Flaw::AmbiguousValue),
        (one, other) => one.or(other).ok_or(Flaw::NotAValue),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Flaw::{AmbiguousValue, NotAValue};
    use crate::Language::{English, German};

    #[test]
    fn values_are_read_only_where_they_can_mean_one_thing() {
        use ValueType::{Date, Integer, Number};
        for (kind, language, text, expected) in [
            (Number, English, " 1500. ", Ok(json!(1500))),
            (Number, English, "−3.125", Ok(json!(-3.125))),
            (Number, English, ".5", Ok(json!(0.5))),
            (Number, English, "1,500", Err(AmbiguousValue)),
            (Number, English, "1,5", Err(AmbiguousValue)),
            (Number, German, "1,5", Ok(json!(1.5))),
            (Number, German, "1.500", Err(AmbiguousValue)),
            (Number, German, "0,125", Ok(json!(0.125))),
            (Number, English, "1 500", Err(NotAValue)),
            (Number, English, "10²", Err(NotAValue)),
            (Number, English, "-", Err(NotAValue)),
            (Integer, English, "٤٢", Ok(json!(42))),
            (Integer, English, "3.0", Ok(json!(3))),
            (Integer, English, "3.5", Err(NotAValue)),
            (Integer, English, "9007199254740993", Err(NotAValue)),
            (Date, English, "2027-4-3", Ok(json!("2027-04-03"))),
            (Date, English, "April 3rd, 2027", Ok(json!("2027-04-03"))),
            (Date, English, "3 apr 2027", Ok(json!("2027-04-03"))),
            (Date, English, "25/12/2027", Ok(json!("2027-12-25"))),
            (Date, English, "03/04/2027", Err(AmbiguousValue)),
            (Date, German, "3.4.2027", Ok(json!("2027-04-03"))),
            (Date, English, "25/12/27", Err(NotAValue)),
            (Date, English, "2027-02-30", Err(NotAValue)),
        ] {
            assert_eq!(kind.read(text, language), expected, "{text}");
        }
    }
}
