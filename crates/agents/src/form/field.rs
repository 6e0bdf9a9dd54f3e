//! One field of a form, as a question.

use std::ops::RangeInclusive;

use askbridge_api::AnswerView;
use askbridge_core::secrets::{self, speaks_of_secret};
use askbridge_core::text::{fold, is_blank};
use askbridge_core::{Language, limits, show_value};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::typed::Typed;
use crate::Unsupported;
use crate::object::Object;

/// What a person types to skip a text field. It is not an option, since text that is typed for the
/// field could then be read as an option's key.
const SKIP: &str = "-";
/// The keywords that every schema may have: `type`, and those that constrain nothing.
const COMMON_KEYWORDS: [&str; 7] = [
    "type",
    "title",
    "description",
    "default",
    "examples",
    "$schema",
    "$comment",
];

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub title: String,
    description: Option<String>,
    default: Option<Value>,
    is_required: bool,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Typed(Typed),
    One(Choices),
    Many(Choices, RangeInclusive<usize>),
}

/// Each label, and the value that it stands for.
type Choices = Vec<(String, Value)>;

#[derive(Deserialize)]
struct TitledValue {
    #[serde(rename = "const")]
    value: Value,
    title: Option<String>,
}

impl Field {
    pub fn read(name: &str, schema: &Object, is_required: bool) -> Result<Self, Unsupported> {
        let prose = |key| schema.text(key).filter(|text| !is_blank(text));
        let title = prose("title").unwrap_or_else(|| name.to_owned());
        let kind = match (schema.text("type").as_deref(), choices(schema)?) {
            (_, Some(choices)) => Kind::One(choices),
            (Some("boolean"), _) => {
                check_keywords(schema, &[])?;
                Kind::One(vec![
                    ("Yes".into(), true.into()),
                    ("No".into(), false.into()),
                ])
            }
            (Some("array"), _) => {
                check_keywords(schema, &["items", "minItems", "maxItems", "uniqueItems"])?;
                let choices = choices(&schema.object("items").unwrap_or_default())?;
                let choices = choices.ok_or(Unsupported::because("a list has no choices"))?;
                let least = keyword(schema, "minItems")?.unwrap_or(0);
                let most = keyword(schema, "maxItems")?.unwrap_or(choices.len());
                Kind::Many(choices, least..=most)
            }
            _ => Kind::Typed(Typed::read(schema)?),
        };
        Ok(Self {
            name: name.to_owned(),
            description: prose("description"),
            default: schema.get("default"),
            title,
            is_required,
            kind,
        })
    }

    /// Whether a person would type a secret here, going by the field's words and by `context`,
    /// which is what the form says above its fields.
    pub fn asks_for_secret(&self, context: &[String]) -> bool {
        let own = [&self.name, &self.title]
            .into_iter()
            .chain(&self.description);
        matches!(self.kind, Kind::Typed(_)) && own.chain(context).any(|text| speaks_of_secret(text))
    }

    pub fn is_yes_or_no(&self) -> bool {
        matches!(&self.kind, Kind::One(choices) if choices.iter().all(|c| c.1.is_boolean()))
    }

    pub fn question(&self) -> Value {
        let (choices, rule) = match &self.kind {
            Kind::Typed(typed) => (&Vec::new(), self.how_to_type(typed)),
            Kind::One(choices) => (choices, None),
            Kind::Many(choices, count) => {
                let is_limited = *count.start() > 1 || *count.end() < choices.len();
                let rule = || format!("Choose {}.", how_many(count));
                (choices, is_limited.then(rule))
            }
        };
        let is_default = |value: &Value| match &self.default {
            Some(Value::Array(values)) => values.contains(value),
            default => default.as_ref() == Some(value),
        };
        let options: Vec<Value> = choices
            .iter()
            .map(|(label, value)| json!({"label": label, "recommended": is_default(value)}))
            .chain(self.empty_label().map(|label| json!({"label": label})))
            .collect();
        let lines = [Some(self.title.clone()), self.description.clone(), rule];
        let mut question = json!({
            "question": lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            "options": options,
            "multi_select": matches!(self.kind, Kind::Many(..)),
            "allow_other": matches!(self.kind, Kind::Typed(_)),
            "proposal": self.proposal(),
        });
        if let Kind::Typed(typed) = &self.kind
            && let Some(rule) = typed.value_rule()
        {
            question["type"] = json!(rule.kind);
            (question["min"], question["max"]) = (rule.min.into(), rule.max.into());
        }
        question
    }

    /// The field's value for an answer, or `None` to leave the field out. An error completes a
    /// sentence that starts with the field's title.
    pub fn value(&self, answer: &AnswerView) -> Result<Option<Value>, String> {
        if answer.notes.is_some() {
            return Err("cannot carry a note; answer without one, or dismiss".to_owned());
        }
        let is_emptied = self
            .empty_label()
            .is_some_and(|label| answer.selected.contains(&label));
        let chosen = |choices: &Choices| -> Vec<Value> {
            let chosen = choices.iter().filter(|c| answer.selected.contains(&c.0));
            chosen.map(|(_, value)| value.clone()).collect()
        };
        match &self.kind {
            Kind::Typed(_) if is_emptied || answer.edited == Some(false) => {
                Ok(self.usable_default().cloned())
            }
            Kind::Typed(typed) => match answer.text.as_deref().unwrap_or_default().trim() {
                SKIP if self.may_be_skipped() => Ok(self.usable_default().cloned()),
                text => Some(answer.value.clone().unwrap_or_else(|| text.into()))
                    .filter(|value| typed.accepts(value))
                    .map(Some)
                    .ok_or(format!("must be {}", typed.rule())),
            },
            Kind::One(choices) => match chosen(choices).pop() {
                None if !is_emptied => Err("must be one of the options".to_owned()),
                value => Ok(value),
            },
            Kind::Many(choices, count) => match chosen(choices) {
                values if is_emptied && !values.is_empty() => {
                    Err("cannot be both empty and have a choice".to_owned())
                }
                values if count.contains(&values.len()) => Ok(Some(values.into())),
                _ if is_emptied => Ok(None),
                _ => Err(format!("takes {} of the options", how_many(count))),
            },
        }
    }

