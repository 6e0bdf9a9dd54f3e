//! Opening a TCP connection, through the environment's proxy if there is one. The SDK's client and
//! the socket share this, because neither knows about proxies.

use std::error::Error;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;
use tower_service::Service;
use url::Url;

const CONNECT_LIMIT: Duration = Duration::from_secs(8);

pub type DialError = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub struct Dialer {
    tcp: HttpConnector,
    proxies: Arc<Matcher>,
}

impl Dialer {
    pub fn new() -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_LIMIT));
        Self {
            tcp,
            proxies: Arc::new(Matcher::from_env()),
        }
    }

    pub async fn dial(mut self, url: Url) -> Result<TokioIo<TcpStream>, DialError> {
        // Proxies and default ports are known only by the schemes of HTTP.
        let to: Uri = url
            .origin()
            .ascii_serialization()
            .replacen("wss:", "https:", 1)
            .parse()?;
        let proxy = self.proxies.intercept(&to);
        let Some(proxy) = proxy.filter(|_| askbridge_net::may_use_proxy(&url)) else {
            return Ok(self.tcp.call(to).await?);
        };
        let mut tunnel = Tunnel::new(proxy.uri().clone(), self.tcp);
        if let Some(login) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(login.clone());
        }
        Ok(tunnel.call(to).await?)
    }
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = DialError;
    type Future = BoxFuture<'static, Result<Self::Response, DialError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), DialError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, to: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move { dialer.dial(to.to_string().parse()?).await })
    }
}
