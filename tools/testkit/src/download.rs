//! Serving a person's file, with the faults that a download can meet.

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::{Call, Fault, World};

/// What a download is called in a recording. It is no method of any platform's API.
pub const METHOD: &str = "download";

/// A file that a person sent.
#[derive(Clone)]
pub struct Hosted {
    pub chat: String,
    pub name: String,
    pub content: Bytes,
}

impl Hosted {
    pub fn new(chat: &str, name: &str, content: &[u8]) -> Self {
        Self {
            chat: chat.to_owned(),
            name: name.to_owned(),
            content: Bytes::copy_from_slice(content),
        }
    }

    pub fn media_type(&self) -> &'static str {
        match self.name.rsplit('.').next().unwrap_or_default() {
            "png" => "image/png",
            "jpg" => "image/jpeg",
            "ogg" => "audio/ogg",
            "mp3" => "audio/mpeg",
            "mp4" => "video/mp4",
            "txt" => "text/plain",
            "html" => "text/html",
            _ => "application/octet-stream",
        }
    }

    /// The response gives no length, so that only counting can keep a download within its limit.
    pub async fn serve(self, world: &World) -> Response {
        let fault = world.receive(Call::Download, Some(&self.chat), METHOD, &Value::Null);
        match fault {
            Some(Fault::RateLimit(wait)) => {
                let wait = [(header::RETRY_AFTER, wait.as_secs_f64().ceil().to_string())];
                return (StatusCode::TOO_MANY_REQUESTS, wait).into_response();
            }
            Some(Fault::Down) => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
            Some(Fault::Blocked | Fault::Unauthorised | Fault::RefuseFiles) => {
                return StatusCode::FORBIDDEN.into_response();
            }
            Some(Fault::Redirect(port)) => {
                return Redirect::temporary(&format!("http://127.0.0.1:{port}/")).into_response();
            }
            Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
            _ => {}
        }
        let media_type = [(header::CONTENT_TYPE, self.media_type())];
        let mut first = self.content;
        let second = first.split_off(first.len() / 2);
        let second = async move {
            tokio::task::yield_now().await;
            match fault {
                Some(Fault::DropAfter) => Err(std::io::Error::other("dropped on purpose")),
                _ => Ok(second),
            }
        };
        let halves = stream::iter([Ok(first)]).chain(stream::once(second));
        (media_type, Body::from_stream(halves)).into_response()
    }
}
