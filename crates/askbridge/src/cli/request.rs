//! The flags of `ask` that make up its request.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use askbridge_core::{Timeout, limits};
use clap::Args;
use serde_json::{Map, Value, json};

use crate::client::Client;
use crate::{config, files};

#[derive(Args)]
pub struct RequestFlags {
    /// The question. With no option, the answer is free text
    #[arg(required_unless_present = "file")]
    question: Option<String>,
    /// Read the request as JSON from this file, or from standard input with -
    #[arg(long, short, conflicts_with_all = ["question", "option", "multi", "no_other", "id", "header", "proposal", "proposal_file", "value_type", "min", "max"])]
    file: Option<PathBuf>,
    /// An option; repeat it for each
    #[arg(long, short, value_name = "LABEL", allow_negative_numbers = true)]
    option: Vec<String>,
    /// Describe an option
    #[arg(long, value_name = "LABEL=TEXT")]
    description: Vec<String>,
    /// Markdown that previews an option
    #[arg(long, value_name = "LABEL=MARKDOWN")]
    preview: Vec<String>,
    /// Recommend an option
    #[arg(long, value_name = "LABEL")]
    recommended: Vec<String>,
    /// Let several options be chosen
    #[arg(long, alias = "multi-select")]
    multi: bool,
    /// Take no free text
    #[arg(long)]
    no_other: bool,
    /// Text for people to accept or correct, in place of options
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    proposal: Option<String>,
    /// Read the proposal from this file, or from standard input with -
    #[arg(long, value_name = "FILE", conflicts_with = "proposal")]
    proposal_file: Option<PathBuf>,
    /// What people must type, in place of options
    #[arg(long = "type", value_name = "TYPE", value_parser = ["number", "integer", "date"])]
    value_type: Option<String>,
    /// The lowest number or the earliest date
    #[arg(long, requires = "value_type", allow_negative_numbers = true)]
    min: Option<String>,
    /// The highest number or the latest date
    #[arg(long, requires = "value_type", allow_negative_numbers = true)]
    max: Option<String>,
    /// The question's id in the answer [default: q1]
    #[arg(long)]
    id: Option<String>,
    /// A short title above the question
    #[arg(long)]
    header: Option<String>,
    /// Markdown shown above the question
    #[arg(long, value_name = "MARKDOWN", allow_hyphen_values = true)]
    details: Option<String>,
    /// Read the details from this file, or from standard input with -
    #[arg(long, value_name = "FILE", conflicts_with = "details")]
    details_file: Option<PathBuf>,
    /// The binding to ask through [default: the agent's first]
    #[arg(long, short)]
    binding: Option<String>,
    /// The run or conversation that this ask belongs to
    #[arg(long)]
    context: Option<String>,
    /// Where the question comes from, shown on the card
    #[arg(long)]
    source: Option<String>,
    /// Replace this agent's open asks of the same context
    #[arg(long)]
    supersede: bool,
    /// How long people have, such as 90s, 10m or never [default: the binding's]
    #[arg(long, short, value_parser = timeout_seconds, value_name = "DURATION")]
    timeout: Option<f64>,
    /// What happens at the deadline
    #[arg(long, value_parser = ["no_answer", "recommended"], value_name = "ACTION")]
    on_timeout: Option<String>,
    /// A JSON object that comes back with the ask
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
    /// How many people must choose the same option [default: the binding's]
    #[arg(long, value_name = "N")]
    quorum: Option<u32>,
    /// Let only this responder of the binding answer; repeat it for each
    #[arg(long, value_name = "RESPONDER")]
    to: Vec<String>,
    /// What sort of ask it is [default: question]
    #[arg(long, value_parser = ["question", "permission", "follow_up"])]
    kind: Option<String>,
    /// Take photos, files and voice notes
    #[arg(long)]
    allow_files: bool,
    /// Invite people to ask back. Respond to them with `comment`
    #[arg(long)]
    allow_comments: bool,
    /// Hold an answer this long, so that its writer can undo it [default: the binding's]
    #[arg(long, value_parser = seconds, value_name = "DURATION")]
    undo: Option<f64>,
    /// Post the cards only if the ask is still open after this long [default: the binding's]
    #[arg(long, value_parser = seconds, value_name = "DURATION")]
    delay: Option<f64>,
    #[command(flatten)]
    pub files: AttachFlags,
}

#[derive(Args)]
pub struct AttachFlags {
    /// Attach a file of up to 8 MiB; repeat it for up to five
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

impl AttachFlags {
    /// Uploads the files of `--attach`, and names them in `body` after any that it has.
    pub async fn attach(&self, client: &Client, body: &mut Value) -> anyhow::Result<()> {
        let most = limits::ATTACHMENTS;
        ensure!(
            self.attach.len() <= most,
            "give --attach {most} times at most"
        );
        for path in &self.attach {
            let cannot = || format!("cannot attach {}", path.display());
            let content = files::read_bytes(path).with_context(cannot)?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let upload = client.upload(&name, &content).await.with_context(cannot)?;
            let list = body.as_object_mut().and_then(|body| {
                body.entry("attachments")
                    .or_insert(json!([]))
                    .as_array_mut()
            });
            list.context("the file must hold an object, whose `attachments` is a list")?
                .push(upload.id.into());
        }
        Ok(())
    }
}

impl RequestFlags {
    /// Builds the request's body. A flag overrides the same field in the file.
    pub fn body(&self) -> anyhow::Result<Value> {
        let mut body = match &self.file {
            None => Map::from_iter([("questions".to_owned(), json!([self.only_question()?]))]),
            Some(path) => match read_json(path)? {
                Value::Object(body) => body,
                other => return Ok(other),
            },
        };
        let details = self
            .details_file
            .as_deref()
            .map(files::read_named)
            .transpose()?;
        let metadata = self.metadata.as_deref().map(serde_json::from_str::<Value>);
        let flags = [
            ("details", json!(details.as_ref().or(self.details.as_ref()))),
            ("binding", json!(self.binding)),
            ("context", json!(self.context)),
            ("source", json!(self.source)),
            ("supersede", json!(self.supersede.then_some(true))),
            ("timeout_seconds", json!(self.timeout)),
            ("quorum", json!(self.quorum)),
            ("to", json!((!self.to.is_empty()).then_some(&self.to))),
            ("kind", json!(self.kind)),
            ("allow_files", json!(self.allow_files.then_some(true))),
            ("allow_comments", json!(self.allow_comments.then_some(true))),
            ("undo_seconds", json!(self.undo)),
            ("delay_seconds", json!(self.delay)),
            ("on_timeout", json!(self.on_timeout)),
            (
                "metadata",
                json!(metadata.transpose().context("--metadata is not JSON")?),
            ),
        ];
        let given = flags.into_iter().filter(|(_, value)| !value.is_null());
        for (key, value) in given {
            set(&mut body, key, value);
        }
        Ok(Value::Object(body))
    }

