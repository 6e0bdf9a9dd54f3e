//! What can be pressed on a card, and the boxes that presses open.

use super::shown_label;
use crate::text::visible;
use crate::{Action, Ask, Button, Controls, Field, Form, Payload, limits, say};

pub fn controls(ask: &Ask, index: usize) -> Controls {
    let delivery = &ask.deliveries[index];
    let question = &ask.questions()[delivery.question()];
    let so_far = delivery.unfinished().cloned().unwrap_or_default();
    let noted = so_far.notes.is_some();
    let keyed = question.keys().into_iter().zip(&question.options);
    let options = keyed.enumerate().map(|(option, (key, choice))| {
        let ticked = so_far.selected.contains(&option);
        let action = match (question.multi_select, ticked) {
            (false, _) => Action::Choose { option, noted },
            (true, false) => Action::Set(option),
            (true, true) => Action::Clear(option),
        };
        Button {
            label: format!("{key}. {}", shown_label(&choice.label)),
            payload: payload(ask, index, action),
            ticked,
            primary: choice.recommended,
        }
    });
    let language = ask.policy.language;
    let actions = [
        (
            question.allow_other,
            say!(language, "other"),
            Action::Open(Field::Other),
        ),
        (
            question.takes_notes(),
            say!(language, "add-note"),
            Action::Open(Field::Note),
        ),
        (
            question.multi_select,
            say!(language, "done"),
            Action::Done(so_far.marks()),
        ),
        (
            delivery.question() > 0,
            say!(language, "back"),
            Action::Back,
        ),
        (
            delivery.draft.is_some(),
            say!(language, "start-over"),
            Action::StartOver,
        ),
        (true, say!(language, "dismiss"), Action::Dismiss),
    ];
    let actions = actions.into_iter().filter(|(applies, ..)| *applies);
    Controls {
        options: options.collect(),
        multi_select: question.multi_select,
        menu: payload(ask, index, Action::Menu { noted }),
        actions: actions
            .map(|(_, label, action)| Button {
                label,
                payload: payload(ask, index, action),
                ticked: false,
                primary: matches!(action, Action::Done(_)),
            })
            .collect(),
    }
}

/// The box that `Other…` or `Note…` opens.
pub fn form(ask: &Ask, index: usize, field: Field) -> Form {
    let delivery = &ask.deliveries[index];
    let so_far = delivery.unfinished().cloned().unwrap_or_default();
    let language = ask.policy.language;
    let (label, initial, max_length) = match field {
        Field::Other => (
            say!(language, "your-answer"),
            so_far.text,
            limits::FREE_TEXT,
        ),
        Field::Note => (say!(language, "your-note"), so_far.notes, limits::NOTES),
    };
    Form {
        payload: payload(ask, index, Action::Open(field)),
        title: say!(language, "form-title", label = label, code = ask.code),
        label,
        question: visible(&ask.questions()[delivery.question()].text),
        initial,
        max_length,
    }
}

fn payload(ask: &Ask, delivery: usize, action: Action) -> Payload {
    Payload {
        ask: ask.id.clone(),
        delivery,
        question: ask.deliveries[delivery].question(),
        action,
    }
}
