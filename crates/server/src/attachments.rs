//! Uploading a file for a later request to name, and downloading an ask's attachments and files.

use std::sync::Arc;

use askbridge_api::{Mistake, UploadView, check_file_name};
use askbridge_core::{Attachment, limits};
use askbridge_engine::Error;
use axum::Json;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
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
    let content = extract::bytes(&server, request, limits::ATTACHMENT_BYTES).await?;
    let name = parameters.text("name").unwrap_or_default();
    check_file_name(&name).map_err(|mend| vec![Mistake::new("/name", mend)])?;
    if content.is_empty() {
        return Err(vec![Mistake::new("", "the body is empty; send the file itself")].into());
    }
    let uploaded = server.engine.asks.upload(&caller, name, content).await?;
    let view = UploadView {
        id: uploaded.id,
        attachment: (&uploaded.attachment).into(),
        expires_at: uploaded.keep_until.to_string(),
    };
    Ok((StatusCode::CREATED, Json(view)))
}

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
    Ok(as_download(&attachment, content))
}

pub async fn download_file(
    State(server): State<Arc<Server>>,
    Authorised(caller): Authorised,
    path: Result<Path<(String, String)>, PathRejection>,
) -> Result<impl IntoResponse, Failure> {
    let Path((name, sha256)) = path.map_err(|_| Error::NotFound)?;
    let (file, content) = server.engine.asks.file(&caller, &name, &sha256).await?;
    Ok(as_download(&file, content))
}

/// A sandboxed download, because the content is from outside and this origin is also the inbox's.
fn as_download(attachment: &Attachment, content: Vec<u8>) -> Response {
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
    (headers, content).into_response()
}
