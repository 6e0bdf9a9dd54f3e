//! Takes the real binary through every kind of card and interaction on one platform.
//!
//! Each stop checks its outcome, so that the recording is known to hold what it is meant to.

mod conversation;
mod decisions;
mod moves;
mod requests;

use std::path::Path;

use askbridge_core::limits;
use askbridge_testkit::{
    AGENT_TOKEN, Api, Bridge, Call, Fault, Platform, Rule, Say, SayKind, Team, eventually,
};
use serde_json::json;

pub use self::requests::largest_request;
use self::requests::{filler, question};

const HOSTILE: &str = "@everyone <!channel> <@U01> <https://a.example|b.example> \
    [a](https://a.example) *b* __init__.py `c` ||d|| a<b && c>d \\ \u{202e}e\u{200b} שלום 👩‍👩‍👧";

const MARKDOWN: &str = "# Plan\n\n**Bold**, _italic_, ~~gone~~, `code` and a \
    [link](https://example.com/a?b=1&c=2).\n\n> A quote\n\n- one\n- two\n  1. nested\n\n\
    | a | b |\n|---|---|\n| 1 | 2 |\n\n```rust\nfn main() {}\n```\n";

pub async fn run(binary: &Path, platform: &Platform) {
    let config = Team::on(platform).config() + &decisions::config(platform);
    let mut bridge = Bridge::start(binary, &config).await;
    let tour = Tour {
        here: platform,
        agent: bridge.api(AGENT_TOKEN),
    };
    for binding in ["ops", "thread", "direct"] {
        tour.choice_with_a_note(binding).await;
        tour.free_text(binding).await;
        tour.numbered_text(&format!("{binding}_text")).await;
    }
    tour.refusals_and_hints().await;
    tour.multi_select(3).await;
    tour.multi_select(limits::OPTIONS).await;
    tour.several_questions().await;
    tour.hostile_text().await;
    tour.other_endings().await;
    tour.form_after_the_end().await;
    tour.fallbacks().await;
    tour.largest_ask().await;
    decisions::run(platform, &bridge).await;
    tour.reply_while_down(&mut bridge).await;
    assert_eq!(bridge.terminate().await, Some(0));
    tour.doctor(&bridge).await;
}

struct Tour<'a> {
    here: &'a Platform,
    agent: Api,
}

