//! A sign-in's secret, in two halves.
//!
//! One half is an HttpOnly cookie, which scripts cannot read. The other, the key, stays in the
//! page's own storage and is sent by its script. Cookies go to every port of a host, an agent's
//! development server included, and ride along on forged requests; the key does neither.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, ORIGIN};
use axum::http::request::Parts;

use crate::Site;

const KEY_HEADER: &str = "x-askbridge-key";
/// The query parameter that carries the key for `EventSource`, which cannot send a header.
const KEY_PARAMETER: &str = "inbox_key=";

pub fn secret(parts: &Parts, site: &Site) -> Option<String> {
    let name = format!("{}=", name(site));
    let headers = parts.headers.get_all(COOKIE).into_iter();
    let mut cookies = headers
        .filter_map(|h| h.to_str().ok())
        .flat_map(|line| line.split(';'));
    let cookie = cookies.find_map(|cookie| cookie.trim().strip_prefix(&name))?;
    let key = match parts.headers.get(KEY_HEADER) {
        Some(header) => header.to_str().ok()?,
        None => parts
            .uri
            .query()?
            .split('&')
            .find_map(|p| p.strip_prefix(KEY_PARAMETER))?,
    };
    let is_halved = cookie.len() == key.len();
    (is_halved && site.admit(&parts.headers).is_ok()).then(|| format!("{cookie}{key}"))
}

/// Splits a secret into the cookie's half and the key.
pub fn halves(secret: &str) -> (&str, &str) {
    secret.split_at(secret.len() / 2)
}

/// The value of `Set-Cookie`, in reply to a POST with these headers.
pub fn set(site: &Site, request: &HeaderMap, value: &str, max_age: Duration) -> String {
    let is_secure = match request.get(ORIGIN) {
        Some(origin) => origin.as_bytes().starts_with(b"https:"),
        None => site.public.iter().any(|url| url.scheme() == "https"),
    };
    format!(
        "{}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}",
        name(site),
        max_age.as_secs(),
        if is_secure { "; Secure" } else { "" },
    )
}

/// The cookie's name. It includes the port, or two bridges on one host would sign each other's
/// people out.
fn name(site: &Site) -> String {
    let public = site
        .public
        .as_ref()
        .and_then(|url| url.port_or_known_default());
    format!("askbridge_{}", public.unwrap_or(site.port))
}
