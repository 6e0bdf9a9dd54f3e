//! `askbridge verify`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use askbridge_api::AnswerView;
use askbridge_api::receipt::{self, Claims, Jwks};
use askbridge_core::text::one_line;
use askbridge_core::{Timestamp, secrets};
use clap::Args;
use serde_json::Value;

use crate::exit::Exit;
use crate::terminal::{self, say};
use crate::{config, files};

/// How far the bridge's clock may be ahead of this machine's.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(after_help = "Exit codes: 0 verified, 1 no valid receipt, 2 usage, 5 not as required.")]
pub struct Verify {
    /// The receipt, or a file that holds it or the ask's JSON, or - for standard input
    receipt: String,
    /// The bridge's public keys, as /.well-known/jwks.json gives them
    #[arg(long, value_name = "FILE")]
    jwks: PathBuf,
    /// Exactly this option was chosen; repeat it for a multi-select
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    require: Vec<String>,
    /// Accept whichever option was chosen, even one that says no
    #[arg(long, conflicts_with = "require")]
    any_answer: bool,
    /// This question was asked, word for word. --require then concerns it alone
    #[arg(long, value_name = "TEXT")]
    question: Option<String>,
    /// This agent asked
    #[arg(long)]
    agent: Option<String>,
    /// It was asked through this binding
    #[arg(long)]
    binding: Option<String>,
    /// It was asked in this context, such as a commit
    #[arg(long)]
    context: Option<String>,
    /// This person agreed; repeat it for each
    #[arg(long, value_name = "ID")]
    person: Vec<String>,
    /// At least this many people agreed
    #[arg(long, value_name = "N")]
    quorum: Option<usize>,
    /// A file with this content was attached to the ask or to an answer; repeat it for each
    #[arg(long, value_name = "FILE")]
    attachment: Vec<PathBuf>,
    /// It was answered at most this long ago, such as 1h
    #[arg(long, value_name = "DURATION", value_parser = age)]
    max_age: Option<Duration>,
    /// Accept a note, which may be a condition
    #[arg(long, alias = "allow-note")]
    allow_notes: bool,
    /// Accept typed text
    #[arg(long)]
    allow_text: bool,
    /// Print the claims as JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<Exit> {
        if self.require.is_empty() && !self.any_answer {
            say(
                "error: a refusal has a valid receipt too, so give --require LABEL, \
                 or --any-answer if any answer will do",
            );
            return Ok(Exit::Usage);
        }
        let name = self.jwks.display();
        let jwks = files::read_named(&self.jwks)?;
        let jwks: Jwks = serde_json::from_str(&jwks)
            .with_context(|| format!("{name} holds no keys; save /.well-known/jwks.json there"))?;
        let claims = receipt::verify(&self.token()?, &jwks).context("the receipt is not valid")?;
        let mut unmet = self.unmet(&claims);
        for path in &self.attachment {
            let content =
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            unmet.extend(unmet_by_file(&claims, path, &content));
        }
        if !unmet.is_empty() {
            unmet
                .iter()
                .for_each(|why| say(one_line(&format!("Not as required: {why}."))));
            return Ok(Exit::NotAsRequired);
        }
        let names: Vec<&str> = claims.answered_by.iter().map(|p| p.name.as_str()).collect();
        let at = Timestamp::from_seconds(claims.iat).readable();
        say(one_line(&format!(
            "Verified: {} answered {} at {at}.",
            names.join(", "),
            claims.sub
        )));
        if self.json {
            terminal::print_json(&claims)?;
        }
        Ok(Exit::Success)
    }

    fn token(&self) -> anyhow::Result<String> {
        let given = self.receipt.trim();
        // Every receipt starts with `eyJ`, and is too long to be a file's name.
        let text = if given.starts_with("eyJ") {
            given.to_owned()
        } else {
            files::read_text(Path::new(given)).context("cannot read the receipt")?
        };
        match serde_json::from_str::<Value>(&text) {
            Ok(Value::Object(ask)) => ask
                .get("receipt")
                .and_then(Value::as_str)
                .map(String::from)
                .context(
                    "that ask has no receipt: only one that people answered has, unless the answer \
                 was `local`, or came through a relay that lacks `trusted = true`",
                ),
            Ok(Value::String(quoted)) => Ok(quoted),
            _ => Ok(text.split_whitespace().collect()),
        }
    }

    fn unmet(&self, claims: &Claims) -> Vec<String> {
        let mut unmet = Vec::new();
        for (what, wanted, found) in [
            ("agent", &self.agent, Some(&claims.agent)),
            ("binding", &self.binding, Some(&claims.binding)),
            ("context", &self.context, claims.context.as_ref()),
        ] {
            if wanted.is_some() && wanted.as_ref() != found {
                unmet.push(format!(
                    "its {what} is {}",
                    found.map_or("none", String::as_str)
                ));
            }
        }
        let people = &claims.answered_by;
        let is_absent = |id: &&String| people.iter().all(|p| p.person.as_ref() != Some(*id));
        unmet.extend(
            self.person
                .iter()
                .filter(is_absent)
                .map(|id| format!("{id} did not agree")),
        );
        if self.quorum.is_some_and(|least| people.len() < least) {
            unmet.push(format!("only {} agreed", people.len()));
        }
        let (now, at) = (
            Timestamp::from(SystemTime::now()),
            Timestamp::from_seconds(claims.iat),
        );
        if self
            .max_age
            .is_some_and(|most| now.since(at) > most || at.since(now) > CLOCK_SKEW)
        {
            unmet.push(format!("it was answered at {}", at.readable()));
        }
        unmet.extend(self.unmet_by_answers(&claims.answers));
        unmet
    }

    fn unmet_by_answers(&self, answers: &[AnswerView]) -> Vec<String> {
        let is_meant = |a: &&AnswerView| self.question.iter().all(|text| *text == a.question);
        let meant: Vec<&AnswerView> = answers.iter().filter(is_meant).collect();
        let mut unmet = Vec::from_iter(
            meant
                .is_empty()
                .then(|| "that question was not asked".to_owned()),
        );
        let required = BTreeSet::from_iter(&self.require);
        for answer in meant {
            if !required.is_empty() && BTreeSet::from_iter(&answer.selected) != required {
                unmet.push(format!("the selection is {:?}", answer.selected));
            }
        }
        // Notes and text count on every question, because a condition may be written under a
        // different one.
        if !self.allow_notes && answers.iter().any(|answer| answer.notes.is_some()) {
            unmet.push(
                "it has a note, which may be a condition; --allow-notes accepts it".to_owned(),
            );
        }
        if !self.allow_text && answers.iter().any(|answer| answer.text.is_some()) {
            unmet.push("it has typed text; --allow-text accepts it".to_owned());
        }
        unmet
    }
}

fn unmet_by_file(claims: &Claims, path: &Path, content: &[u8]) -> Option<String> {
    let (hash, path) = (receipt::sha256(content), path.display());
    let asked = claims.attachments.iter().map(|file| &file.sha256);
    let answered = claims.answers.iter().flat_map(|a| &a.attachments);
    let mut attached = asked.chain(answered.map(|file| &file.sha256));
    if attached.any(|attached| *attached == hash) {
        return None;
    }
    // The mask could hide other text just as well, so such a match proves too little to pass.
    let was_masked = claims.attachments.iter().any(|attached| {
        secrets::mask_file(&attached.name, content)
            .is_some_and(|masked| receipt::sha256(masked) == attached.sha256)
    });
    Some(if was_masked {
        format!(
            "{path} matches an attachment only with its secrets masked, so nobody saw or approved \
             those parts; take the secrets out of the file, and ask again"
        )
    } else {
        format!("nothing with the content of {path} was attached")
    })
}

fn age(text: &str) -> Result<Duration, &'static str> {
    config::parse_duration(text).ok_or("give a duration, such as 1h")
}
