//! What the model is told: the instructions, the tools and their schemas.
//!
//! The schemas are written out, because some clients and model APIs refuse references, unions and
//! lists of types. Limits are in the descriptions, because others drop the keywords for them.

use rmcp::model::{Tool as Listing, ToolAnnotations};
use serde_json::{Value, json};

pub const INSTRUCTIONS: &str = "\
These tools reach the people you work for, in their chat apps, even when they are away from this \
conversation. Ask when a decision is theirs to make: the request can be read in ways that lead to \
different work, an action is costly or hard to undo, or you need a fact that only they have. Do not \
ask what you can find out yourself, and never ask for a password, key or token. They may be reading \
on a phone with none of your context, so make each question stand alone, and offer options.

Use ask_user when you cannot go on without the answer. Use ask_owner when you can, and call \
get_answers at your next pause and before you finish. Only the status \"answered\" is a person's \
word. \"pending\" means that they have not answered yet: keep waiting with get_answers, and do not \
guess. No other status is an answer or an approval. A note on an answer may be a condition, and \
text in place of an option chooses none of them.

People may comment before they answer, for instance to ask why. A comment is never an answer or an \
approval: respond with reply, which goes on waiting. To have a text corrected, such as a message or \
a title, give it as the question's proposal. Use notify for news that needs no answer.";

/// A second name for `ask_user`. In a run with no terminal, Gemini CLI hides every tool of that name,
/// because its own question tool has it too.
const ASK_USER_ALIAS: &str = "ask_and_wait";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    AskUser,
    AskOwner,
    Reply,
    GetAnswers,
    CancelAsk,
    Notify,
}

impl Tool {
    pub const ALL: [Self; 6] = [
        Self::AskUser,
        Self::AskOwner,
        Self::Reply,
        Self::GetAnswers,
        Self::CancelAsk,
        Self::Notify,
    ];

    pub fn named(name: &str) -> Option<Self> {
        let tool = Self::ALL.into_iter().find(|tool| tool.name() == name);
        tool.or((name == ASK_USER_ALIAS).then_some(Self::AskUser))
    }

    /// The tools as this client is to list them.
    pub fn listings(client: Option<&str>) -> Vec<Listing> {
        let mut listings = Vec::from(Self::ALL.map(Self::listing));
        if client == Some("gemini-cli-mcp-client") {
            let mut alias = Self::AskUser.listing();
            let usual = alias.description.unwrap_or_default();
            let description = format!(
                "{usual} It is ask_user under another name, for when that is not among your tools."
            );
            alias.description = Some(description.into());
            alias.name = ASK_USER_ALIAS.into();
            listings.push(alias);
        }
        listings
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AskUser => "ask_user",
            Self::AskOwner => "ask_owner",
            Self::Reply => "reply",
            Self::GetAnswers => "get_answers",
            Self::CancelAsk => "cancel_ask",
            Self::Notify => "notify",
        }
    }

    /// The arguments of a valid call, to show beside a mistake.
    pub fn example(self) -> &'static str {
        match self {
            Self::AskUser => {
                r#"{"questions": [{"question": "Where should v1.4 go first?", "options": [{"label": "Staging", "recommended": true}, {"label": "Production"}]}]}"#
            }
            Self::AskOwner => {
                r#"{"question": "Should the old API stay for another release?", "options": ["Keep it", "Remove it"]}"#
            }
            Self::Reply => {
                r#"{"id": "the id that the ask returned", "text": "Staging has the new schema.", "comments_seen": 1}"#
            }
            Self::GetAnswers => r#"{"id": "the id that the ask returned", "wait_seconds": 45}"#,
            Self::CancelAsk => r#"{"id": "the id that the ask returned"}"#,
            Self::Notify => r#"{"text": "v1.4 is live on staging."}"#,
        }
    }

    pub fn listing(self) -> Listing {
        let (title, description, schema) = match self {
            Self::AskUser => (
                "Ask and wait",
                "Ask the people you work for one to five questions in their chat app, and wait for \
                 the answer. Use it when you cannot go on without their decision. If the status is \
                 \"pending\", they have not answered yet: do what the message says.",
                ask_user(),
            ),
            Self::AskOwner => (
                "Ask without waiting",
                "Ask the people you work for a question that can wait, and carry on. It returns at \
                 once and has no deadline. Fetch the answer later with get_answers. At most 5 may \
                 be open at a time.",
                ask_owner(),
            ),
            Self::Reply => (
                "Reply and wait",
                "Write under an ask's card: respond to a person's comment, add a fact, or say what \
                 came of their answer. It does not change the question. If ask_user made the ask \
                 and it is open, this then waits as ask_user does.",
                reply(),
            ),
            Self::GetAnswers => (
                "Get answers",
                "Read what people answered, as the bridge recorded it. With an id, that ask. \
                 Without one, this conversation's new and recent outcomes, and its open asks.",
                get_answers(),
            ),
            Self::CancelAsk => (
                "Withdraw an ask",
                "Withdraw an ask whose answer you no longer need, so that nobody spends time on it.",
                object(json!({"id": id()}), &["id"]),
            ),
            Self::Notify => (
                "Notify",
                "Tell the people you work for something that needs no answer, such as that long \
                 work has finished or failed. It returns at once, and nobody can respond to it. Do \
                 not use it for routine progress, since it disturbs them.",
                notify(),
            ),
        };
        let annotations = ToolAnnotations::new()
            .read_only(self == Self::GetAnswers)
            .destructive(false)
            .idempotent(matches!(self, Self::GetAnswers | Self::CancelAsk))
            .open_world(false);
        let schema = schema.as_object().cloned().unwrap_or_default();
        Listing::new(self.name(), description, schema)
            .with_title(title)
            .with_annotations(annotations)
    }
}

