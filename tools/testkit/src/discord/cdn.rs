//! The files that people send, at addresses that expire.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{self, Path, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Platform;
use super::state::State;
use crate::download::Hosted;

#[derive(Default)]
pub struct Cdn {
    files: HashMap<String, Hosted>,
    /// Only an address that was signed since this last changed works.
    pub signature: u32,
}

impl Platform {
    /// Hosts a file, and returns it as an attachment.
    pub(super) fn attach(&self, state: &mut State, file: Hosted) -> Value {
        let id = state.new_id(None).to_string();
        let mut attachment = json!({
            "id": id, "filename": file.name, "size": file.content.len(),
            "content_type": file.media_type(),
        });
        state.cdn.files.insert(id, file);
        self.sign(state, &mut attachment);
        attachment
    }

    /// Gives an attachment an address that works now.
    pub(super) fn sign(&self, state: &State, attachment: &mut Value) {
        let id = attachment["id"].as_str().unwrap_or_default();
        let url = format!("{}/cdn/{id}?hm={}", self.url, state.cdn.signature);
        attachment["proxy_url"] = url.as_str().into();
        attachment["url"] = url.into();
    }
}

pub async fn serve(
    extract::State(platform): extract::State<Arc<Platform>>,
    Path(id): Path<String>,
    Query(query): Query<HashMap<String, u32>>,
    headers: HeaderMap,
) -> Response {
    if headers.contains_key(header::AUTHORIZATION) {
        platform
            .world
            .violation("a token was sent to the host of files");
    }
    let file = {
        let cdn = &platform.state().cdn;
        let is_signed = query.get("hm") == Some(&cdn.signature);
        cdn.files.get(&id).filter(|_| is_signed).cloned()
    };
    match file {
        Some(file) => file.serve(&platform.world).await,
        None => (
            StatusCode::NOT_FOUND,
            "This content is no longer available.",
        )
            .into_response(),
    }
}
