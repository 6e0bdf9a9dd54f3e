//! Checking a request's `Host` and `Origin`, so that no other site's page can pass for the bridge's
//! own.

use axum::http::HeaderMap;
use axum::http::header::{HOST, HeaderName, ORIGIN};
use url::{Host, Url};

use crate::Failure;

#[derive(Clone, Debug)]
pub struct Site {
    /// The configured `public_url`, if there is one.
    pub public: Option<Url>,
    /// The port that the bridge listens on.
    pub port: u16,
}

impl Site {
    /// Refuses a request that a browser sent under another site's name, or from its page.
    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let text = |name: HeaderName| headers.get(name).map(|h| h.to_str().unwrap_or_default());
        let addressed = text(HOST)
            .and_then(|host| Url::parse(&format!("http://{host}")).ok())
            .filter(|url| self.is_own_host(url))
            .ok_or_else(|| {
                Failure::forbidden(
                    "the bridge does not go by this `Host`; set `public_url` under [server]",
                )
            })?;
        let is_own = |origin: Url| {
            let mut own = self.public.iter().chain([&addressed]);
            own.any(|url| url.origin() == origin.origin())
        };
        if text(ORIGIN).is_none_or(|origin| Url::parse(origin).is_ok_and(is_own)) {
            Ok(())
        } else {
            Err(Failure::forbidden(
                "this `Origin` is not the bridge's own address or its `public_url`",
            ))
        }
    }

    /// Whether the host is the bridge's own. Any IP address is accepted, because someone else can
    /// point only a name at this machine.
    fn is_own_host(&self, addressed: &Url) -> bool {
        match addressed.host() {
            Some(Host::Domain(name)) => {
                name == "localhost" || self.public.iter().any(|url| url.host_str() == Some(name))
            }
            address => address.is_some(),
        }
    }
}
