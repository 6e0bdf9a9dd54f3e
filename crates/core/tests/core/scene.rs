//! An ask with two cards. Ana and Bo are responders, and Cy is not.

use std::time::Duration;

use askbridge_core::*;

pub const DEADLINE: i64 = 1_000_000;
/// From this time on, a press with no stamp was surely made after the deadline.
pub const TOO_LATE: i64 = DEADLINE + 1000;
/// The deadline's timer, in a bridge that has been running all along.
pub const TIMER: Command = Command::Deadline {
    awake_for: Duration::MAX,
};

pub struct Scene {
    pub ask: Ask,
    pub directory: Directory,
    pub now: i64,
}

pub fn question(labels: &[impl AsRef<str>], multi_select: bool) -> Question {
    let choice = |label: &str| Choice {
        label: label.to_owned(),
        ..Choice::default()
    };
    Question {
        id: "q".into(),
        header: None,
        text: "Which?".into(),
        options: labels.iter().map(|label| choice(label.as_ref())).collect(),
        multi_select,
        allow_other: true,
        ..Question::default()
    }
}

pub fn chosen(selected: &[usize]) -> Answer {
    Answer {
        selected: selected.to_vec(),
        ..Answer::default()
    }
}

pub fn in_chat(name: &str) -> Actor {
    let account = Account {
        connection: "tg".into(),
        user: name.into(),
    };
    Actor {
        account: Some(account),
        ..by_token(name)
    }
}

pub fn by_token(name: &str) -> Actor {
    Actor {
        person: Some(name.into()),
        account: None,
        name: name.into(),
        groups: Vec::new(),
    }
}

pub fn on_card(name: &str, delivery: usize, act: Act) -> Command {
    let chat = delivery.to_string();
    let stamp = match &act {
        Act::Reply(typed) => Some(typed.stamp),
        _ => None,
    };
    Command::OnCard(OnCard {
        actor: in_chat(name),
        chat,
        delivery,
        message: None,
        act,
        groups_unknown: false,
        has_history: true,
        stamp,
        age: Duration::ZERO,
        direct: true,
    })
}

pub fn press(question: usize, action: Action) -> Act {
    Act::Press {
        question,
        action,
        picked: Vec::new(),
        forms: true,
    }
}

pub fn typed(text: &str, at: i64) -> Act {
    let at = Timestamp::from_millis(at);
    Act::Reply(Typed {
        text: text.into(),
        stamp: Stamp::exact(at),
        received_at: at,
        quotes: None,
        thread: None,
        is_under_card: false,
        direct: false,
        starts_with_mention: false,
        files: Vec::new(),
    })
}

impl Scene {
    /// Makes the scene before any card is posted. The second card is numbered text.
    pub fn unposted(questions: Vec<Question>) -> Self {
        let policy = Policy {
            responders: ["ana", "bo"]
                .map(|name| Responder::Person(name.into()))
                .into(),
            claim: ClaimMode::Careful,
            ..Policy::default()
        };
        let delivery = |chat: &str, buttons: bool| {
            let to = Destination {
                connection: "tg".into(),
                chat: chat.into(),
                thread: None,
                buttons,
            };
            Delivery::new(to, Place::chat(chat), !buttons)
        };
        let deliveries = vec![delivery("0", true), delivery("1", false)];
        let mut directory = Directory::default();
        let binding = Binding {
            to: deliveries.iter().map(|d| d.destination.clone()).collect(),
            timeout: Timeout::Never,
            policy: policy.clone(),
        };
        directory.bindings.insert("ops".into(), binding);
        let ask = Ask {
            id: AskId::from_bits(1),
            code: Code::draw(1, 3),
            agent: "deployer".into(),
            binding: "ops".into(),
            request: Request {
                questions,
                ..Request::default()
            },
            fingerprint: None,
            client_id: None,
            policy,
            created_at: Timestamp::EPOCH,
            expires_at: Some(Timestamp::from_millis(DEADLINE)),
            deliveries,
            responses: Vec::new(),
            outcome: None,
            collected_at: None,
            chase: ReminderState::default(),
            dissent: Vec::new(),
            overdue: None,
            refusals: Default::default(),
            revoked_votes: Vec::new(),
            comments: Vec::new(),
            held: None,
            discarded: Vec::new(),
            assigned: Vec::new(),
            spare: Vec::new(),
            delayed: None,
            downloading: Vec::new(),
            effect: None,
        };
        Self {
            ask,
            directory,
            now: 1000,
        }
    }

    pub fn new(questions: Vec<Question>) -> Self {
        let mut scene = Self::unposted(questions);
        (0..2).for_each(|delivery| drop(scene.run(&scene.posted(delivery))));
        scene
    }

    /// The report that a card now shows its current question.
    pub fn posted(&self, delivery: usize) -> Command {
        let (card, now) = (
            &self.ask.deliveries[delivery],
            Timestamp::from_millis(self.now),
        );
        let message = CardMessage {
            id: format!("m{}", card.turn),
            place: card.place.clone(),
            role: Role::Main {
                turn: card.turn,
                question: card.question(),
            },
            stamp: Stamp::exact(now),
            shows: None,
            gone: false,
        };
        Command::Report {
            delivery,
            report: Report::Posted {
                message,
                began_at: Some(now),
                may_have_replies: false,
            },
        }
    }

    pub fn run(&mut self, command: &Command) -> Decision {
        let now = Timestamp::from_millis(self.now);
        let context = Context {
            now,
            directory: &self.directory,
            certain_now: now,
        };
        let decision = decide(&self.ask, command, context);
        if let Some(next) = &decision.next {
            self.ask = next.clone();
        }
        decision
    }

    /// The report that a card has been read up to now.
    pub fn read(&self, delivery: usize, was_heard: bool) -> Command {
        let until = Timestamp::from_millis(self.now);
        let report = if self.ask.deliveries[delivery].may_have_card() {
            Report::Read(ReadUpTo {
                until,
                was_heard,
                was_refused: false,
            })
        } else {
            Report::NotPosted
        };
        Command::Report { delivery, report }
    }

    /// Fires the deadline's timer, and has every card read.
    pub fn expire(&mut self) {
        self.run(&TIMER);
        for delivery in 0..self.ask.deliveries.len() {
            self.run(&self.read(delivery, true));
        }
    }

    pub fn act(&mut self, name: &str, act: Act) -> Verdict {
        self.run(&on_card(name, 0, act)).verdict
    }
}
