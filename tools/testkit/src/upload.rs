//! Reading a multipart form that holds one file.

use std::convert::Infallible;

use axum::body::Bytes;
use axum::http::{HeaderMap, header};

use crate::ShownFile;

pub struct Upload {
    /// The name of the part that holds the file.
    pub part: String,
    pub file: ShownFile,
    pub fields: Vec<(String, String)>,
}

/// `None` for any other body.
pub async fn read(headers: &HeaderMap, body: &Bytes) -> Option<Upload> {
    let kind = headers.get(header::CONTENT_TYPE)?.to_str().ok()?;
    let body = futures::stream::iter([Ok::<_, Infallible>(body.clone())]);
    let mut form = multer::Multipart::new(body, multer::parse_boundary(kind).ok()?);
    let (mut files, mut fields) = (Vec::new(), Vec::new());
    while let Some(field) = form.next_field().await.ok()? {
        let part = field.name()?.to_owned();
        match field.file_name().map(str::to_owned) {
            Some(name) => {
                let content = field.bytes().await.ok()?.to_vec();
                files.push((part, ShownFile { name, content }));
            }
            None => fields.push((part, field.text().await.ok()?)),
        }
    }
    let [(part, file)] = files.try_into().ok()?;
    Some(Upload { part, file, fields })
}
