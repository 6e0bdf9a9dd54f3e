//! `askbridge binding set`: a binding's keys, written so that a shell needs no quotes for them.

use anyhow::{Context, bail, ensure};
use toml_edit::{Array, InlineTable, Value};

use crate::config::edit::Section::{Bindings, People};
use crate::config::edit::{Document, literal};
use crate::config::invitation;

#[derive(Clone, Copy)]
enum Form {
    Text,
    /// A number, `true` or `false`.
    Bare,
    List,
    Step,
    Hours,
}

/// Each key, with its form and an example of its value.
const KEYS: [(&str, Form, &str); 13] = [
    ("responders", Form::List, "ana,bo"),
    ("timeout", Form::Text, "24h"),
    ("quorum", Form::Bare, "2"),
    ("mention", Form::List, "ana,bo"),
    ("remind_every", Form::Text, "1h"),
    ("escalate", Form::Step, "4h:cy,dee"),
    ("quiet_hours", Form::Hours, "22:00-07:00,Europe/Berlin"),
    ("undo", Form::Text, "10s"),
    ("delay", Form::Text, "2m"),
    ("language", Form::Text, "de"),
    ("claim", Form::Text, "off"),
    ("inbox", Form::Bare, "false"),
    ("thread_by_context", Form::Bare, "true"),
];

#[derive(Clone)]
pub struct Setting {
    key: &'static str,
    form: Form,
    example: &'static str,
    value: String,
}

pub fn help() -> String {
    let examples = KEYS.map(|(key, _, example)| format!("  {key}={example}"));
    format!(
        "Keys:\n{}\n\nKEY= alone restores the default. Repeat escalate= for each step.\n\
         A value that starts with [ or {{ is TOML, as in the file.",
        examples.join("\n")
    )
}

pub fn parse_setting(text: &str) -> Result<Setting, String> {
    let (given, value) = text
        .split_once('=')
        .ok_or("write KEY=VALUE, such as quorum=2")?;
    let given = given.trim().to_lowercase().replace('-', "_");
    let (key, form, example) = *KEYS.iter().find(|(key, ..)| *key == given).ok_or_else(|| {
        let keys = KEYS.map(|(key, ..)| key).join(", ");
        format!("the keys are {keys}. To add a chat, use `pair`")
    })?;
    Ok(Setting {
        key,
        form,
        example,
        value: value.trim().to_owned(),
    })
}

/// Changes a binding. Too high a quorum is refused here, since it would stop the binding's asks.
pub fn set(config: &mut Document, binding: &str, settings: &[Setting]) -> anyhow::Result<()> {
    let earlier = config.shortfalls()?.len();
    let mut steps = Vec::new();
    for setting in settings {
        if setting.value.is_empty() {
            config.entry(Bindings, binding)?.unset(setting.key);
            continue;
        }
        let Setting { key, example, .. } = setting;
        let value = setting.read(config);
        match value.with_context(|| format!("cannot read {key}; write it as {key}={example}"))? {
            Value::InlineTable(step) if matches!(setting.form, Form::Step) => {
                steps.push(step);
                let steps = steps.iter().cloned();
                config.entry(Bindings, binding)?.set_tables(key, steps);
            }
            value => config.entry(Bindings, binding)?.set(key, value),
        }
    }
    let shortfalls = config.shortfalls()?;
    ensure!(
        shortfalls.len() <= earlier,
        "nothing was changed, since with this change\n{}",
        shortfalls.join("\n")
    );
    Ok(())
}

impl Setting {
    fn read(&self, config: &mut Document) -> anyhow::Result<Value> {
        let text = self.value.as_str();
        Ok(match self.form {
            _ if text.starts_with(['[', '{', '"']) => text.parse().context("it is not TOML")?,
            Form::Text => literal(text),
            Form::Bare => match (text.parse::<i64>(), text.to_lowercase().parse::<bool>()) {
                (Ok(number), _) => number.into(),
                (_, Ok(flag)) => flag.into(),
                _ => bail!("it is not a whole number, true or false"),
            },
            Form::List => Array::from_iter(names(text).map(literal)).into(),
            Form::Step => {
                let (after, who) = text.split_once(':').context("it names nobody")?;
                step(config, after, who).into()
            }
            Form::Hours => {
                let (hours, zone) = text.split_once([',', ' ']).context("it has no zone")?;
                let (from, to) = hours.split_once('-').context("it has no end")?;
                let fields = [("from", from), ("to", to), ("zone", zone)];
                InlineTable::from_iter(fields.map(|(key, text)| (key, literal(text.trim())))).into()
            }
        })
    }
}

/// A step that lets these responders answer. Each person who has a chat account, or has been
/// invited to add one, also gets a card in their direct chat.
fn step(config: &mut Document, after: &str, who: &str) -> InlineTable {
    let has_chat = |name: &&str| {
        config
            .entry(People, name)
            .is_ok_and(|person| !person.list("accounts").is_empty() || person.has(invitation::KEY))
    };
    let direct_chat = |name| InlineTable::from_iter([("person", literal(name))]);
    let to = Array::from_iter(names(who).filter(has_chat).map(direct_chat));
    let mut step = InlineTable::new();
    step.insert("after", literal(after.trim()));
    step.insert(
        "responders",
        Array::from_iter(names(who).map(literal)).into(),
    );
    if !to.is_empty() {
        step.insert("to", to.into());
    }
    step
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
}