    /// Returns a flag that names an option which no `-o` gave.
    pub fn flag_without_option(&self) -> Option<&'static str> {
        let is_stray = |given: &[String]| given.iter().any(|text| self.split(text).is_none());
        let strays = [
            ("--description", is_stray(&self.description)),
            ("--preview", is_stray(&self.preview)),
            (
                "--recommended",
                self.recommended
                    .iter()
                    .any(|label| !self.option.contains(label)),
            ),
        ];
        strays
            .into_iter()
            .find_map(|(flag, is_stray)| is_stray.then_some(flag))
    }

    fn only_question(&self) -> anyhow::Result<Value> {
        let Some(question) = &self.question else {
            bail!("give a question, or --file");
        };
        let option = |label: &String| {
            let text_for = |given: &[String]| {
                let mut pairs = given.iter().filter_map(|text| self.split(text));
                pairs
                    .rfind(|(named, _)| named == label)
                    .map(|(_, text)| text.to_owned())
            };
            json!({
                "label": label,
                "description": text_for(&self.description),
                "preview": text_for(&self.preview),
                "recommended": self.recommended.contains(label),
            })
        };
        let mut fields = json!({
            "id": self.id,
            "header": self.header,
            "question": question,
            "options": self.option.iter().map(option).collect::<Vec<_>>(),
            "multi_select": self.multi,
            "allow_other": !self.no_other,
        });
        let from_file = self.proposal_file.as_deref().map(files::read_named);
        // The line break that ends a file is no part of its text.
        let from_file = from_file
            .transpose()?
            .map(|text| text.trim_end().to_owned());
        for (key, given) in [
            ("proposal", from_file.as_ref().or(self.proposal.as_ref())),
            ("type", self.value_type.as_ref()),
            ("min", self.min.as_ref()),
            ("max", self.max.as_ref()),
        ] {
            // A key that is not given is left out, so that the request of an idempotency key stays
            // what it was before these flags existed.
            if let Some(given) = given {
                fields[key] = given.as_str().into();
            }
        }
        Ok(fields)
    }

    /// Splits `LABEL=TEXT`. The label may itself contain `=`.
    fn split<'a>(&self, given: &'a str) -> Option<(&'a str, &'a str)> {
        let ways = given
            .rmatch_indices('=')
            .map(|(at, _)| (&given[..at], &given[at + 1..]));
        ways.into_iter()
            .find(|(label, _)| self.option.iter().any(|option| option == label))
    }
}

/// Sets a field, in place of every name that the body has for it.
pub fn set(body: &mut Map<String, Value>, key: &str, value: Value) {
    body.retain(|given, _| !askbridge_api::is_key_of(given, key));
    body.insert(key.to_owned(), value);
}

fn read_json(path: &Path) -> anyhow::Result<Value> {
    let text = files::read_named(path)?;
    askbridge_api::parse_json(text.as_bytes()).map_err(|mistake| {
        let syntax = serde_json::from_str::<Value>(&text).err();
        let cause = syntax.map_or("", |error| files::pasted_cause(&text, error.line()));
        anyhow!("{}: {mistake}{cause}", path.display())
    })
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let duration = config::parse_duration(&with_unit(text));
    let duration = duration.ok_or("give a duration, such as 10s or 2m")?;
    Ok(duration.as_secs_f64())
}

/// A bare number is a number of seconds.
fn with_unit(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("{text}s")
    } else {
        text.to_owned()
    }
}

fn timeout_seconds(text: &str) -> Result<f64, &'static str> {
    Ok(match config::parse_timeout(&with_unit(text))? {
        Timeout::After(wait) => wait.as_secs_f64(),
        Timeout::Never => 0.0,
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        flags: RequestFlags,
    }

    #[test]
    fn a_flag_wins_over_every_name_that_the_file_has_for_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let saved = json!({"question": "Go?", "Responders": ["bo"], "timeoutMs": 5, "on timeout": "recommended"});
        std::fs::write(&file, saved.to_string()).unwrap();
        let flags = "ask --to ana --timeout 9 --on-timeout no_answer --file".split(' ');
        let line = Line::parse_from(flags.chain(file.path().to_str()));
        assert_eq!(
            line.flags.body().unwrap(),
            json!({"question": "Go?", "to": ["ana"], "timeout_seconds": 9.0, "on_timeout": "no_answer"})
        );
    }
}
