//! What people can do only on Slack.

use serde_json::{Value, json};

use super::block_kit::Reader;
use super::{APP_ID, SlackStandIn, TEAM_ID, composer, web_api};
use crate::{Chat, OpenForm, Say, SayKind, Shown, StandIn, User};

impl SlackStandIn {
    /// Writes a message that is only in history, as after an outage that outlasts Slack's repeats.
    pub fn say_unheard(&self, say: &Say) -> String {
        self.write(say, &json!({})).0
    }

    /// Writes a message with a table pasted after its text.
    pub fn paste_table(&self, say: &Say, rows: &[&[&str]]) -> String {
        let cell = |text: &&str| json!({"type": "raw_text", "text": text});
        let rows = rows
            .iter()
            .map(|row| row.iter().map(cell).collect::<Value>());
        let table = json!({"type": "table", "rows": rows.collect::<Value>()});
        let attachment = json!({"id": 1, "fallback": "[no preview available]", "blocks": [table]});
        self.say_with(say, &json!({"attachments": [attachment]}))
    }

    /// Writes a message that has these fields too, such as `files`.
    pub fn say_with(&self, say: &Say, fields: &Value) -> String {
        let (ts, message) = self.write(say, fields);
        let event = match say.kind {
            SayKind::Edit => self.platform.changed(message, json!({"text": "…"})),
            _ => message,
        };
        self.announce(&say.chat, event);
        ts
    }

    /// Edits the text of a message that a person wrote.
    pub fn edit(&self, chat: &Chat, id: &str, text: &str) {
        let mut workspace = self.platform.workspace();
        let mut fields = composer::content(text, &workspace.names);
        let author = workspace.message(&chat.id, id).expect("a message")["user"].clone();
        fields["edited"] = json!({"user": author, "ts": workspace.new_ts(None)});
        drop(workspace);
        self.change(chat, id, &fields);
    }

    /// Adds the preview of a link to a message, as Slack does a moment after it was sent.
    pub fn unfurl(&self, chat: &Chat, id: &str, url: &str) {
        let preview = json!({"id": 1, "from_url": url, "original_url": url, "title": "A page"});
        self.change(chat, id, &json!({"attachments": [preview]}));
    }

    /// Sends `/askbridge` and `text`. Returns the reply, if the acknowledgement brought one in time.
    pub async fn slash(&self, user: &User, chat: &Chat, text: &str) -> Option<Shown> {
        let payload = json!({
            "command": "/askbridge",
            "text": text,
            "user_id": user.id,
            "user_name": user.name,
            "channel_id": chat.id,
            "channel_name": if chat.direct { "directmessage" } else { "ops" },
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
        });
        let envelope = self.platform.envelope("slash_commands", payload);
        let response = self.platform.send_and_wait(&envelope).await;
        let mut reply = response.filter(Value::is_object)?;
        let mut workspace = self.platform.workspace();
        let seen = Reader::new(&workspace.names).message(&reply);
        let seen = seen.map_err(|what| self.world().violation(what)).ok()?;
        reply["ts"] = workspace.new_ts(None).into();
        let private_to = (reply["response_type"] != "in_channel").then(|| user.id.clone());
        let shown = web_api::shown(chat, private_to, &reply, seen);
        self.world().show(shown.clone());
        Some(shown)
    }

    /// The form that is still open for `user`, with their text, because the bot refused it.
    pub fn kept_form(&self, user: &User) -> Option<OpenForm> {
        self.platform.workspace().kept_forms.get(&user.id).cloned()
    }

    /// Closes a submitted form, or keeps it open and shows the errors in the bot's response.
    pub(super) fn end_submission(
        &self,
        user: &User,
        form: &OpenForm,
        view: &Value,
        text: &str,
        response: &Value,
    ) {
        let mut workspace = self.platform.workspace();
        workspace.kept_forms.remove(&user.id);
        if response["response_action"] != "errors" {
            return;
        }
        let kept = OpenForm {
            initial: Some(text.to_owned()),
            ..form.clone()
        };
        workspace.kept_forms.insert(user.id.clone(), kept);
        for (block, error) in response["errors"].as_object().into_iter().flatten() {
            match error.as_str() {
                Some(error) if view["state"]["values"][block].is_object() => {
                    self.world().show(Shown {
                        id: workspace.new_ts(None),
                        chat: form.chat.clone(),
                        text: error.to_owned(),
                        private_to: Some(user.id.clone()),
                        ..Shown::default()
                    });
                }
                _ => self
                    .world()
                    .violation("a form's error is not text for an input block"),
            }
        }
    }

    fn write(&self, say: &Say, fields: &Value) -> (String, Value) {
        let chat = &say.chat.id;
        let mut workspace = self.platform.workspace();
        workspace.add_user(&say.user);
        let ts = workspace.new_ts(say.at);
        let mut message = composer::message(say, &ts, &workspace.names);
        self.platform.attach(&mut workspace, &mut message, say);
        let mut message = with(message, fields);
        let parent = say.in_thread_of.as_ref().or(say.quote.as_ref());
        if let Some(parent) = parent.or(say.chat.thread.as_ref()) {
            message["thread_ts"] = workspace.root_of(chat, parent).into();
        }
        workspace.store(chat, message.clone());
        (ts, message)
    }

    fn change(&self, chat: &Chat, id: &str, fields: &Value) {
        let mut workspace = self.platform.workspace();
        let previous = workspace.message(&chat.id, id).expect("a message").clone();
        let message = with(previous.clone(), fields);
        workspace.store(&chat.id, message.clone());
        drop(workspace);
        self.announce(chat, self.platform.changed(message, previous));
    }

    fn announce(&self, chat: &Chat, event: Value) {
        let envelope = self.platform.event_envelope(&chat.id, event);
        self.platform.sockets().last_input = Some(envelope.clone());
        self.platform.send_until_acknowledged(envelope);
    }
}

fn with(mut message: Value, fields: &Value) -> Value {
    for (name, value) in fields.as_object().expect("an object") {
        message[name] = value.clone();
    }
    message
}
