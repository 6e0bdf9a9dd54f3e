//! Taking a long wait out of hyper, which holds 16 kB of buffers for each connection.
//!
//! The handler goes on as it was. Its reply is written here, and ends the connection.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, ready};
use std::time::{Duration, SystemTime};

use axum::body::to_bytes;
use axum::extract::FromRequestParts;
use axum::http::HeaderValue;
use axum::http::header::{CONNECTION, CONTENT_LENGTH};
use axum::http::request::Parts;
use axum::response::Response;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Beside a wait this long, a new connection for the next request costs nothing.
const PARK_AFTER: Duration = Duration::from_millis(500);

pub type Replying = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

/// Lets a request's handler say that it is only waiting.
#[derive(Clone, Default)]
pub struct Parking(Arc<AtomicBool>);

/// A connection's request under way, kept where it can outlive hyper's state.
#[derive(Default)]
pub struct UnderWay(Mutex<Option<(Parking, Replying)>>);

impl Parking {
    /// Only for a handler that has read its request whole, and whose reply is no stream.
    pub async fn during<T>(&self, mut wait: Pin<&mut impl Future<Output = T>>) -> T {
        if let Ok(ended) = tokio::time::timeout(PARK_AFTER, &mut wait).await {
            return ended;
        }
        self.0.store(true, Relaxed);
        wait.await
    }
}

impl<S: Sync> FromRequestParts<S> for Parking {
    type Rejection = Infallible;

    /// Under any listener but ours, nothing comes of it.
    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.remove().unwrap_or_default())
    }
}

impl UnderWay {
    /// Returns what hyper is to poll in place of `replying`.
    pub fn begin(
        self: Arc<Self>,
        parking: Parking,
        replying: Replying,
    ) -> impl Future<Output = Result<Response, Infallible>> {
        *self.lock() = Some((parking, replying));
        poll_fn(move |context| {
            let mut request = self.lock();
            let Some((_, replying)) = request.as_mut() else {
                return Poll::Pending;
            };
            let reply = ready!(replying.as_mut().poll(context));
            *request = None;
            Poll::Ready(reply)
        })
    }

    /// Drives `connection` to its end, or until its request may be parked.
    pub async fn until_parked(&self, mut connection: impl Future + Unpin) -> Option<Replying> {
        poll_fn(|context| {
            if Pin::new(&mut connection).poll(context).is_ready() {
                return Poll::Ready(None);
            }
            // The handler runs inside that poll, so it needs no waker of its own to say so.
            match self.lock().take_if(|(parking, _)| parking.0.load(Relaxed)) {
                Some((_, replying)) => Poll::Ready(Some(replying)),
                None => Poll::Pending,
            }
        })
        .await
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Parking, Replying)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sends the reply when it comes, unless the client hangs up first.
pub async fn finish(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    replying: Replying,
) -> io::Result<()> {
    // What a client sends ahead is dropped. The reply's `connection: close` has it sent again.
    let hung_up = async { while stream.read(&mut [0; 64]).await.is_ok_and(|read| read > 0) {} };
    let Ok(response) = tokio::select! {
        biased;
        response = replying => response,
        () = hung_up => return Ok(()),
    };
    stream.write_all(&Box::pin(encode(response)).await?).await?;
    stream.shutdown().await
}

async fn encode(response: Response) -> io::Result<Vec<u8>> {
    let (mut head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.map_err(io::Error::other)?;
    let headers = &mut head.headers;
    // The reply to `HEAD` has a length and no body.
    headers.entry(CONTENT_LENGTH).or_insert(body.len().into());
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    let date = httpdate::fmt_http_date(SystemTime::now());
    let status = format!("HTTP/1.1 {}\r\ndate: {date}\r\n", head.status);
    let lines = headers
        .iter()
        .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
    let parts = [status.as_bytes()].into_iter().chain(lines);
    Ok(parts
        .chain([b"\r\n", &body[..]])
        .collect::<Vec<_>>()
        .concat())
}
