//! One Socket Mode connection.
//!
//! The SDK's listener is not used. It reconnects for ever and only logs why, so a bad token would
//! never be reported, and its tasks outlive the future that started them.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind};
use askbridge_net::{NoConnection, is_loopback};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, client_async_tls_with_config};
use url::Url;

use crate::api::{self, Api};
use crate::classify;
use crate::dial::DialError;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// How long a socket is still read after Slack warns that it will close it. Slack does so about ten
/// seconds after the warning.
const CLOSING_GRACE: Duration = Duration::from_secs(15);
/// How long Slack may take to answer a probe's ping, or the closing of a socket.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);
/// Slack waits three seconds for an acknowledgement, and this leaves time for the way there and back.
const RESPONSE_LIMIT: Duration = Duration::from_millis(2500);
const PINGS_BEFORE_GIVING_UP: u32 = 3;

type Stream = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub enum Signal {
    /// Slack's greeting, with the number of sockets that the app has open.
    Hello(u64),
    Envelope(Value, Ack),
    /// Slack will close this socket soon, and another should take over.
    Refresh,
    /// Slack has answered a ping that was sent after the probe with this number began.
    Pong(u64),
    /// The socket has been read to its end, after a refresh.
    Closed,
}

/// Acknowledges an envelope on the socket that brought it.
pub struct Ack {
    pub id: String,
    socket: UnboundedSender<Frame>,
    arrived_at: Instant,
}

impl Ack {
    pub fn send(self) {
        // If the socket has closed, Slack repeats an event, or shows a warning to the person who
        // pressed.
        self.write(&json!({"envelope_id": self.id}));
    }

    /// Acknowledges with something to show, and returns whether Slack can still show it.
    pub fn respond(self, payload: Value) -> bool {
        self.write(&json!({"envelope_id": self.id, "payload": payload}))
            && self.arrived_at.elapsed() < RESPONSE_LIMIT
    }

    fn write(&self, frame: &Value) -> bool {
        self.socket.send(Frame::text(frame.to_string())).is_ok()
    }
}

/// Opens a socket and reads it to its end, which is `Ok` only after a [`Signal::Closed`]. Its signals
/// carry `id`, and it pings whenever `latest_probe` changes.
pub async fn run(
    api: &Api,
    id: u64,
    signals: UnboundedSender<(u64, Signal)>,
    latest_probe: watch::Receiver<u64>,
    silence_limit: Duration,
) -> Result<(), ChannelError> {
    let mut socket = Socket {
        id,
        stream: connect(api).await?,
        signals,
        latest_probe,
        close_at: None,
    };
    socket.read_until_closed(silence_limit).await?;
    if socket.close_at.is_none() {
        return Err(lost("the socket to Slack was closed"));
    }
    socket.signal(Signal::Closed)
}

struct Socket {
    id: u64,
    stream: Stream,
    signals: UnboundedSender<(u64, Signal)>,
    latest_probe: watch::Receiver<u64>,
    close_at: Option<Instant>,
}

impl Socket {
    /// Fails if the socket goes silent, even after a refresh, since it may have swallowed input.
    async fn read_until_closed(&mut self, silence_limit: Duration) -> Result<(), ChannelError> {
        let (acks, mut to_send) = mpsc::unbounded_channel();
        let ping_every = silence_limit / PINGS_BEFORE_GIVING_UP;
        let mut ping_at = Instant::now() + ping_every;
        let mut give_up_at = Instant::now() + silence_limit;
        let mut is_closing = false;
        let silent = || lost("the socket to Slack went silent");
        loop {
            let close_at = self.close_at.filter(|_| !is_closing);
            let outgoing = tokio::select! {
                biased;
                Some(ack) = to_send.recv() => ack,
                frame = self.stream.next() => {
                    give_up_at = Instant::now() + silence_limit;
                    match frame {
                        Some(Ok(Frame::Text(text))) => self.handle_frame(&text, &acks)?,
                        Some(Ok(Frame::Pong(echo))) => {
                            if let Ok(number) = echo[..].try_into() {
                                self.signal(Signal::Pong(u64::from_be_bytes(number)))?;
                            }
                        }
                        Some(Ok(Frame::Close(_)) | Err(_)) | None => return Ok(()),
                        Some(Ok(_)) => {}
                    }
                    continue;
                }
                () = sleep_until(give_up_at) => return Err(silent()),
                Ok(()) = self.latest_probe.changed() => {
                    give_up_at = give_up_at.min(Instant::now() + ANSWER_LIMIT);
                    self.ping()
                }
                () = sleep_until(ping_at) => {
                    ping_at = Instant::now() + ping_every;
                    self.ping()
                }
                () = sleep_until(close_at.unwrap_or(ping_at)), if close_at.is_some() => {
                    is_closing = true;
                    give_up_at = give_up_at.min(Instant::now() + ANSWER_LIMIT);
                    Frame::Close(None)
                }
            };
            // A socket that takes nothing more may still hold input, so it is read to its end.
            let sent = timeout(silence_limit, self.stream.send(outgoing)).await;
            drop(sent.map_err(|_| silent())?);
        }
    }

