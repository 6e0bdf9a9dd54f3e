//! The bodies of requests, within Discord's limits. Lengths are counted in UTF-16 units.

use std::collections::BTreeSet;

use askbridge_channel::fit::{button_label, shorten, shorten_text, utf16_len};
use askbridge_channel::{Feedback, Outgoing, payload};
use askbridge_core::{Button, Controls, Form, Payload, Text};
use serde_json::{Value, json};
use serenity::builder::{
    CreateActionRow, CreateAllowedMentions, CreateButton, CreateInteractionResponse,
    CreateInteractionResponseMessage, CreateMessage, CreateSelectMenu, CreateSelectMenuKind,
    CreateSelectMenuOption, EditMessage,
};
use serenity::model::application::{
    ButtonStyle, ComponentType, InputTextStyle, InteractionResponseFlags,
};
use serenity::model::channel::{MessageFlags, MessageReference, MessageReferenceKind, Nonce};
use serenity::model::id::ChannelId;

use crate::{PAYLOAD_PREFIX, markup, parse};

const MAX_ROWS: usize = 5;
const BUTTONS_IN_ROW: usize = 5;
const BUTTON_LABEL_LIMIT: usize = 80;
const OPTION_LABEL_LIMIT: usize = 100;
const MAX_MENTIONS: usize = 100;
const NONCE_LIMIT: usize = 25;
const MODAL_TITLE_LIMIT: usize = 45;
const INPUT_LABEL_LIMIT: usize = 45;
const INPUT_DESCRIPTION_LIMIT: usize = 100;
const INPUT_VALUE_LIMIT: usize = 4000;
const MODAL_RESPONSE: u8 = 9;
const LABEL_COMPONENT: u8 = 18;

pub fn post(channel: ChannelId, message: &Outgoing) -> CreateMessage {
    let mut flags = MessageFlags::SUPPRESS_EMBEDS;
    flags.set(MessageFlags::SUPPRESS_NOTIFICATIONS, message.silent);
    let mut body = CreateMessage::new()
        .content(markup::content(&message.text, message.plain))
        .allowed_mentions(mentions(message))
        .flags(flags);
    if let Some(controls) = &message.controls {
        body = body.components(rows(controls));
    }
    if (1..=NONCE_LIMIT).contains(&message.key.len()) {
        body = body
            .nonce(Nonce::String(message.key.clone()))
            .enforce_nonce(true);
    }
    if let Some(quoted) = message.reply_to.as_deref().and_then(parse::id) {
        let reference = MessageReference::new(MessageReferenceKind::Default, channel);
        body = body.reference_message(reference.message_id(quoted).fail_if_not_exists(false));
    }
    body
}

pub fn edit(message: &Outgoing) -> EditMessage {
    EditMessage::new()
        .content(markup::content(&message.text, message.plain))
        .allowed_mentions(mentions(message))
        .flags(MessageFlags::SUPPRESS_EMBEDS)
        .components(message.controls.as_ref().map(rows).unwrap_or_default())
}

pub fn feedback(feedback: &Feedback) -> Value {
    match feedback {
        Feedback::Quiet | Feedback::Toast(_) => json!(CreateInteractionResponse::Acknowledge),
        Feedback::Tell(words) | Feedback::Confirm(words) => {
            let text = shorten_text(&Text::plain(words), markup::fits);
            let flags =
                InteractionResponseFlags::EPHEMERAL | InteractionResponseFlags::SUPPRESS_EMBEDS;
            let message = CreateInteractionResponseMessage::new()
                .content(markup::content(&text, false))
                .allowed_mentions(mentions(&Outgoing::default()))
                .flags(flags);
            json!(CreateInteractionResponse::Message(message))
        }
        Feedback::Open(form) => json!({"type": MODAL_RESPONSE, "data": modal(form)}),
    }
}