impl Tour<'_> {
    async fn choice_with_a_note(&self, binding: &str) {
        let options = json!([
            {"label": "Staging", "description": "Safe", "preview": MARKDOWN, "recommended": true},
            {"label": "Production"},
        ]);
        let question = json!({"header": "Target", "question": "Where?", "options": options});
        let more = json!({"binding": binding, "details": MARKDOWN, "source": "shop-api"});
        let ask = self.ask(json!({"questions": [question]}), more).await;
        self.fill(&ask, "Where?", "Note…", "after lunch").await;
        self.press(&ask, "Note: after lunch", "1. Staging").await;
        let answers = self.answers(&ask).await;
        assert_eq!(answers[0]["selected"], json!(["Staging"]));
        assert_eq!(answers[0]["notes"], "after lunch");
    }

    async fn free_text(&self, binding: &str) {
        let request = json!({"question": "Which name?", "binding": binding, "timeout_seconds": 0});
        let ask = self.agent.ask(request).await;
        self.fill(&ask, "Which name?", "Other…", "Heron").await;
        assert_eq!(self.answers(&ask).await[0]["text"], "Heron");
    }

    async fn numbered_text(&self, binding: &str) {
        let questions = json!({"questions": [question("First?", 2), question("Second?", 25)]});
        let ask = self.ask(questions, json!({"binding": binding})).await;
        for (text, reply) in [("First?", "2"), ("Second?", "25")] {
            let card = self.here.card(&ask, text).await;
            assert_eq!(card.controls, []);
            self.say(self.reply(&card, reply).quoting(&card));
        }
        let answers = self.answers(&ask).await;
        assert_eq!(answers[1]["selected"], json!(["Option 25"]));
    }

    async fn refusals_and_hints(&self) {
        let here = self.here;
        let ask = self.agent.ask(question("Who may?", 25)).await;
        let card = here.card(&ask, "Who may?").await;
        let outsider = "You are not a responder";
        here.says_after(outsider, here.press(&here.cy, &card, "1. "))
            .await;
        let by_cy = Say::new(&here.cy, &card.chat, "1").quoting(&card);
        let sticker = self.reply(&card, "").quoting(&card).kind(SayKind::Media);
        for (say, hint) in [
            (by_cy, outsider),
            (sticker, "Only text can be read"),
            (self.reply(&card, "1, 2").in_thread_of(&card), "Not taken"),
            (self.reply(&card, "whoami"), "Your account is"),
        ] {
            here.says_after(hint, async { self.say(say) }).await;
        }
        self.press(&ask, "Who may?", "25. ").await;
        let answers = self.answers(&ask).await;
        assert_eq!(answers[0]["selected"], json!(["Option 25"]));
        let too_late = here.press(&here.bo, &card, "2. ");
        here.says_after("already answered by Ana", too_late).await;
    }

    async fn multi_select(&self, options: usize) {
        let multi = json!({"multi_select": true});
        let ask = self.ask(question("Which ones?", options), multi).await;
        self.press(&ask, "Which ones?", "1. ").await;
        self.press(&ask, "So far: Option 1", "3. ").await;
        self.fill(&ask, "Option 1, Option 3", "Other…", "more")
            .await;
        self.press(&ask, "“more”", "Done").await;
        let answers = self.answers(&ask).await;
        assert_eq!(answers[0]["selected"], json!(["Option 1", "Option 3"]));
        assert_eq!(answers[0]["text"], "more");
    }

    async fn several_questions(&self) {
        let here = self.here;
        let questions = ["First?", "Second?", "Third?"].map(|text| question(text, 2));
        let ask = self.agent.ask(json!({"questions": questions})).await;
        self.press(&ask, "First?", "1. ").await;
        let card = here.card(&ask, "Second?").await;
        let by_bo = here.press(&here.bo, &card, "1. ");
        here.says_after("Ana is answering #", by_bo).await;
        for (shown, label) in [
            ("Second?", "Start over"),
            ("First?", "2. "),
            ("Second?", "1. "),
            ("Third?", "Back"),
            ("Second?", "2. "),
            ("Third?", "2. "),
        ] {
            self.press(&ask, shown, label).await;
        }
        let answers = self.answers(&ask).await;
        for index in 0..questions.len() {
            assert_eq!(answers[index]["selected"], json!(["Option 2"]));
        }
    }

    async fn hostile_text(&self) {
        let options = [HOSTILE.to_owned(), "🙂".repeat(50), "&".repeat(200)];
        let request = json!({
            "question": format!("{HOSTILE} {}", "&".repeat(700)),
            "options": options,
            "details": format!("{HOSTILE}\n\n```\nnever closed"),
            "source": HOSTILE,
        });
        let ask = self.agent.ask(request).await;
        self.fill(&ask, " asks", "Other…", HOSTILE).await;
        assert_eq!(self.answers(&ask).await[0]["text"], HOSTILE);
    }

    async fn other_endings(&self) {
        let plain = || question("How does it end?", 2);
        let dismissed = self.ask(plain(), json!({"binding": "direct"})).await;
        self.press(&dismissed, " asks", "Dismiss").await;
        self.closed(&dismissed, "Dismissed by Ana").await;

        let replacing = json!({"context": "run-42", "supersede": true});
        let older = self.ask(plain(), replacing.clone()).await;
        self.here.card(&older, " asks").await;
        let newer = self.ask(plain(), replacing).await;
        self.closed(&older, "Superseded").await;
        self.here.card(&newer, " asks").await;
        let cancel = Api::path(&newer, "/cancel");
        assert_eq!(self.agent.post(&cancel, &json!({})).await.status, 200);
        self.closed(&newer, "Cancelled").await;

        for (on_timeout, outcome) in [("no_answer", "Expired"), ("recommended", "default was")] {
            // On a busy machine a short deadline can pass before the card is posted.
            for seconds in [1, 8, 64] {
                let deadline = json!({"timeout_seconds": seconds, "on_timeout": on_timeout});
                let ask = self.ask(plain(), deadline).await;
                if self.agent.settled(&ask).await["status"] != "undeliverable" || seconds == 64 {
                    self.closed(&ask, outcome).await;
                    break;
                }
            }
        }
    }

    async fn form_after_the_end(&self) {
        let here = self.here;
        if here.name == "tg" {
            return;
        }
        let ask = self.agent.ask(question("Still wanted?", 2)).await;
        self.press(&ask, "Still wanted?", "Other…").await;
        let form = eventually("a form", || here.world().take_form(&here.ana.id)).await;
        self.agent
            .post(&Api::path(&ask, "/cancel"), &json!({}))
            .await;
        here.stand_in.submit(&here.ana, &form, "too late").await;
        self.closed(&ask, "Cancelled").await;
    }

    /// What is sent after a refusal, and after a post whose fate is unknown.
    async fn fallbacks(&self) {
        for fault in [Fault::RefuseMarkup, Fault::RefuseControls, Fault::DropAfter] {
            let rule = Rule::new(fault).on(Call::Post);
            let times = if fault == Fault::DropAfter { 1 } else { 10 };
            self.here.world().arrange(rule.times(times));
            let details = json!({"details": MARKDOWN});
            let ask = self.ask(question("Still there?", 2), details).await;
            self.sent(&ask).await;
            self.here.world().heal();
            let card = self.here.card(&ask, "Still there?").await;
            self.say(self.reply(&card, "2").quoting(&card));
            let answers = self.answers(&ask).await;
            assert_eq!(answers[0]["selected"], json!(["Option 2"]));
        }
    }

    async fn largest_ask(&self) {
        let ask = self.agent.ask(largest_request()).await;
        let heading = |number: usize| format!("question {number} of {}", limits::QUESTIONS);
        for number in 1..limits::QUESTIONS {
            self.press(&ask, &heading(number), "25. ").await;
        }
        let last = heading(limits::QUESTIONS);
        let (note, text) = (filler("n", limits::NOTES), filler("t", limits::FREE_TEXT));
        self.fill(&ask, &last, "Note…", &note).await;
        self.fill(&ask, "So far: ", "Other…", &text).await;
        let answers = self.answers(&ask).await;
        assert_eq!(answers[limits::QUESTIONS - 1]["text"], text);
        assert_eq!(answers[limits::QUESTIONS - 1]["notes"], note);
    }

    /// Makes the bridge read the chat's history.
    async fn reply_while_down(&self, bridge: &mut Bridge) {
        let ask = self.agent.ask(question("Anyone?", 2)).await;
        let card = self.here.card(&ask, "Anyone?").await;
        self.sent(&ask).await;
        bridge.kill().await;
        self.say(self.reply(&card, "1").quoting(&card));
        bridge.spawn().await;
        assert_eq!(self.answers(&ask).await[0]["selected"], json!(["Option 1"]));
    }

    /// With the bridge stopped, so that it polls Telegram too. A waiting message cuts that short.
    async fn doctor(&self, bridge: &Bridge) {
        self.say(Say::new(&self.here.ana, &self.here.direct, "Hello"));
        let output = bridge.command(&["doctor"]).output().await;
        let report = String::from_utf8(output.expect("the binary").stdout).expect("text");
        assert!(report.contains("Broken: 0. Warnings: 0."), "{report}");
    }
}