    /// The rule for text. For a number or a date, the card gives the rule itself.
    fn how_to_type(&self, typed: &Typed) -> Option<String> {
        let or = match self.usable_default() {
            _ if !self.may_be_skipped() => String::new(),
            Some(default) => format!(", or {SKIP} for {default}"),
            None => format!(", or {SKIP} to leave it empty"),
        };
        let is_text = typed.value_rule().is_none();
        is_text.then(|| format!("Give {}{or}.", typed.rule()))
    }

    /// The default of a typed field, unless that breaks the field's own rule.
    fn usable_default(&self) -> Option<&Value> {
        let is_usable =
            |value: &&Value| matches!(&self.kind, Kind::Typed(typed) if typed.accepts(value));
        self.default.as_ref().filter(is_usable)
    }

    /// The default as text to accept or correct, unless no question could have it as its proposal.
    fn proposal(&self) -> Option<String> {
        let Kind::Typed(typed) = &self.kind else {
            return None;
        };
        let is_readable = |text: &str| {
            let rule = typed.value_rule();
            rule.is_none_or(|rule| rule.kind.read(text, Language::English).is_ok())
        };
        self.usable_default().map(show_value).filter(|text| {
            !is_blank(text)
                && text.chars().count() <= limits::COMMENT
                && secrets::mask(text).is_none()
                && is_readable(text)
        })
    }

    /// Whether a typed field with no proposal may go without an answer.
    fn may_be_skipped(&self) -> bool {
        self.proposal().is_none() && (!self.is_required || self.usable_default().is_some())
    }

    /// The label of the option that chooses nothing, where that is allowed.
    fn empty_label(&self) -> Option<String> {
        let choices = match &self.kind {
            Kind::Typed(typed) if typed.value_rule().is_some() && self.may_be_skipped() => {
                &Vec::new()
            }
            Kind::One(choices) if !self.is_required => choices,
            Kind::Many(choices, count) if !self.is_required || count.contains(&0) => choices,
            _ => return None,
        };
        let mut label = "Leave empty".to_owned();
        while choices.iter().any(|(own, _)| fold(own) == fold(&label)) {
            label = format!("({label})");
        }
        Some(label)
    }
}

/// Fails if the schema has a keyword that is not `understood`. Such a rule cannot be checked, so
/// its form is left to the client.
pub fn check_keywords(schema: &Object, understood: &[&str]) -> Result<(), Unsupported> {
    let is_known = |key: &&str| COMMON_KEYWORDS.contains(key) || understood.contains(key);
    match schema
        .keys()
        .find(|key| !is_known(key) && !key.starts_with("x-"))
    {
        Some(key) => Err(Unsupported::because(format!("`{key}` cannot be checked"))),
        None => Ok(()),
    }
}

/// Reads a keyword, which may be absent but not malformed.
pub fn keyword<T: DeserializeOwned>(schema: &Object, key: &str) -> Result<Option<T>, Unsupported> {
    match schema.get(key) {
        None if schema.get::<Value>(key).is_some() => {
            Err(Unsupported::because(format!("`{key}` has the wrong type")))
        }
        value => Ok(value),
    }
}

fn choices(schema: &Object) -> Result<Option<Choices>, Unsupported> {
    let Some(key) = schema
        .keys()
        .find(|key| ["enum", "oneOf", "anyOf"].contains(key))
    else {
        return Ok(None);
    };
    check_keywords(schema, &[key, "enumNames"])?;
    let titled: Vec<TitledValue> = match key {
        "enum" => {
            let titles: Vec<String> = keyword(schema, "enumNames")?.unwrap_or_default();
            let titles = titles.into_iter().map(Some).chain(std::iter::repeat(None));
            let values: Vec<Value> = keyword(schema, key)?.unwrap_or_default();
            let pairs = values.into_iter().zip(titles);
            pairs
                .map(|(value, title)| TitledValue { value, title })
                .collect()
        }
        _ => keyword(schema, key)?.unwrap_or_default(),
    };
    let choice = |TitledValue { value, title }| {
        let written = value.as_str().filter(|text| !is_blank(text));
        let written = written.map_or_else(|| value.to_string(), str::to_owned);
        (title.unwrap_or(written), value)
    };
    if titled.is_empty() {
        Err(Unsupported::because(format!("`{key}` is empty")))
    } else {
        Ok(Some(titled.into_iter().map(choice).collect()))
    }
}

fn how_many(count: &RangeInclusive<usize>) -> String {
    match (count.start(), count.end()) {
        (least, most) if least == most => format!("exactly {most}"),
        (0, most) => format!("up to {most}"),
        (least, most) => format!("{least} to {most}"),
    }
}
