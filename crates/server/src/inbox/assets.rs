//! The page's files, which live in the binary.

use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};

use crate::Failure;
use crate::extract::PathParameter;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../assets/", $name)))),*]
    };
}

pub const FILES: &[(&str, &str)] = files![
    "admin.js",
    "aim.js",
    "answers.js",
    "api.js",
    "app.js",
    "attention.js",
    "bulk.js",
    "conversation.js",
    "drafts.js",
    "fields.js",
    "files.js",
    "form.js",
    "gate.js",
    "history.js",
    "icon.svg",
    "keys.js",
    "opened.js",
    "outcome.js",
    "pane.js",
    "plot.js",
    "prose.js",
    "question.js",
    "route.js",
    "row.js",
    "search.js",
    "sign-in.js",
    "state.js",
    "stream.js",
    "style.css",
    "text-file.js",
    "view.js",
    "waiting.js",
    "words.js",
];

pub async fn page() -> Html<&'static str> {
    Html(include_str!("../../assets/index.html"))
}

pub async fn file(PathParameter(name): PathParameter) -> Result<impl IntoResponse, Failure> {
    let found = FILES.iter().find(|(known, _)| *known == name);
    let (_, content) = found.ok_or_else(Failure::no_such_route)?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, kind)], *content))
}
