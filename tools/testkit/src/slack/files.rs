//! The three steps of an upload.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::block_kit::{Reader, Seen};
use super::web_api::{Outcome, Refusal, Request, shown, violation};
use super::workspace::Workspace;
use super::{BOT_USER, Platform, TICKET};
use crate::{Chat, Fault, Shown, ShownFile};

pub struct Pending {
    name: String,
    length: usize,
    content: Option<Vec<u8>>,
}

impl Request {
    pub fn begin_upload(&self) -> Outcome {
        if self.is_json {
            return violation("invalid_arguments", "this method takes no JSON");
        }
        let length = self.required("length")?.parse().ok();
        let length = length.filter(|length| *length > 0);
        let pending = Pending {
            name: self.required("filename")?.to_owned(),
            length: length.ok_or(Refusal::Because("missing_argument"))?,
            content: None,
        };
        let mut workspace = self.platform.workspace();
        let id = format!("F{}", workspace.new_ts(None).replace('.', ""));
        workspace.uploads.insert(id.clone(), pending);
        let url = format!("{}/upload/v1/{TICKET}.{id}", self.platform.url);
        Ok(json!({"upload_url": url, "file_id": id}))
    }

    /// Unlike a post, this takes no user id for a chat, and does not say what message it made.
    pub fn share(&self) -> Outcome {
        let mut workspace = self.platform.workspace();
        let chat = workspace.chat(self.required("channel_id")?);
        let mut chat = chat.ok_or(Refusal::Because("channel_not_found"))?;
        chat.thread = self.thread(&workspace, &chat)?;
        let (mut message, seen) = self.comment(&workspace)?;

        let id = self.body["files"][0]["id"].as_str().unwrap_or_default();
        let Some(Pending {
            name,
            content: Some(content),
            ..
        }) = workspace.uploads.remove(id)
        else {
            return violation(
                "file_not_found",
                "it was not uploaded, or is shared already",
            );
        };
        message["files"] = json!([{"id": id, "name": name, "size": content.len()}]);
        let (platform, delay) = (self.platform.clone(), workspace.file_delay);
        drop(workspace);
        let publish =
            move || platform.publish_file(&chat, message, seen, ShownFile { name, content });
        if delay.is_zero() {
            publish();
        } else {
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                publish();
            });
        }
        Ok(json!({"files": self.body["files"]}))
    }

    /// `initial_comment` is `mrkdwn`, and wins over `blocks`, which is JSON in a string.
    fn comment(&self, workspace: &Workspace) -> Outcome<(Value, Seen)> {
        let message = match (self.text("initial_comment"), self.text("blocks")) {
            (Some(text), _) => json!({"text": text}),
            (None, Some(_)) if self.fault == Some(Fault::RefuseMarkup) => {
                return Err(Refusal::Because("invalid_blocks"));
            }
            (None, blocks) => {
                let blocks = blocks.and_then(|text| serde_json::from_str::<Value>(text).ok());
                let Some(blocks) = blocks.filter(|all| all[0]["type"] == "rich_text") else {
                    return violation("invalid_blocks", "no comment, and no rich text in a string");
                };
                json!({"text": "", "blocks": blocks})
            }
        };
        let seen = Reader::new(&workspace.names).message(&message);
        let seen = seen.map_err(|what| Refusal::Violation("invalid_blocks", what))?;
        Ok((message, seen))
    }
}

impl Platform {
    /// The message has no `bot_id`: only its user says that it is the bot's.
    fn publish_file(&self, chat: &Chat, mut message: Value, seen: Seen, file: ShownFile) {
        let mut workspace = self.workspace();
        message["type"] = "message".into();
        message["subtype"] = "file_share".into();
        message["user"] = BOT_USER.into();
        message["ts"] = workspace.new_ts(None).into();
        if let Some(thread) = &chat.thread {
            message["thread_ts"] = thread.as_str().into();
        }
        self.world.show(Shown {
            file: Some(file),
            ..shown(chat, workspace.person_in(&chat.id), &message, seen)
        });
        workspace.store(&chat.id, message.clone());
        drop(workspace);
        self.send(&self.event_envelope(&chat.id, message));
    }
}

pub async fn receive(
    State(platform): State<Arc<Platform>>,
    Path(ticket): Path<String>,
    content: Bytes,
) -> Result<String, StatusCode> {
    let mut workspace = platform.workspace();
    let id = ticket.strip_prefix(&format!("{TICKET}."));
    let pending = id.and_then(|id| workspace.uploads.get_mut(id));
    let Some(pending) = pending.filter(|pending| pending.length == content.len()) else {
        platform
            .world
            .violation("an upload with no ticket, or of another length than was announced");
        return Err(StatusCode::BAD_REQUEST);
    };
    pending.content = Some(content.to_vec());
    Ok(format!("OK - {}", content.len()))
}
