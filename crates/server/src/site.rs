//! The names that the bridge goes by, so that a page from another site cannot use it.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{HOST, ORIGIN};
use axum::http::request::Parts;
use url::{Host, Url};

use crate::{Failure, Server};

/// A request whose `Host` is the bridge's own, as is its `Origin` if it has one.
pub struct OwnSite;

impl FromRequestParts<Arc<Server>> for OwnSite {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        let public = server.public_url.as_ref();
        let header = |name| (parts.headers.get(name)).map(|h| h.to_str().unwrap_or_default());
        let host = header(HOST).or_else(|| Some(parts.uri.authority()?.as_str()));
        let addressed = (host.and_then(|host| Url::parse(&format!("http://{host}")).ok()))
            .filter(|url| is_own_host(url, public))
            .ok_or_else(|| {
                Failure::forbidden(
                    "the bridge does not go by this `Host`; set `public_url` under [server]",
                )
            })?;
        let is_own = |origin: Url| {
            let mut own = public.into_iter().chain([&addressed]);
            own.any(|url| url.origin() == origin.origin())
        };
        match header(ORIGIN).is_none_or(|origin| Url::parse(origin).is_ok_and(is_own)) {
            true => Ok(Self),
            false => Err(Failure::forbidden(
                "this `Origin` is not the bridge's own address or its `public_url`",
            )),
        }
    }
}

/// Only a name can be pointed at this machine by someone else, so any IP address will do.
fn is_own_host(addressed: &Url, public: Option<&Url>) -> bool {
    match addressed.host() {
        Some(Host::Domain(name)) => {
            name == "localhost" || public.is_some_and(|url| url.host_str() == Some(name))
        }
        address => address.is_some(),
    }
}