    fn ping(&self) -> Frame {
        Frame::Ping(self.latest_probe.borrow().to_be_bytes().to_vec().into())
    }

    fn signal(&self, signal: Signal) -> Result<(), ChannelError> {
        self.signals
            .send((self.id, signal))
            .map_err(|_| lost("the bridge stopped listening"))
    }

    fn handle_frame(
        &mut self,
        text: &str,
        acks: &UnboundedSender<Frame>,
    ) -> Result<(), ChannelError> {
        let frame: Value = serde_json::from_str(text).unwrap_or_default();
        let signal = match (frame["type"].as_str(), frame["envelope_id"].as_str()) {
            (_, Some(id)) => {
                let ack = Ack {
                    id: id.to_owned(),
                    socket: acks.clone(),
                    arrived_at: Instant::now(),
                };
                Signal::Envelope(frame, ack)
            }
            (Some("hello"), _) => Signal::Hello(frame["num_connections"].as_u64().unwrap_or(1)),
            (Some("disconnect"), _) if self.close_at.is_none() => {
                check_disconnect_reason(frame["reason"].as_str())?;
                self.close_at = Some(Instant::now() + CLOSING_GRACE);
                Signal::Refresh
            }
            _ => return Ok(()),
        };
        self.signal(signal)
    }
}

fn check_disconnect_reason(disconnect_reason: Option<&str>) -> Result<(), ChannelError> {
    match disconnect_reason {
        Some("link_disabled") => Err(classify::misconfigured(
            "link_disabled: Socket Mode is off: turn it on in the app's settings",
        )),
        Some("too_many_websockets") => Err(lost(
            "too_many_websockets: other programs use this Slack app: give each its own",
        )),
        _ => Ok(()),
    }
}

async fn connect(api: &Api) -> Result<Stream, ChannelError> {
    let url = api::in_time(api.socket_url()).await;
    let url = url.map_err(classify::without_effect)?;
    if !is_allowed(&url, api.api_url.as_ref()) {
        return Err(classify::misconfigured(
            "the socket address is not on api_url's host, or is not encrypted: check api_url",
        ));
    }
    let tls = Some(Connector::Rustls(api.tls.clone()));
    let opening = async {
        let tcp = api.dialer.clone().dial(url.clone()).await?.into_inner();
        Ok::<_, DialError>(client_async_tls_with_config(url.as_str(), tcp, None, tls).await?)
    };
    let cause = match timeout(HANDSHAKE_LIMIT, opening).await {
        Ok(Ok((stream, _))) => return Ok(stream),
        Ok(Err(error)) => NoConnection::of(&*error),
        Err(_) => NoConnection::Other,
    };
    Err(lost(&format!("cannot open a socket to Slack: {cause}")))
}

/// Whether a socket or an upload may use this URL. It must be encrypted, unless `api_url` is not.
/// With `api_url` set, it must also be on that host or a subdomain, as Slack's own are under
/// `slack.com`.
pub fn is_allowed(socket: &Url, api_url: Option<&Url>) -> bool {
    let is_encrypted = matches!(socket.scheme(), "wss" | "https");
    let Some(api_url) = api_url else {
        return is_encrypted;
    };
    let is_under = socket
        .domain()
        .zip(api_url.domain())
        .is_some_and(|(socket, api)| socket.ends_with(&format!(".{api}")));
    let same_host = socket.host() == api_url.host() || is_loopback(socket) && is_loopback(api_url);
    (is_encrypted || api_url.scheme() == "http") && (same_host || is_under)
}

pub fn lost(reason: &str) -> ChannelError {
    ChannelError::new(ErrorKind::NotSent, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_stays_with_api_url() {
        for (socket, api_url, allowed) in [
            ("wss://ws.a.example/link", None, true),
            ("ws://ws.a.example/link", None, false),
            (
                "ws://localhost:2/link",
                Some("http://127.0.0.1:1/api"),
                true,
            ),
            ("wss://ws.a.example/", Some("http://127.0.0.1:1/api"), false),
            ("wss://ws.a.example/", Some("https://a.example/api"), true),
            ("wss://wsa.example/", Some("https://a.example/api"), false),
            ("ws://a.example/", Some("https://a.example/api"), false),
        ] {
            let api_url = api_url.map(|url| Url::parse(url).unwrap());
            let verdict = is_allowed(&socket.parse().unwrap(), api_url.as_ref());
            assert_eq!(verdict, allowed, "{socket}");
        }
    }
}
