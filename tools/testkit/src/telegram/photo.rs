//! Telegram's rules for a photo.

use serde_json::{Value, json};

use super::Refusal;
use super::content::require;
use crate::ShownFile;

/// The sizes that Telegram makes of a photo. Only a PNG's header can be read here.
pub fn sizes(file: &ShownFile) -> Result<Value, Refusal> {
    let content = &file.content;
    let number = |at: usize| {
        let bytes = content.get(at..at + 4)?.try_into().ok()?;
        Some(u64::from(u32::from_be_bytes(bytes)))
    };
    let is_png = content.starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    let size = number(16).zip(number(20)).filter(|_| is_png);
    let (width, height) = size.ok_or_else(|| Refusal::new(400, "IMAGE_PROCESS_FAILED"))?;
    require(content.len() <= 10 << 20, "file is too big for a photo")?;
    require(
        width + height <= 10_000 && width.max(height) <= 20 * width.min(height),
        "PHOTO_INVALID_DIMENSIONS",
    )?;
    Ok(json!([{"file_id": "photo", "file_unique_id": "p", "width": width, "height": height}]))
}
