//! The files that people send, and how the bot fetches them.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::{Value, json};

use super::web_api::{Outcome, Refusal, Request};
use super::workspace::Workspace;
use super::{BOT_TOKEN, Platform};
use crate::Say;
use crate::download::Hosted;

pub const SIGN_IN_PAGE: &str = "<!DOCTYPE html><html><title>Sign in | Slack</title></html>";

impl Platform {
    pub(super) fn attach(&self, workspace: &mut Workspace, message: &mut Value, say: &Say) {
        if say.files.is_empty() {
            return;
        }
        let files = say.files.iter().map(|file| {
            let id = format!("F{:08}", workspace.files.len() + 100);
            let hosted = Hosted::new(&say.chat.id, &file.name, &file.content);
            let described = self.describe(&id, &hosted);
            workspace.files.insert(id, hosted);
            described
        });
        message["files"] = files.collect();
        message["subtype"] = "file_share".into();
        if say.text.is_empty() {
            message.as_object_mut().expect("an object").remove("blocks");
        }
    }

    fn describe(&self, id: &str, file: &Hosted) -> Value {
        let url = format!("{}/files-pri/{id}", self.url);
        json!({
            "id": id, "name": file.name, "title": file.name, "size": file.content.len(),
            "mimetype": file.media_type(), "mode": "hosted", "file_access": "visible",
            "is_external": false, "url_private": url, "url_private_download": url,
        })
    }
}

impl Request {
    pub fn describe_file(&self) -> Outcome {
        let (workspace, id) = (self.platform.workspace(), self.required("file")?);
        let file = workspace.files.get(id);
        let file = file.ok_or(Refusal::Because("file_not_found"))?;
        Ok(json!({"file": self.platform.describe(id, file)}))
    }
}

/// Some workspaces redirect each download, and the second request needs the token too.
pub async fn redirect(Path(id): Path<String>) -> Redirect {
    Redirect::temporary(&format!("/files-origin/{id}"))
}

/// A request that may not have the file gets the sign-in page, with the status 200.
pub async fn serve(
    State(platform): State<Arc<Platform>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Response {
    let token = headers.get(header::AUTHORIZATION);
    let is_bot = token.is_some_and(|token| *token == format!("Bearer {BOT_TOKEN}"));
    let file = {
        let workspace = platform.workspace();
        let may_read = workspace.scopes.allow("files.info", "") && !workspace.hides_files;
        workspace
            .files
            .get(&id)
            .filter(|_| is_bot && may_read)
            .cloned()
    };
    match file {
        Some(file) => file.serve(&platform.world).await,
        None => Html(SIGN_IN_PAGE).into_response(),
    }
}
