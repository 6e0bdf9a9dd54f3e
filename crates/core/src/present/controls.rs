//! What can be pressed on a card, and the boxes that presses open.

use super::shown_label;
use crate::text::visible;
use crate::{
    Action, Ask, AskKind, Button, Controls, Field, Form, HeldAct, Menu, Payload, Responder, limits,
    say,
};

/// How many of the usual controls a card shows before `More…`.
const IN_FRONT: usize = 2;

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
    Controls {
        options: options.collect(),
        multi_select: question.multi_select,
        menu: payload(ask, index, Action::Menu { noted }),
        actions: buttons(ask, index, actions(ask, index)),
    }
}

/// The controls of a card while an answer is held.
pub fn held_controls(ask: &Ask, index: usize) -> Controls {
    let language = ask.policy.language;
    let is_vote = ask.policy.quorum > 1
        && ask
            .held
            .as_ref()
            .is_some_and(|held| matches!(held.act, HeldAct::Answer(_)));
    let mut actions = vec![(say!(language, "undo"), Action::Undo)];
    actions.extend(is_vote.then(|| (say!(language, "dismiss"), Action::Dismiss)));
    Controls {
        options: Vec::new(),
        multi_select: false,
        menu: payload(ask, index, Action::Menu { noted: false }),
        actions: buttons(ask, index, actions),
    }
}

/// The controls beside the options, each with its label. Those that finish or leave a draft always
/// show. Of the others, the rarer ones are behind `More…`.
fn actions(ask: &Ask, index: usize) -> Vec<(String, Action)> {
    let (delivery, language) = (&ask.deliveries[index], ask.policy.language);
    if let Menu::People(people) = &delivery.menu {
        let people = people.iter().map(|(at, name)| {
            (
                say!(language, "to-person", name = name),
                Action::Assign(*at),
            )
        });
        return people
            .chain([(say!(language, "less"), Action::Less)])
            .collect();
    }
    let question = &ask.questions()[delivery.question()];
    let marks = delivery.unfinished().cloned().unwrap_or_default().marks();
    let other = match (&question.proposal, ask.request.kind) {
        (Some(_), _) => say!(language, "edit"),
        (None, AskKind::FollowUp) => say!(language, "reply"),
        (None, _) => say!(language, "other"),
    };
    let named = ask
        .policy
        .all_responders()
        .filter(|who| **who != Responder::Anyone);
    let applying = |all: Vec<(bool, String, Action)>| -> Vec<(String, Action)> {
        all.into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, label, action)| (label, action))
            .collect()
    };
    let mut front = applying(vec![
        (
            question.proposal.is_some(),
            say!(language, "accept"),
            Action::Accept,
        ),
        (question.allow_other, other, Action::Open(Field::Other)),
        (
            ask.request.allow_comments,
            say!(language, "ask-back"),
            Action::Open(Field::Comment),
        ),
        (
            question.takes_notes(),
            say!(language, "add-note"),
            Action::Open(Field::Note),
        ),
    ]);
    let shown = IN_FRONT + usize::from(question.proposal.is_some());
    let mut rarer = front.split_off(front.len().min(shown));
    rarer.extend(applying(vec![
        (
            named.count() > 1 && ask.expects_answer(),
            say!(language, "hand-over"),
            Action::HandOver,
        ),
        (true, say!(language, "dismiss"), Action::Dismiss),
    ]));
    front.extend(applying(vec![
        (
            question.multi_select,
            say!(language, "done"),
            Action::Done(marks),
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
    ]));
    match (rarer.len(), &delivery.menu) {
        (1, _) => front.extend(rarer),
        // `Less` takes the place of `More…`, so that a double tap lands on nothing else.
        (_, Menu::Open) => front.extend(
            [(say!(language, "less"), Action::Less)]
                .into_iter()
                .chain(rarer),
        ),
        _ => front.push((say!(language, "more"), Action::More)),
    }
    front
}

fn buttons(ask: &Ask, index: usize, actions: Vec<(String, Action)>) -> Vec<Button> {
    let button = |(label, action)| Button {
        label,
        payload: payload(ask, index, action),
        ticked: false,
        primary: matches!(action, Action::Done(_) | Action::Accept),
    };
    actions.into_iter().map(button).collect()
}

/// The box that a control opens.
pub fn form(ask: &Ask, index: usize, field: Field) -> Form {
    let delivery = &ask.deliveries[index];
    let question = &ask.questions()[delivery.question()];
    let so_far = delivery.unfinished().cloned().unwrap_or_default();
    let (language, code) = (ask.policy.language, &ask.code);
    let (label, initial, max_length) = match field {
        Field::Other => (
            say!(language, "your-answer"),
            so_far.text.or(question.proposal.clone()),
            limits::FREE_TEXT,
        ),
        Field::Note => (say!(language, "your-note"), so_far.notes, limits::NOTES),
        Field::Comment => (say!(language, "your-question"), None, limits::COMMENT),
        Field::Reason => (say!(language, "your-reason"), None, limits::NOTES),
    };
    Form {
        payload: payload(ask, index, Action::Open(field)),
        title: match field {
            Field::Reason => say!(language, "dismiss-title", code = code),
            _ => say!(language, "form-title", label = label, code = code),
        },
        label,
        question: visible(&question.text),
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
