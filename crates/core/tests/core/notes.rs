//! Notes: options that take none, reasons for dismissing, and the notes of those who were outvoted.

use askbridge_core::present::summary;
use askbridge_core::*;

use crate::scene::*;

fn note(text: &str) -> Act {
    Act::Submit {
        question: 0,
        field: Field::Note,
        text: text.into(),
    }
}

fn choose(option: usize) -> Act {
    press(
        0,
        Action::Choose {
            option,
            noted: true,
        },
    )
}

fn permission() -> Scene {
    let mut asked = question(&["Allow", "Deny"], false);
    asked.options[0].refuses_note = true;
    Scene::new(vec![asked])
}

#[test]
fn an_option_that_takes_no_note_is_refused_with_one_and_nothing_changes() {
    let mut scene = permission();
    let refused = Verdict::Refused(Refusal::Invalid {
        question: 0,
        flaw: Flaw::NoNote(0),
    });
    assert_eq!(scene.act("ana", typed("1 note: thanks", 1000)), refused);
    scene.act("ana", note("add a test too"));
    assert_eq!(scene.act("ana", choose(0)), refused);
    assert_eq!(
        words::verdict(&scene.ask, Some(0), &in_chat("ana"), &refused).unwrap(),
        format!(
            "Not taken for {}. “Allow” takes no note, because the agent would not get it. \
             Choose another option, or Start over to drop the note.",
            scene.ask.code
        )
    );
    scene.act("ana", choose(1));
    assert_eq!(
        scene.ask.answers()[0].notes.as_deref(),
        Some("add a test too")
    );
}

#[test]
fn a_saved_note_is_a_dismissals_reason() {
    for (dismissal, reason) in [
        (press(0, Action::Dismiss), "frozen"),
        (typed("dismiss: ask Bo", 1000), "frozen\nask Bo"),
    ] {
        let mut scene = permission();
        scene.act("ana", note("frozen"));
        scene.act("ana", dismissal);
        assert_eq!(
            scene.ask.outcome.as_ref().unwrap().reason.as_deref(),
            Some(reason)
        );
        assert!(summary(&scene.ask, None).items[0].1[0].starts_with("Reason: frozen"));
    }
    let mut scene = permission();
    scene.act("ana", note("frozen"));
    scene.act("bo", press(0, Action::Dismiss));
    assert_eq!(scene.ask.outcome.unwrap().reason, None);
}