/// The mentions that may notify. Any other mention is shown as a name, and notifies nobody.
fn mentions(message: &Outgoing) -> CreateAllowedMentions {
    let spans = || message.text.spans.iter().filter(|_| !message.silent);
    let users: BTreeSet<_> = spans().filter_map(markup::mentioned_user).collect();
    let roles: BTreeSet<_> = spans().filter_map(markup::mentioned_role).collect();
    CreateAllowedMentions::new()
        .users(users.into_iter().take(MAX_MENTIONS))
        .roles(roles.into_iter().take(MAX_MENTIONS))
        .replied_user(false)
}

/// Lays controls out in rows. Options and actions get separate rows if there is room, and otherwise
/// share rows. If they still do not fit, the options become a select menu.
fn rows(controls: &Controls) -> Vec<CreateActionRow> {
    let Controls {
        options, actions, ..
    } = controls;
    let apart = [button_rows(options), button_rows(actions)].concat();
    if apart.len() <= MAX_ROWS {
        return apart;
    }
    let packed = button_rows(&[options.as_slice(), actions].concat());
    if packed.len() <= MAX_ROWS {
        return packed;
    }
    [vec![select(controls)], button_rows(actions)].concat()
}

fn button_rows(buttons: &[Button]) -> Vec<CreateActionRow> {
    let row = |buttons: &[Button]| CreateActionRow::Buttons(buttons.iter().map(button).collect());
    buttons.chunks(BUTTONS_IN_ROW).map(row).collect()
}

fn button(button: &Button) -> CreateButton {
    let style = match (button.ticked, button.primary) {
        (true, _) => ButtonStyle::Success,
        (false, true) => ButtonStyle::Primary,
        (false, false) => ButtonStyle::Secondary,
    };
    CreateButton::new(custom_id(&button.payload))
        .label(button_label(button, BUTTON_LABEL_LIMIT, utf16_len))
        .style(style)
}

fn select(controls: &Controls) -> CreateActionRow {
    let option = |(index, button): (usize, &Button)| {
        let label = button_label(button, OPTION_LABEL_LIMIT, utf16_len);
        // A single choice gets no default, because picking the default would send nothing.
        CreateSelectMenuOption::new(label, index.to_string())
            .default_selection(button.ticked && controls.multi_select)
    };
    let options = controls.options.iter().enumerate().map(option).collect();
    let (fewest, most) = if controls.multi_select {
        (0, u8::try_from(controls.options.len()).unwrap_or(u8::MAX))
    } else {
        (1, 1)
    };
    let menu = CreateSelectMenu::new(
        custom_id(&controls.menu),
        CreateSelectMenuKind::String { options },
    );
    CreateActionRow::SelectMenu(menu.min_values(fewest).max_values(most))
}

/// This is written by hand, because serenity has no builder for the Label component.
fn modal(form: &Form) -> Value {
    let line = |text: &str, limit| match text.replace(['\n', '\t'], " ").trim() {
        "" => "…".to_owned(),
        line => shorten(line, limit, utf16_len),
    };
    let most = form.max_length.clamp(1, INPUT_VALUE_LIMIT);
    let mut input = json!({
        "type": ComponentType::InputText, "style": InputTextStyle::Paragraph,
        "custom_id": "text", "required": true, "max_length": most,
    });
    // An empty box is better than a shortened text that could be submitted unnoticed.
    if let Some(initial) = &form.initial
        && (1..=most).contains(&initial.chars().count())
        && utf16_len(initial) <= INPUT_VALUE_LIMIT
    {
        input["value"] = json!(initial);
    }
    json!({
        "custom_id": custom_id(&form.payload),
        "title": line(&form.title, MODAL_TITLE_LIMIT),
        "components": [{
            "type": LABEL_COMPONENT,
            "label": line(&form.label, INPUT_LABEL_LIMIT),
            "description": line(&form.question, INPUT_DESCRIPTION_LIMIT),
            "component": input,
        }],
    })
}

fn custom_id(payload: &Payload) -> String {
    payload::encode(PAYLOAD_PREFIX, payload)
}