fn ask_user() -> Value {
    let option = json!({
        "label": field("string", "The choice in a few words, up to 200 characters. It is returned exactly."),
        "description": field("string", "What choosing it means, up to 500 characters."),
        "preview": field("string", "Markdown that shows this choice, such as a snippet or a diff."),
        "recommended": field("boolean", "True for the option that you would take."),
        "allow_note": field("boolean", "False if you could not act on a note given with this option."),
    });
    let question = json!({
        "question": question(),
        "id": field("string", "Names this question in the answers. Default: q1, q2 and so on."),
        "header": field("string", "A topic of a word or two."),
        "options": list(
            object(option, &["label"]),
            "Up to 25 distinct choices. Leave it out for a free-text answer. Do not add \"Other\".",
        ),
        "multi_select": field("boolean", "True if several options may be chosen."),
        "allow_other": field("boolean", "False to refuse answers in the person's own words."),
        "proposal": field(
            "string",
            "In place of options: your text for them to accept or correct, up to 3,000 characters. \
             The answer's `text` is the final text.",
        ),
        "type": {
            "type": "string",
            "enum": ["text", "number", "integer", "date"],
            "description": "In place of options: what they must type. It is checked, and returned as the answer's `value`. Default: \"text\".",
        },
        "min": bound("lowest"),
        "max": bound("highest"),
    });
    let properties = json!({
        "questions": list(object(question, &["question"]), "One to five questions, answered together."),
        "details": details(),
        "binding": binding(),
        "attachments": attachments(),
        "to": list(
            json!({"type": "string"}),
            "The only people who may answer. Leave it out unless you were given their ids.",
        ),
        "quorum": field(
            "integer",
            "How many people must choose the same option. Leave it out unless you were told to.",
        ),
        "timeout_seconds": field(
            "integer",
            "How long people have to answer; 0 for no deadline. Leave it out for the team's usual time.",
        ),
        "kind": {
            "type": "string",
            "enum": ["question", "permission"],
            "description": "\"permission\" if the answer decides whether an action may run. Default: \"question\".",
        },
        "on_timeout": {
            "type": "string",
            "enum": ["no_answer", "recommended"],
            "description": "With \"recommended\", the deadline takes the recommended option, else the first. Default: \"no_answer\".",
        },
    });
    object(properties, &["questions"])
}

fn ask_owner() -> Value {
    let options = list(
        json!({"type": "string"}),
        "Up to 25 distinct choices of up to 200 characters. Leave it out for a free-text answer.",
    );
    let properties = json!({
        "question": question(),
        "options": options,
        "details": details(),
        "binding": binding(),
    });
    object(properties, &["question"])
}

fn reply() -> Value {
    let properties = json!({
        "id": id(),
        "text": field("string", "What to tell them, up to 3,000 characters. Keep it short."),
        "comments_seen": comments_seen(),
        "attachments": attachments(),
    });
    object(properties, &["id", "text"])
}

fn notify() -> Value {
    let properties = json!({
        "text": field("string", "The news, so that it makes sense alone, up to 3,000 characters."),
        "details": field("string", "More about it in Markdown, up to 20,000 characters."),
        "binding": binding(),
        "attachments": attachments(),
        "silent": field("boolean", "True to make no sound on their phones."),
    });
    object(properties, &["text"])
}

fn get_answers() -> Value {
    let wait = "How long to wait if there is no answer yet. Default: 0. \
        It is shortened to what this client allows.";
    let properties = json!({
        "id": id(),
        "wait_seconds": field("integer", wait),
        "comments_seen": comments_seen(),
    });
    json!({"type": "object", "properties": properties})
}

fn question() -> Value {
    let description = "A whole question that makes sense alone, up to 2,000 characters.";
    field("string", description)
}

fn details() -> Value {
    let description = "Background in Markdown, shown above the question, up to 20,000 characters.";
    field("string", description)
}

fn binding() -> Value {
    let description = "Which group of people to reach. Leave it out unless you were given a name.";
    field("string", description)
}

/// A bound is a string, since it may be a date and a schema here can give only one type.
fn bound(end: &str) -> Value {
    let description = format!("With `type`, the {end} value allowed, such as 10 or 2030-01-31.");
    field("string", &description)
}

fn attachments() -> Value {
    let file = json!({
        "name": field("string", "A file name with no folder, such as change.diff."),
        "text": field("string", "The file's content."),
    });
    let description = "Up to 5 text files for them to read, such as a diff or a log.";
    list(object(file, &["name", "text"]), description)
}

fn comments_seen() -> Value {
    let description = "Always pass the `comments_seen` of the last result for this ask.";
    field("integer", description)
}

fn id() -> Value {
    field("string", "The id that ask_user or ask_owner returned.")
}

fn field(kind: &str, description: &str) -> Value {
    json!({"type": kind, "description": description})
}

fn list(items: Value, description: &str) -> Value {
    json!({"type": "array", "items": items, "description": description})
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}
