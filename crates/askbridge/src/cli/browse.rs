//! `askbridge show`, `list` and `cancel`.

use askbridge_api::{AnswerView, AskList, AskView, EntryView};
use askbridge_core::present::shown_label;
use askbridge_core::text::{excerpt, one_line, visible};
use askbridge_core::{Language, Question, Status, present};
use clap::Args;

use super::describe::{comment, delivery_status, dissent, file, headline};
use crate::client::Client;
use crate::terminal::{print, print_json, say};

#[derive(Args)]
pub struct OneAsk {
    /// The ask's id or code
    id: String,
    /// Print the ask as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct List {
    /// Only asks with this status
    #[arg(long, value_parser = Status::ALL.map(Status::name))]
    status: Option<String>,
    /// Only asks of this context
    #[arg(long)]
    context: Option<String>,
    /// Only asks of this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only asks through this binding
    #[arg(long)]
    binding: Option<String>,
    /// How many to list
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=500))]
    limit: u32,
    /// Go on from where an earlier list ended
    #[arg(long)]
    cursor: Option<String>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

impl OneAsk {
    pub async fn show(self, client: &Client) -> anyhow::Result<()> {
        let ask = client.get(&self.id).await?;
        if self.json {
            return print_json(&ask);
        }
        let mut lines = vec![
            headline(&ask),
            format!(
                "{}, {}, from {} through {}",
                ask.id,
                ask.status.name(),
                ask.agent,
                ask.binding
            ),
        ];
        lines.extend(
            ask.source
                .iter()
                .map(|source| format!("Source: {}", one_line(source))),
        );
        lines.extend(
            ask.context
                .iter()
                .map(|context| format!("Context: {}", one_line(context))),
        );
        if !ask.assigned.is_empty() {
            lines.push(one_line(&format!("Handed to: {}", ask.assigned.join(", "))));
        }
        lines.extend(ask.details.iter().map(|details| format!("\n{details}")));
        for question in &ask.questions {
            let view = present::question_view(Language::English, &Question::from(question));
            lines.push(format!("\n{}", view.title.unstyled()));
            lines.extend(
                view.options
                    .unstyled()
                    .lines()
                    .map(|line| format!("  {line}")),
            );
            let given = ask.answers.iter().chain(&ask.defaults);
            lines.extend(
                given
                    .filter(|answer| answer.id == question.id)
                    .map(answer_line),
            );
        }
        lines.extend(ask.dissent.iter().map(dissent));
        if !ask.comments.is_empty() {
            lines.push(String::new());
            lines.extend(ask.comments.iter().map(comment));
        }
        lines.push(String::new());
        lines.extend(ask.deliveries.iter().filter_map(delivery_status));
        lines.extend(
            client
                .history(&ask.id)
                .await?
                .entries
                .iter()
                .map(history_line),
        );
        print(&visible(&lines.join("\n")))
    }

    pub async fn cancel(self, client: &Client) -> anyhow::Result<()> {
        let ask = client.cancel(&self.id).await?;
        if self.json {
            print_json(&ask)?;
        }
        anyhow::ensure!(
            ask.status == Status::Cancelled,
            "too late: {}",
            headline(&ask)
        );
        say(headline(&ask));
        Ok(())
    }
}

impl List {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let filter = [
            ("status", self.status),
            ("context", self.context),
            ("agent", self.agent),
            ("binding", self.binding),
            ("limit", Some(self.limit.to_string())),
            ("cursor", self.cursor),
        ];
        let given = filter
            .iter()
            .filter_map(|(name, value)| Some((*name, value.as_deref()?)));
        let list: AskList = client.list(&given.collect::<Vec<_>>()).await?;
        if self.json {
            return print_json(&list);
        }
        list.asks.iter().try_for_each(|ask| print(&row(ask)))?;
        match list.next_cursor {
            Some(cursor) => say(format!("There are more: add --cursor {cursor}")),
            None if list.asks.is_empty() => say("No asks."),
            None => {}
        }
        Ok(())
    }
}

pub fn row(ask: &AskView) -> String {
    let question = ask.questions.first().map(|q| excerpt(&q.question, 60));
    let (id, code, status, agent) = (&ask.id, &ask.code, ask.status.name(), &ask.agent);
    one_line(&format!(
        "{id}  #{code:<4} {status:<13} {agent}  {}",
        question.unwrap_or_default()
    ))
}

fn answer_line(answer: &AnswerView) -> String {
    let text = answer.text.iter().map(|text| format!("“{text}”"));
    let note = answer.notes.iter().map(|note| format!("note: {note}"));
    let parts: Vec<String> = answer
        .selected
        .iter()
        .map(|label| shown_label(label))
        .chain(text)
        .chain(answer.attachments.iter().map(file))
        .chain(note)
        .collect();
    let proposal = match answer.edited {
        Some(true) => " (corrected)",
        Some(false) => " (as proposed)",
        None => "",
    };
    format!("  → {}{proposal}", one_line(&parts.join(", ")))
}

fn history_line(entry: &EntryView) -> String {
    let who = entry
        .name
        .as_ref()
        .or(entry.agent.as_ref())
        .map(|name| format!(" by {name}"));
    let account = entry
        .account
        .as_ref()
        .map(|account| format!(" ({account})"));
    let place = entry.connection.as_ref().map(|name| format!(" on {name}"));
    let reason = entry.reason.as_ref().map(|reason| format!(": {reason}"));
    let option = entry.option.as_ref().map(|label| format!(": {label}"));
    let note = entry.notes.as_ref().map(|note| format!(", note: {note}"));
    let rest: String = [who, account, place, reason, option, note]
        .into_iter()
        .flatten()
        .collect();
    one_line(&format!("{}  {}{rest}", entry.at, entry.event))
}
