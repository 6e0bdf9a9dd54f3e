//! `askbridge answer`.

use anyhow::bail;
use askbridge_api::{AskView, QuestionView};
use askbridge_core::reply::{self, Reading, Rules, Unclear, Word};
use askbridge_core::{AskKind, Language, Question, Status, words};
use clap::Args;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::browse;
use super::describe::headline;
use super::panel::{self, LeftPanel};
use super::wait::{self, WaitEvent};
use crate::client::{Client, Failure};
use crate::exit::Exit;
use crate::terminal::{self, Interrupts, say};

#[derive(Args)]
pub struct Answer {
    /// The ask's id or code [default: each open ask in turn]
    id: Option<String>,
    /// A key, a label or your own words, as in chat: one for each question. `accept` takes a
    /// proposal, and `answer: TEXT` corrects it. `dismiss`, or `dismiss: REASON`, declines
    #[arg(allow_negative_numbers = true)]
    reply: Vec<String>,
    /// Print the ask as JSON
    #[arg(long)]
    json: bool,
}

/// What a person decided about a whole ask.
pub enum AskReply {
    Answers(Vec<askbridge_core::Answer>),
    /// With the reason, if one was given.
    Dismiss(Option<String>),
}

/// How an ask's turn in the panel ended.
pub enum PanelEnd {
    Here(AskView),
    Elsewhere(AskView),
    LeftPanel(LeftPanel),
}

/// What one typed reply means.
pub enum TypedReply {
    Answer(askbridge_core::Answer),
    Comment(String),
    Dismiss(Option<String>),
    Back,
    StartOver,
}

impl Answer {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let asks = match &self.id {
            Some(id) => vec![client.get(id).await?],
            None => {
                client
                    .list(&[("status", "pending"), ("order", "oldest")])
                    .await?
                    .asks
            }
        };
        match &asks[..] {
            [] => say("Nothing is waiting for an answer."),
            [ask] if ask.status != Status::Pending => bail!("too late: {}", headline(ask)),
            [ask] if !self.reply.is_empty() => {
                let ask_reply = read_all(ask, &self.reply)?;
                match submit(client, ask, &ask_reply).await {
                    Ok(settled) => self.report(&settled)?,
                    Err(failure) => bail!("too late: {}", headline(&failure.or_settled()?)),
                }
            }
            _ if !terminal::is_interactive() => {
                asks.iter().map(browse::row).for_each(say);
                let (program, id) = (terminal::program(), &asks[0].id);
                say(format!(
                    "error: there is no terminal, so give the reply: {program} answer {id} REPLY"
                ));
                return Ok(Exit::Usage);
            }
            _ => return self.in_turn(client, &asks).await,
        }
        Ok(Exit::Success)
    }

    async fn in_turn(&self, client: &Client, asks: &[AskView]) -> anyhow::Result<Exit> {
        // Signals are caught, so that the panel can restore the terminal.
        let mut interrupts = Interrupts::new()?;
        for listed in asks {
            let turn = async {
                let ask = client.get(&listed.id).await?;
                match ask.status {
                    Status::Pending => in_panel(client, &ask).await.map(Some),
                    _ => Ok(None),
                }
            };
            let ended = tokio::select! {
                ended = turn => ended?,
                () = interrupts.next() => Some(PanelEnd::LeftPanel(LeftPanel::Interrupted)),
            };
            match ended {
                Some(PanelEnd::Here(settled)) => self.report(&settled)?,
                // The command ends here, so that keystrokes meant for this ask cannot answer the
                // next one.
                Some(PanelEnd::Elsewhere(settled)) => bail!("too late: {}", headline(&settled)),
                Some(PanelEnd::LeftPanel(LeftPanel::Interrupted)) => return Ok(Exit::NoAnswer),
                Some(PanelEnd::LeftPanel(LeftPanel::ForLater)) | None => {}
            }
        }
        Ok(Exit::Success)
    }

    fn report(&self, settled: &AskView) -> anyhow::Result<()> {
        say(headline(settled));
        if self.json {
            terminal::print_json(settled)
        } else {
            Ok(())
        }
    }
}

