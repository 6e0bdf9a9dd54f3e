//! Prints how an ask ended, and chooses the exit code.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Context;
use askbridge_api::{AnswerView, AskView, Format, Formatted, NO_OPTION};
use askbridge_core::text::{one_line, visible};
use askbridge_core::{Status, show_value};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::describe::{self, delivery_status, dissent, headline};
use super::download;
use crate::client::Client;
use crate::exit::Exit;
use crate::terminal::{self, say};

#[derive(Args)]
pub struct Output {
    /// Exit with 5 unless the answer is exactly this option, without a note, and surely a person's
    #[arg(long, value_name = "LABEL")]
    pub require: Option<String>,
    /// Print the whole ask as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the result in another tool's shape
    #[arg(long, value_name = "NAME", conflicts_with = "json", value_parser = formats())]
    format: Option<Format>,
    /// Save the files that people send in this folder. With `ask`, it implies --allow-files
    #[arg(long, value_name = "FOLDER")]
    pub save_files: Option<PathBuf>,
}

/// Where an answer was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Given {
    /// This process read the keys itself, so the answer counts even though it is `local`.
    InOwnPanel,
    Elsewhere,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name))
        .try_map(|name| Format::parse(&name).ok_or("no such format"))
}

impl Output {
    pub fn prints_bare_labels(&self) -> bool {
        !self.json && self.format.is_none()
    }

    /// Prints the outcome, and only then tells the bridge that it arrived.
    pub async fn deliver(
        &self,
        client: &Client,
        ask: AskView,
        given: Given,
    ) -> anyhow::Result<Exit> {
        announce(&ask);
        let answers = || ask.answers.iter().chain(&ask.defaults);
        for note in answers().filter_map(|answer| answer.notes.as_ref()) {
            say(format!("Note: {}", one_line(note)));
        }
        if ask.answers.iter().any(|answer| ask.chose_no_option(answer)) {
            say(NO_OPTION);
        }
        self.hand_over_files(client, &ask).await?;
        if self.json {
            terminal::print_json(&ask)?;
        } else if let Some(format) = self.format {
            match format.render(&ask) {
                Some(Formatted::Json(json)) => terminal::print_json(&json)?,
                Some(Formatted::Text(text)) => terminal::print(&visible(&text))?,
                // This format can show only answers, so the exit code alone reports the outcome.
                None => {}
            }
        } else {
            let mut lines = answers().flat_map(|answer| bare_lines(&ask, answer));
            lines.try_for_each(|line| terminal::print(&line))?;
        }
        client.try_to_collect(&ask.id).await;
        Ok(self.exit(&ask, given))
    }

    async fn hand_over_files(&self, client: &Client, ask: &AskView) -> anyhow::Result<()> {
        if download::sent_by_people(ask).next().is_none() {
            return Ok(());
        }
        let later = format!("{} files {}", terminal::program(), ask.id);
        let Some(folder) = &self.save_files else {
            let files = download::sent_by_people(ask).map(describe::file);
            files.for_each(|file| say(format!("File: {file}")));
            say(format!("To save, run: {later}"));
            return Ok(());
        };
        let saved = download::save_all(client, ask, folder).await;
        for path in saved.with_context(|| format!("the files are kept; try `{later} FOLDER`"))? {
            say(format!("Saved {}", path.display()));
        }
        Ok(())
    }

    fn exit(&self, ask: &AskView, given: Given) -> Exit {
        match (ask.status, &self.require) {
            (Status::Answered, Some(label))
                if !ask.answers.iter().all(|a| is_exactly(a, label)) =>
            {
                say(format!(
                    "That is not exactly “{}” without a note.",
                    one_line(label)
                ));
                Exit::NotAsRequired
            }
            (Status::Answered, Some(_))
                if given == Given::Elsewhere
                    && let Some(doubt) = ask.doubt() =>
            {
                say(format!("Not as required: {doubt}."));
                Exit::NotAsRequired
            }
            (Status::Answered, _) => Exit::Success,
            (Status::Defaulted, _) => Exit::Defaulted,
            (Status::Undeliverable | Status::Notifying | Status::Notified, _) => {
                Exit::Undeliverable
            }
            _ => Exit::NoAnswer,
        }
    }
}

/// Says how the ask ended and, if no chat got it, why.
pub fn announce(ask: &AskView) {
    say(headline(ask));
    ask.dissent.iter().map(dissent).for_each(say);
    if ask.status == Status::Undeliverable {
        ask.deliveries
            .iter()
            .filter_map(delivery_status)
            .for_each(say);
    }
}

fn bare_lines(ask: &AskView, answer: &AnswerView) -> Vec<String> {
    match (&answer.value, &answer.text) {
        (Some(value), _) => vec![one_line(&show_value(value))],
        // The text of a lone proposal is all of the output, so it needs no escapes.
        (_, Some(text)) if answer.edited.is_some() && ask.questions.len() == 1 => {
            let is_shown = io::stdout().is_terminal();
            vec![if is_shown {
                visible(text)
            } else {
                text.clone()
            }]
        }
        _ => answer.given().map(as_one_line).collect(),
    }
}

fn is_exactly(answer: &AnswerView, label: &str) -> bool {
    answer.selected == [label] && answer.text.is_none() && answer.notes.is_none()
}

/// A line break in typed text is written as `\n`, so that it cannot pass for a second label.
fn as_one_line(text: &str) -> String {
    one_line(&text.replace("\r\n", "\n").replace('\n', "\\n"))
}
