//! Fetching a person's file over HTTP, from permitted hosts only, and within the limit on its size.

use std::time::Duration;

use askbridge_core::limits;
use askbridge_net::NoConnection;
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use url::Url;

use crate::{ChannelError, DOWNLOAD_LIMIT, ErrorKind, RemoteFile, Scope};

const MOST_REDIRECTS: usize = 3;
const CONNECT_LIMIT: Duration = Duration::from_secs(8);
const DEFAULT_WAIT: u64 = 5;
const LONGEST_WAIT: u64 = 3600;

/// Where a connection's files may come from.
pub struct FileHosts<'a> {
    /// The platform's own domains. Each covers its subdomains, over HTTPS.
    pub domains: &'a [&'a str],
    pub api_url: Option<&'a Url>,
}

pub struct Download {
    pub content: Vec<u8>,
    /// Whether the host sent it as a web page.
    pub is_html: bool,
}

/// Runs all the calls of one download within its time limit. A file that is known to be too large
/// is refused without any.
pub async fn within_limits(
    file: &RemoteFile,
    calls: impl Future<Output = Result<Vec<u8>, ChannelError>>,
) -> Result<Vec<u8>, ChannelError> {
    check_size(file.size.unwrap_or(0))?;
    let result = tokio::time::timeout(DOWNLOAD_LIMIT, calls).await;
    result.unwrap_or_else(|_| Err(not_sent("the file did not arrive in time")))
}

impl FileHosts<'_> {
    /// Fetches `url`, and follows redirects among these hosts. Each request carries `token`.
    pub async fn get(&self, mut url: Url, token: Option<&str>) -> Result<Download, ChannelError> {
        for _ in 0..=MOST_REDIRECTS {
            if !self.allow(&url) {
                return Err(refused(
                    "the file is on a host that is neither the platform's nor api_url",
                ));
            }
            let response = request(&url, token).await?;
            if !response.status().is_redirection() {
                return read(response).await;
            }
            let next = header(&response, &LOCATION).and_then(|next| url.join(next).ok());
            url = next.ok_or_else(|| refused("the file's host redirects to nowhere"))?;
        }
        Err(refused("the file's host redirects too often"))
    }

    fn allow(&self, url: &Url) -> bool {
        let is_under = |domain: &str| {
            let before = url.domain().and_then(|host| host.strip_suffix(domain));
            before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
        };
        let api_domain = self.api_url.and_then(Url::domain);
        let mut domains = self.domains.iter().copied().chain(api_domain);
        self.api_url.is_some_and(|api| api.origin() == url.origin())
            || (url.scheme() == "https" && url.port().is_none() && domains.any(is_under))
    }
}

async fn request(url: &Url, token: Option<&str>) -> Result<Response, ChannelError> {
    let client = askbridge_net::client(url).connect_timeout(CONNECT_LIMIT);
    let mut request = client.build().map_err(broken)?.get(url.clone());
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    request.send().await.map_err(broken)
}

async fn read(mut response: Response) -> Result<Download, ChannelError> {
    if response.status() != StatusCode::OK {
        return Err(unsuccessful(&response));
    }
    let declared = response.content_length().unwrap_or(0);
    check_size(declared.try_into().unwrap_or(usize::MAX))?;
    let media_type = header(&response, &CONTENT_TYPE).unwrap_or_default();
    let is_html = media_type.to_ascii_lowercase().starts_with("text/html");
    let mut content = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        check_size(content.len() + chunk.len())?;
        content.extend_from_slice(&chunk);
    }
    Ok(Download { content, is_html })
}

fn check_size(size: usize) -> Result<(), ChannelError> {
    if size > limits::ATTACHMENT_BYTES {
        let most = limits::ATTACHMENT_BYTES >> 20;
        return Err(refused(format!("the file is over {most} MiB")));
    }
    Ok(())
}

fn unsuccessful(response: &Response) -> ChannelError {
    let status = response.status().as_u16();
    let reason = format!("the file's host answered HTTP {status}");
    match status {
        429 => {
            let wait = header(response, &RETRY_AFTER).and_then(|wait| wait.parse().ok());
            let wait = wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT);
            ChannelError::rate_limited(Duration::from_secs(wait), Scope::Connection)
        }
        408 | 500.. => not_sent(reason),
        _ => refused(reason),
    }
}

/// The error itself is left out, since it holds the URL, which may hold a token.
fn broken(error: reqwest::Error) -> ChannelError {
    if error.is_connect() {
        let cause = NoConnection::of(&error);
        not_sent(format!("cannot connect to the file's host: {cause}"))
    } else {
        not_sent("the connection to the file's host broke off")
    }
}

fn header<'a>(response: &'a Response, name: &HeaderName) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn refused(reason: impl Into<String>) -> ChannelError {
    ChannelError::new(ErrorKind::Refused, reason)
}

fn not_sent(reason: impl Into<String>) -> ChannelError {
    ChannelError::new(ErrorKind::NotSent, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_platforms_domains_and_api_url_are_allowed() {
        let (local, own) = (
            Some("http://127.0.0.1:81/api"),
            Some("https://b.example/api"),
        );
        for (api_url, url, is_allowed) in [
            (None, "https://a.example/f", true),
            (None, "https://files.a.example/f", true),
            (None, "http://files.a.example/f", false),
            (None, "https://files.a.example:8443/f", false),
            (None, "https://nota.example/f", false),
            (None, "https://a.example.b.example/f", false),
            (None, "https://a.example@b.example/f", false),
            (None, "file:///a.example", false),
            (local, "http://127.0.0.1:81/f", true),
            (local, "http://127.0.0.1:82/f", false),
            (own, "https://files.b.example/f", true),
            (own, "http://b.example/f", false),
        ] {
            let api_url = api_url.map(|url| Url::parse(url).unwrap());
            let hosts = FileHosts {
                domains: &["a.example"],
                api_url: api_url.as_ref(),
            };
            assert_eq!(hosts.allow(&url.parse().unwrap()), is_allowed, "{url}");
        }
    }
}
