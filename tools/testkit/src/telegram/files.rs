//! The files that people send, and how the bot fetches them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Platform, Refusal, State, token};
use crate::download::Hosted;
use crate::{Chat, ShownFile};

const LARGEST_DOWNLOAD: usize = 20 << 20;
const FOLDER: &str = "files";

/// Puts a file in a message, as the kind that a client picks for its name. The text becomes the
/// caption. Unlike Telegram, the stand-in does not recompress a photo.
pub fn attach(state: &mut State, message: &mut Value, chat: &Chat, file: &ShownFile) {
    let fields = message.as_object_mut().expect("a composed message");
    for (from, to) in [("text", "caption"), ("entities", "caption_entities")] {
        let value = fields.remove(from).filter(|value| value != "");
        fields.extend(value.map(|value| (to.to_owned(), value)));
    }
    let mut host = |content: &[u8], mut described: Value| {
        let id = format!("file-{}", state.files.len());
        described["file_id"] = id.as_str().into();
        described["file_unique_id"] = id.as_str().into();
        described["file_size"] = content.len().into();
        let hosted = Hosted::new(&chat.id, &file.name, content);
        state.files.insert(id, hosted);
        described
    };
    let (name, content) = (&file.name, &file.content[..]);
    match name.rsplit('.').next().unwrap_or_default() {
        "png" | "jpg" => {
            message["photo"] = json!([
                host(b"a thumbnail", json!({"width": 90, "height": 60})),
                host(content, json!({"width": 1280, "height": 853})),
                host(b"a preview", json!({"width": 320, "height": 213})),
            ]);
        }
        "ogg" => message["voice"] = host(content, json!({"duration": 2})),
        "mp3" => message["audio"] = host(content, json!({"duration": 2, "file_name": name})),
        "mp4" => {
            let video = json!({"duration": 2, "width": 640, "height": 480, "file_name": name});
            message["video"] = host(content, video);
        }
        _ => message["document"] = host(content, json!({"file_name": name})),
    }
}

pub fn get_file(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let id = body["file_id"].as_str().unwrap_or_default();
    let size = platform
        .state()
        .files
        .get(id)
        .map(|file| file.content.len());
    match size.ok_or_else(|| Refusal::new(400, "invalid file_id"))? {
        size if size > LARGEST_DOWNLOAD => Err(Refusal::new(400, "file is too big")),
        size => Ok(json!({
            "file_id": id, "file_unique_id": id, "file_size": size,
            "file_path": format!("{FOLDER}/{id}"),
        })),
    }
}

/// `path` is what follows `/file/bot`.
pub async fn serve(platform: &Platform, path: &str) -> Response {
    let id = path.strip_prefix(&format!("{}/{FOLDER}/", token()));
    let file = id.and_then(|id| platform.state().files.get(id).cloned());
    let Some(file) = file else {
        platform
            .world
            .violation("a download that getFile did not offer");
        return StatusCode::NOT_FOUND.into_response();
    };
    file.serve(&platform.world).await
}
