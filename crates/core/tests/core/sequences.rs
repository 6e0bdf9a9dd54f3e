//! The invariants that hold after any sequence of commands.

use askbridge_core::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::scene::*;
use crate::seeded;

/// Picks from lists with one step's random number.
struct Picker(u64);

impl Picker {
    fn below(&mut self, sides: usize) -> usize {
        let side = self.0 % sides as u64;
        self.0 /= sides as u64;
        side as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

fn command(scene: &Scene, picker: &mut Picker) -> (&'static str, Command) {
    let (name, delivery) = (
        picker.pick(&["ana", "ana", "ana", "bo", "cy"]),
        picker.below(2),
    );
    let card = &scene.ask.deliveries[delivery];
    let question = picker.pick(&[card.question(), card.question(), card.question(), 0, 1, 9]);
    let (option, noted) = (picker.pick(&[0, 1, 2, 3, 99]), picker.below(4) == 0);
    let field = picker.pick(&[Field::Other, Field::Note]);
    let text = picker.pick(&[
        "1",
        "2 note: x",
        "1,3",
        "words",
        " ",
        "back",
        "start over",
        "9",
    ]);
    let marks = card.unfinished().map(Answer::marks).unwrap_or_default();
    let actions = [
        Action::Choose { option, noted },
        Action::Set(option),
        Action::Clear(option),
        Action::Menu { noted },
        Action::Done(marks),
        Action::Open(field),
        Action::Back,
        Action::StartOver,
    ];
    let error = "refused".to_owned();
    let act = |act: Act| on_card(name, delivery, act);
    let command = match picker.below(100) {
        0 => Command::Cancel,
        1 => Command::Supersede {
            by: AskId::from_bits(2),
        },
        2 => act(press(question, Action::Dismiss)),
        3..6 => Command::Collect,
        6..8 => TIMER,
        8..10 if scene.ask.overdue.is_some() => scene.read(delivery, true),
        8..10 => TIMER,
        10..15 => {
            let answers = vec![chosen(&[option]); picker.below(4)];
            Command::Answer {
                actor: by_token(name),
                via: Via::Api,
                answers,
            }
        }
        15..18 => Command::Report {
            delivery,
            report: Report::Refused { error },
        },
        18..22 => Command::Report {
            delivery,
            report: Report::Failed { error },
        },
        22..35 => scene.posted(delivery),
        35..45 => act(Act::Submit {
            question,
            field,
            text: text.into(),
        }),
        45..65 => act(typed(text, scene.now - picker.pick(&[0, 0, 1, 60_000]))),
        _ => {
            let picked = picker.pick(&[vec![], vec![option], vec![option, 0]]);
            act(Act::Press {
                question,
                action: picker.pick(&actions),
                picked,
                forms: noted,
            })
        }
    };
    (name, command)
}

fn check_step(scene: &mut Scene, name: &str, command: &Command) {
    let before = scene.ask.clone();
    let decision = scene.run(command);
    let ask = &scene.ask;
    let settles = before.is_open() && !ask.is_open();
    let resolved = decision
        .events
        .iter()
        .filter(|e| **e == EventKind::Resolved);
    assert_eq!(resolved.count(), usize::from(settles));
    if !before.is_open() {
        assert_eq!(
            (&ask.outcome, &ask.responses),
            (&before.outcome, &before.responses)
        );
    }
    if settles {
        assert!((0..2).all(|card| decision.work.contains(&Work::Sync(card))));
    }
    if name == "cy" && matches!(command, Command::OnCard(_) | Command::Answer { .. }) {
        assert_eq!(decision.verdict, Verdict::Refused(Refusal::NotPermitted));
        assert_eq!((*ask == before, decision.history.len()), (true, 1));
    }
    if matches!(decision.verdict, Verdict::Refused(_)) {
        assert_eq!(ask.responses, before.responses);
        assert!(
            ask.deliveries
                .iter()
                .zip(&before.deliveries)
                .all(|(a, b)| a.draft == b.draft)
        );
    }
    assert_eq!(
        ask.responses.len(),
        usize::from(ask.status() == Status::Answered)
    );
    for response in &ask.responses {
        assert!(response.at.millis() < TOO_LATE);
        assert!(!settles || response.via == Via::Text || scene.now < TOO_LATE);
        assert_eq!(response.answers.len(), ask.questions().len());
        for (question, answer) in ask.questions().iter().zip(&response.answers) {
            assert_eq!(question.check(answer), Ok(()));
        }
    }
    if matches!(ask.status(), Status::Expired | Status::Defaulted) {
        assert!(scene.now >= DEADLINE);
    }
}

fn check_replay(scene: &mut Scene, command: &Command) {
    // Each refusal is of a new, simpler message, so it is never a replay.
    if !matches!(
        command,
        Command::Report {
            report: Report::Refused { .. },
            ..
        }
    ) {
        let before = scene.ask.clone();
        let again = scene.run(command);
        // A repeat that is refused is remembered as any refusal is.
        scene.ask.refusals = before.refusals.clone();
        assert_eq!((&scene.ask, again.events), (&before, vec![]), "{command:?}");
    }
}

#[test]
fn every_sequence_keeps_the_invariants() {
    let shape = prop::collection::vec(
        (select(&[0, 3, 3][..]), any::<bool>(), any::<bool>()),
        1..=3,
    );
    let runs = (shape, prop::collection::vec(any::<u64>(), 40));
    let mut runner = TestRunner::new(seeded(1));
    let mut reached = std::collections::HashSet::new();
    for run in 0..1500 {
        let (shape, seeds) = runs.new_tree(&mut runner).unwrap().current();
        let asked = |(count, multi, other): (usize, bool, bool)| Question {
            allow_other: other || count == 0,
            ..question(&["red", "green", "blue"][..count], multi && count > 0)
        };
        let mut scene = Scene::new(shape.into_iter().map(asked).collect());
        if run % 2 == 0 && scene.ask.questions().iter().all(|q| !q.options.is_empty()) {
            scene.ask.request.on_timeout = OnTimeout::Recommended;
        }
        // Most sequences hold a refused reply, after which no default is taken.
        if run % 20 == 0 {
            scene.now = TOO_LATE;
        }
        for mut picker in seeds.into_iter().map(Picker) {
            scene.now += picker.pick(&[0, 1, 100_000]);
            if picker.below(3) == 0 {
                scene.expire();
            }
            let (name, command) = command(&scene, &mut picker);
            check_step(&mut scene, name, &command);
            check_replay(&mut scene, &command);
        }
        reached.insert(scene.ask.status());
    }
    assert_eq!(
        reached.len(),
        Status::ALL.len(),
        "only {reached:?} were reached"
    );
}
