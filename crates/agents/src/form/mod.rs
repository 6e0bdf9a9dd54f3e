//! MCP form elicitations: a schema becomes questions, and answers become checked values.

mod field;
mod typed;

use askbridge_api::AskView;
use askbridge_core::text::{is_blank, one_line};
use askbridge_core::{Status, limits, secrets};
use serde_json::{Map, Value, json};

use crate::object::Object;
use crate::{Unsupported, literal};
use field::Field;

const MAX_FIELDS: usize = 20;
/// The most times that one field is asked for.
const MAX_ATTEMPTS: u8 = 3;
const ACCEPT: &str = "Accept";

/// A form that is being filled in, one ask after another.
#[derive(Debug)]
pub struct Form {
    message: String,
    /// The fields that have no value yet, in the schema's order.
    open: Vec<OpenField>,
    content: Map<String, Value>,
}

#[derive(Debug)]
struct OpenField {
    field: Field,
    attempts: u8,
    /// What was wrong with the field's last answer.
    error: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The form is finished, with this MCP `ElicitResult`.
    Done(Value),
    /// The form needs another ask, whose body [`Form::request`] gives.
    More,
    Unanswered,
}

impl Form {
    /// Reads a form from `params`, which holds `message`, `mode`, and the schema under
    /// `schema_key`.
    pub(crate) fn read(params: &Object, schema_key: &str) -> Result<Self, Unsupported> {
        if !is_form(params) {
            return Err(Unsupported::because("it opens a page, and is not a form"));
        }
        let schema = params.object(schema_key);
        let schema =
            schema.ok_or_else(|| Unsupported::because(format!("it lacks `{schema_key}`")))?;
        field::check_keywords(&schema, &["properties", "required", "additionalProperties"])?;
        let properties = field::keyword::<Object>(&schema, "properties")?.unwrap_or_default();
        let required = field::keyword::<Vec<String>>(&schema, "required")?.unwrap_or_default();
        if properties.keys().count() > MAX_FIELDS {
            return Err(Unsupported::because(format!(
                "it has over {MAX_FIELDS} fields"
            )));
        }
        if !required
            .iter()
            .all(|name| properties.keys().any(|key| key == name))
        {
            return Err(Unsupported::because(
                "it requires a field that it does not have",
            ));
        }
        let message = params.text("message").unwrap_or_default();
        let context = [
            Some(message.clone()),
            schema.text("title"),
            schema.text("description"),
        ];
        let context: Vec<String> = context.into_iter().flatten().collect();
        let open = properties.keys().map(|name| {
            let schema = field::keyword(&properties, name)?.unwrap_or_default();
            let field = Field::read(name, &schema, required.iter().any(|key| key == name))?;
            if field.asks_for_secret(&context) {
                return Err(Unsupported::because("it seems to ask for a secret"));
            }
            Unsupported::check(&field.question())?;
            Ok(OpenField {
                field,
                attempts: 0,
                error: None,
            })
        });
        let form = Self {
            message: masked(message),
            open: open.collect::<Result<_, Unsupported>>()?,
            content: Map::new(),
        };
        Unsupported::check(&form.request())?;
        Ok(form)
    }

    /// The body of the next ask.
    pub fn request(&self) -> Value {
        if self.open.is_empty() {
            let question = Some(self.message.as_str()).filter(|text| !is_blank(text));
            return json!({
                "question": question.unwrap_or("Go on?"),
                "options": [ACCEPT, "Decline"],
                "allow_other": false,
                "refuse_notes": true,
            });
        }
        let batch = &self.open[..self.open.len().min(limits::QUESTIONS)];
        let errors = batch.iter().filter_map(|open| {
            let (title, error) = (one_line(&open.field.title), open.error.as_ref()?);
            let line = literal(&masked(format!("{title} {error}.")));
            Some(format!("\n\n**Not accepted:** {line}"))
        });
        let details = literal(&self.message) + &errors.collect::<String>();
        let questions: Vec<Value> = batch.iter().map(|open| open.field.question()).collect();
        // A note may be a condition, and the server would never see it.
        json!({"details": details, "questions": questions, "refuse_notes": true})
    }

    /// Fills in fields from the outcome of the ask that [`Self::request`] gave.
    pub fn take(&mut self, ask: &AskView) -> Step {
        let decline = Step::Done(json!({"action": "decline"}));
        match (ask.status, ask.answers.as_slice()) {
            (Status::Dismissed, _) => return decline,
            (Status::Answered, _) if self.asks_consent() && !ask.can_grant() => {
                return Step::Unanswered;
            }
            (Status::Answered, [answer]) if self.open.is_empty() => {
                if answer.selected != [ACCEPT] {
                    return decline;
                }
            }
            (Status::Answered, [_, ..]) => {}
            _ => return Step::Unanswered,
        }
        let mut answers = ask.answers.iter();
        self.open.retain_mut(|open| {
            match answers.next().map(|answer| open.field.value(answer)) {
                None => return true,
                Some(Ok(value)) => {
                    self.content
                        .extend(value.map(|value| (open.field.name.clone(), value)));
                    return false;
                }
                Some(Err(error)) => (open.error, open.attempts) = (Some(error), open.attempts + 1),
            }
            true
        });
        if self.open.is_empty() {
            Step::Done(json!({"action": "accept", "content": self.content}))
        } else if self.open.iter().any(|open| open.attempts >= MAX_ATTEMPTS) {
            Step::Unanswered
        } else {
            Step::More
        }
    }

    /// Whether the form may be a request for permission. Servers ask for that with a form that has
    /// no field, or has a yes-or-no one.
    fn asks_consent(&self) -> bool {
        self.open.is_empty() || self.open.iter().any(|open| open.field.is_yes_or_no())
    }
}

/// Masks secrets here, because the bridge would not recognise them once they are escaped as
/// Markdown.
fn masked(text: String) -> String {
    secrets::mask(&text).unwrap_or(text)
}

pub(crate) fn is_form(params: &Object) -> bool {
    params.text("mode").is_none_or(|mode| mode == "form")
}