/// Shows the panel until the ask settles, here or anywhere else, or until the person leaves it.
pub async fn in_panel(client: &Client, ask: &AskView) -> anyhow::Result<PanelEnd> {
    let (tell, comments) = watch::channel(ask.comments.clone());
    let report = |event: WaitEvent<'_>| {
        if let WaitEvent::Ask(latest) = event {
            tell.send_replace(latest.comments.clone());
        }
    };
    let ask_reply = tokio::select! {
        ask_reply = panel::show(client, ask, comments) => ask_reply?,
        settled = wait::until_settled(client, ask.clone(), report) => {
            return Ok(PanelEnd::Elsewhere(settled?));
        }
    };
    let ask_reply = match ask_reply {
        Ok(ask_reply) => ask_reply,
        Err(left) => return Ok(PanelEnd::LeftPanel(left)),
    };
    Ok(match submit(client, ask, &ask_reply).await {
        Ok(settled) => PanelEnd::Here(settled),
        Err(failure) => {
            let settled = failure.or_settled()?;
            say("That was not recorded.");
            PanelEnd::Elsewhere(settled)
        }
    })
}

async fn submit(client: &Client, ask: &AskView, ask_reply: &AskReply) -> Result<AskView, Failure> {
    let answers = match ask_reply {
        AskReply::Answers(answers) => answers,
        AskReply::Dismiss(reason) => return client.dismiss(&ask.id, reason.as_deref()).await,
    };
    let item = |(view, answer): (&QuestionView, &askbridge_core::Answer)| {
        let question = Question::from(view);
        json!({
            "id": question.id,
            "selected": question.labels(answer),
            "text": answer.text,
            "notes": answer.notes,
        })
    };
    let answers: Vec<Value> = ask.questions.iter().zip(answers).map(item).collect();
    client.answer(&ask.id, &answers).await
}

fn read_all(ask: &AskView, replies: &[String]) -> anyhow::Result<AskReply> {
    // The words of one reply need no quotes.
    let joined = [replies.join(" ")];
    let replies = if ask.questions.len() == 1 {
        &joined
    } else {
        replies
    };
    let mut answers = Vec::new();
    for (question, reply) in ask.questions.iter().zip(replies) {
        let (id, question) = (&question.id, Question::from(question));
        match read(&question, reply, rules(ask, false)) {
            Ok(TypedReply::Answer(answer)) => answers.push(answer),
            Ok(TypedReply::Dismiss(reason)) => return Ok(AskReply::Dismiss(reason)),
            Ok(TypedReply::Back | TypedReply::StartOver) => {
                bail!("there is no earlier step to go back to")
            }
            Ok(TypedReply::Comment(_)) => {
                let why = match question.proposal {
                    Some(_) => "Give `accept`, or `answer:` and the corrected text.",
                    None => "It looks like a question. To answer with it, start with `answer:`.",
                };
                let (program, code) = (terminal::program(), &ask.code);
                bail!(
                    "the reply to {id} was not taken. {why} To send it as a comment, run: \
                     {program} comment {code} TEXT"
                )
            }
            Err(hint) => bail!("the reply to {id} was not taken. {hint}"),
        }
    }
    if replies.len() != ask.questions.len() {
        bail!(
            "this ask has {} questions; give one quoted reply for each",
            ask.questions.len()
        );
    }
    Ok(AskReply::Answers(answers))
}

pub fn rules(ask: &AskView, has_steps: bool) -> Rules {
    Rules {
        has_steps,
        permission: (ask.kind == AskKind::Permission).then_some(Language::English),
        ..Rules::default()
    }
}

/// Reads a reply by the rules of chat, or gives the hint that chat would.
pub fn read(question: &Question, reply: &str, rules: Rules) -> Result<TypedReply, String> {
    let mut answer = askbridge_core::Answer::default();
    match reply::read(question, reply, rules) {
        Reading::Word(word) => return read_word(word),
        Reading::Unclear(Unclear::Comment) => {
            return Ok(TypedReply::Comment(reply::comment_text(reply).to_owned()));
        }
        Reading::Unclear(unclear) => {
            return Err(words::unclear(Language::English, question, unclear));
        }
        Reading::Text { text, .. } => answer.text = Some(text),
        Reading::Choice {
            selected, notes, ..
        } => (answer.selected, answer.notes) = (selected, notes),
    }
    checked(question, answer)
}

fn read_word(word: Word) -> Result<TypedReply, String> {
    match word {
        Word::Dismiss(reason) => Ok(TypedReply::Dismiss(reason)),
        Word::Back => Ok(TypedReply::Back),
        Word::StartOver => Ok(TypedReply::StartOver),
        Word::Undo => Err("Undo an answer where you gave it: in chat or in the inbox.".to_owned()),
        Word::HandOver(_) => Err("To hand it over, use the command `assign`.".to_owned()),
    }
}

/// Takes an answer that its question allows, or gives the hint that chat would.
pub fn checked(question: &Question, answer: askbridge_core::Answer) -> Result<TypedReply, String> {
    let answer = question.complete(answer, Language::English);
    answer
        .map(TypedReply::Answer)
        .map_err(|flaw| words::flaw(Language::English, question, flaw))
}
