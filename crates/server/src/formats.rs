//! The `format` parameter of `GET /v1/asks/{id}`.

use askbridge_api::{AskView, Format, Formatted};
use askbridge_core::Ask;
use axum::Json;
use axum::response::{IntoResponse, Response};

use crate::Failure;
use crate::extract::Parameters;

pub fn wanted(parameters: &mut Parameters) -> Option<Format> {
    let names = format!("one of {}", Format::ALL.map(Format::name).join(", "));
    parameters.parsed("format", &names, Format::parse)
}

pub fn respond(ask: &Ask, format: Option<Format>) -> Result<Response, Failure> {
    let view = AskView::from(ask);
    match format.map(|format| format.render(&view)) {
        None => Ok(Json(view).into_response()),
        Some(Some(Formatted::Json(json))) => Ok(Json(json).into_response()),
        Some(Some(Formatted::Text(text))) => Ok(text.into_response()),
        Some(None) => {
            let status = ask.status().name();
            let detail = format!("the ask is {status}, and this format can only show answers");
            Err(Failure::conflict("not_answered", detail, ask))
        }
    }
}
