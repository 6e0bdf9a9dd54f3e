//! Payloads as the ASCII strings that buttons carry: `PREFIX ASK:DELIVERY:QUESTION:ACTION`.
//!
//! Buttons that are already posted count as stored data, so a change needs a new prefix.

use askbridge_core::{Action, AskId, Field, Marks, Payload};

/// The longest payload, in bytes. It is Telegram's limit, the smallest of any platform.
pub const MAX_BYTES: usize = 64;

pub fn encode(prefix: &str, payload: &Payload) -> String {
    let noted = |noted: bool| if noted { "n" } else { "" };
    let action = match payload.action {
        Action::Choose { option, noted: n } => format!("o{option}{}", noted(n)),
        Action::Set(option) => format!("s{option}"),
        Action::Clear(option) => format!("c{option}"),
        Action::Menu { noted: n } => format!("m{}", noted(n)),
        Action::Done(Marks { ticks, text, note }) => {
            format!("d{ticks:x}{}{}", if text { "t" } else { "" }, noted(note))
        }
        Action::Open(Field::Other) => "t".to_owned(),
        Action::Open(Field::Note) => "w".to_owned(),
        Action::Back => "b".to_owned(),
        Action::StartOver => "r".to_owned(),
        Action::Dismiss => "x".to_owned(),
        Action::Open(Field::Comment) => "q".to_owned(),
        Action::Open(Field::Reason) => "y".to_owned(),
        Action::Show => "v".to_owned(),
        Action::NextPage => "g".to_owned(),
        Action::Accept => "a".to_owned(),
        Action::Undo => "u".to_owned(),
        Action::More => "e".to_owned(),
        Action::Less => "l".to_owned(),
        Action::HandOver => "h".to_owned(),
        Action::Assign(responder) => format!("p{responder}"),
    };
    let (ask, delivery, question) = (payload.ask.body(), payload.delivery, payload.question);
    format!("{prefix}{ask}:{delivery}:{question}:{action}")
}

/// Reads a payload. Returns `None` for anything that [`encode`] would not have written.
pub fn decode(prefix: &str, text: &str) -> Option<Payload> {
    let mut parts = text.strip_prefix(prefix)?.splitn(4, ':');
    let payload = Payload {
        ask: AskId::from_body(parts.next()?)?,
        delivery: parts.next()?.parse().ok()?,
        question: parts.next()?.parse().ok()?,
        action: decode_action(parts.next()?)?,
    };
    (encode(prefix, &payload) == text).then_some(payload)
}

fn decode_action(text: &str) -> Option<Action> {
    let (kind, rest) = text.split_at_checked(1)?;
    let (rest, noted) = take_flag(rest, 'n');
    Some(match kind {
        "o" => Action::Choose {
            option: rest.parse().ok()?,
            noted,
        },
        "s" => Action::Set(rest.parse().ok()?),
        "c" => Action::Clear(rest.parse().ok()?),
        "m" => Action::Menu { noted },
        "d" => {
            let (ticks, text) = take_flag(rest, 't');
            Action::Done(Marks {
                ticks: u32::from_str_radix(ticks, 16).ok()?,
                text,
                note: noted,
            })
        }
        "t" => Action::Open(Field::Other),
        "w" => Action::Open(Field::Note),
        "b" => Action::Back,
        "r" => Action::StartOver,
        "x" => Action::Dismiss,
        "q" => Action::Open(Field::Comment),
        "y" => Action::Open(Field::Reason),
        "v" => Action::Show,
        "g" => Action::NextPage,
        "a" => Action::Accept,
        "u" => Action::Undo,
        "e" => Action::More,
        "l" => Action::Less,
        "h" => Action::HandOver,
        "p" => Action::Assign(rest.parse().ok()?),
        _ => return None,
    })
}

fn take_flag(text: &str, flag: char) -> (&str, bool) {
    text.strip_suffix(flag)
        .map_or((text, false), |rest| (rest, true))
}
