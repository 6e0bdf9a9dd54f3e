//! Uploading a file for an ask to name, and downloading an ask's attachment.

use std::sync::Arc;

use askbridge_api::{Mistake, UploadView, check_file_name};
use askbridge_core::limits;
use askbridge_engine::{Caller, Error};
use axum::Json;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::auth::Authorised;
use crate::extract::{self, Parameters};
use crate::{Failure, Server};

/// The characters that are percent-encoded in a header's `filename*`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub async fn upload(
    State(server): State<Arc<Server>>,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
    request: Request,
) -> Result<(StatusCode, Json<UploadView>), Failure> {
    let Caller::Agent(agent) = caller else {
        return Err(Error::AgentsOnly.into());
    };
    let content = extract::bytes(&server, request, limits::ATTACHMENT_BYTES).await?;
    let name = parameters.text("name").unwrap_or_default();
    check_file_name(&name).map_err(|mend| vec![Mistake::new("/name", mend)])?;
    if content.is_empty() {
        return Err(vec![Mistake::new("", "the body is empty; send the file itself")].into());
    }
    let uploaded = server.engine.asks.upload(&agent, name, content).await?;
    let view = UploadView {
        id: uploaded.id,
        attachment: (&uploaded.attachment).into(),
        expires_at: uploaded.keep_until.to_string(),
    };
    Ok((StatusCode::CREATED, Json(view)))
}

/// Serves an attachment as a sandboxed download, because the content is an agent's and this origin
/// is also the inbox's.
pub async fn download(
    State(server): State<Arc<Server>>,
    Authorised(caller): Authorised,
    path: Result<Path<(String, usize)>, PathRejection>,
) -> Result<impl IntoResponse, Failure> {
    let Path((name, index)) = path.map_err(|_| Error::NotFound)?;
    let (id, attachment) = {
        let ask = server.engine.asks.get(&caller, &name).await?;
        (ask.id, ask.request.attachments.into_iter().nth(index))
    };
    let attachment = attachment.ok_or(Error::NotFound)?;
    let content = server.engine.asks.attachment(&caller, &id, index).await?;
    let name = utf8_percent_encode(&attachment.name, ESCAPED);
    let headers = [
        (
            CONTENT_TYPE,
            attachment
                .media_type
                .replace("plain", "plain; charset=utf-8"),
        ),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename*=UTF-8''{name}"),
        ),
        (
            CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox".to_owned(),
        ),
    ];
    Ok((headers, content))
}
