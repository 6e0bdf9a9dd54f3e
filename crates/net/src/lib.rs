//! What all outgoing connections share: when they use a proxy, and the words for their failure.

use std::error::Error;
use std::{fmt, io};

use reqwest::ClientBuilder;
use reqwest::redirect::Policy;
use rustls::CertificateError;
use url::{Host, Url};

const USER_AGENT: &str = concat!("askbridge/", env!("CARGO_PKG_VERSION"));

/// Why no connection was made. It holds nothing of the address, so it may be logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoConnection {
    UnknownAuthority,
    CertificateOutOfDate,
    BadCertificate,
    Other,
}

/// Starts a client for requests to this URL's host. It trusts the system's certificate authorities,
/// and follows no redirect, which could lead a token elsewhere.
pub fn client(to: &Url) -> ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        // Reading the system's store would slow down every command that calls a local bridge.
        .tls_built_in_native_certs(to.scheme() == "https");
    if may_use_proxy(to) {
        builder
    } else {
        builder.no_proxy()
    }
}

/// A proxy cannot reach this machine, and must not see the tokens in a plain request.
pub fn may_use_proxy(to: &Url) -> bool {
    matches!(to.scheme(), "https" | "wss") && !is_loopback(to)
}

/// Whether the URL's host is this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

impl NoConnection {
    pub fn of(error: &(dyn Error + 'static)) -> Self {
        if let Some(rustls::Error::InvalidCertificate(fault)) = error.downcast_ref() {
            return match fault {
                CertificateError::UnknownIssuer => Self::UnknownAuthority,
                CertificateError::ExpiredContext { .. }
                | CertificateError::NotValidYetContext { .. } => Self::CertificateOutOfDate,
                _ => Self::BadCertificate,
            };
        }
        // The `source` of an I/O error skips the error that it wraps.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Self::of(wrapped),
            None => error.source().map_or(Self::Other, Self::of),
        }
    }
}

impl fmt::Display for NoConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownAuthority => {
                "its certificate is from an unknown authority; add that authority to the system's \
                 store, or name its file in SSL_CERT_FILE"
            }
            Self::CertificateOutOfDate => {
                "its certificate has expired or is not valid yet; check this machine's clock"
            }
            Self::BadCertificate => "its certificate is not valid for it; check the address",
            Self::Other => "check the network, the address and HTTPS_PROXY",
        })
    }
}
