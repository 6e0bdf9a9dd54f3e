//! The stops where a card becomes a conversation: comments, files, proposals, undo, hand-over and
//! notifications.

use askbridge_core::limits;
use askbridge_testkit::{Api, Call, until};
use serde_json::json;

use super::requests::{filler, question};
use super::{HOSTILE, MARKDOWN, Tour};

impl Tour<'_> {
    pub(super) async fn conversation(&self) {
        for binding in ["ops", "thread", "direct"] {
            self.comments(binding).await;
            self.files_from_a_person(binding).await;
            self.notification(binding).await;
        }
        self.proposals().await;
        self.undo().await;
        self.hand_over().await;
        self.dismissal_with_a_reason().await;
    }

    async fn comments(&self, binding: &str) {
        let more = json!({"binding": binding, "allow_comments": true});
        let ask = self.ask(question("Ship it?", 2), more).await;
        self.fill(&ask, "Ship it?", "Ask back…", HOSTILE).await;
        let commented = self
            .agent
            .get(&Api::path(&ask, "?wait=90&comments=0"))
            .await;
        assert_eq!(commented.body["comments"][0]["text"], HOSTILE);

        let text = filler(HOSTILE, limits::COMMENT);
        let reply = json!({"text": text, "attachments": [{"name": "why.txt", "text": "+ x"}]});
        let path = Api::path(&ask, "/comments");
        let replied = async { assert_eq!(self.agent.post(&path, &reply).await.status, 201) };
        self.here.says_after("why.txt", replied).await;
        self.press(&ask, "Ship it?", "1. ").await;
        self.answers(&ask).await;
        let report = json!({"text": "Merged as 9f2c"});
        let reported = self.agent.post(&path, &report);
        self.here.says_after("Merged as 9f2c", reported).await;
    }

    async fn files_from_a_person(&self, binding: &str) {
        let more = json!({"binding": binding, "allow_files": true});
        let downloads = || {
            let requests = self.here.world().requests().into_iter();
            requests.filter(|sent| sent.call == Call::Download).count()
        };
        let names = ["a.png", "b.ogg", "c.mp3", "d.mp4", "@everyone __init__.py"];
        let ask = self.ask(question("What happened?", 2), more).await;
        let (card, before) = (self.here.card(&ask, "What happened?").await, downloads());
        // A Slack thread takes words only if they are marked, and a card within one needs its code.
        let code = ask["code"].as_str().expect("an ask");
        let caption = format!("#{code} answer: see `these`");
        let say = self.reply(&card, &caption).quoting(&card);
        self.say(
            names
                .iter()
                .fold(say, |say, name| say.with_file(name, name)),
        );
        let files = self.answers(&ask).await[0]["attachments"].take();
        assert_eq!(files.as_array().map(Vec::len), Some(names.len()));
        assert_eq!(downloads() - before, names.len());
    }

    async fn notification(&self, binding: &str) {
        let file = json!({"name": "report.txt", "text": "green"});
        let body = json!({
            "text": filler(HOSTILE, limits::COMMENT), "details": MARKDOWN, "binding": binding,
            "attachments": [file], "silent": binding == "thread",
        });
        let sent = self.agent.post("/v1/notifications", &body).await;
        assert_eq!(sent.status, 201, "{}", sent.body);
        let id = sent.body["id"].as_str().expect("an id");
        let path = format!("/v1/notifications/{id}");
        let is_sent = async || self.agent.get(&path).await.body["deliveries"][0]["state"] == "sent";
        until("the notification is sent", is_sent).await;
    }

    /// The second fills a form's box, and the third is too long for one in UTF-16.
    async fn proposals(&self) {
        let length = limits::COMMENT;
        for (proposal, correction) in [
            (HOSTILE.to_owned(), None),
            ("<&界".repeat(length / 3), Some("Fix the parser")),
            ("🙂".repeat(length), Some("Fix the lexer")),
        ] {
            let request = json!({"question": "Commit this?", "proposal": proposal});
            let ask = self.agent.ask(json!({"questions": [request]})).await;
            self.sent(&ask).await;
            match correction {
                None => self.press(&ask, "", "Accept").await,
                Some(text) => self.fill(&ask, "", "Edit…", text).await,
            }
            let answers = self.answers(&ask).await;
            assert_eq!(answers[0]["text"], correction.unwrap_or(&proposal));
        }
    }

    async fn undo(&self) {
        let more = json!({"undo_seconds": limits::UNDO.as_secs()});
        let ask = self.ask(question("Sure?", 2), more).await;
        self.press(&ask, "Sure?", "1. ").await;
        self.press(&ask, "unless undone", "Undo").await;
        self.offering(&ask, "2. ").await;
        self.agent
            .post(&Api::path(&ask, "/cancel"), &json!({}))
            .await;
        self.closed(&ask, "Cancelled").await;
    }

    /// The card has every option, and a button for as many people as it can offer.
    async fn hand_over(&self) {
        let here = self.here;
        let more = json!({"binding": "crowded", "to": ["ana"]});
        let ask = self
            .ask(question("Whose is it?", limits::OPTIONS), more)
            .await;
        self.press(&ask, "Whose is it?", "Hand over…").await;
        let card = self.offering(&ask, "To Bo").await;
        assert!(card.controls.len() > limits::OPTIONS + 15, "{card:?}");
        here.press(&here.ana, &card, "To Bo").await;
        here.showing("over to Bo.").await;
        here.press(&here.bo, &card, "2. ").await;
        self.closed(&ask, "Answered by Bo").await;
    }

    async fn dismissal_with_a_reason(&self) {
        let ask = self.agent.ask(question("Needed?", 2)).await;
        self.fill(&ask, "Needed?", "Dismiss", "not this week").await;
        self.closed(&ask, "Dismissed by Ana").await;
        assert_eq!(self.agent.settled(&ask).await["reason"], "not this week");
    }
}
