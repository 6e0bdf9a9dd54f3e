//! Accepting connections, and dropping those of slow clients.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::parking::{self, Parking, Replying, UnderWay};
use crate::{Failure, Server};

/// Also bounds a request's line and headers together.
const BUFFER_BYTES: usize = 64 << 10;

type Stream = Pin<Box<TimeoutWriter<TcpStream>>>;

/// Serves until `stopping`, and then until the requests under way have been answered.
pub async fn listen(
    server: Arc<Server>,
    listener: TcpListener,
    router: Router,
    stopping: CancellationToken,
) {
    let (router, connections) = (router.with_state::<()>(()), TaskTracker::new());
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) if connections.len() >= server.limits.connections => {
                server.engine.metrics().refused("connections");
                refuse(stream);
            }
            Ok((stream, peer)) => {
                let patience = server.limits.slow_client;
                connections.spawn(converse(
                    stream,
                    peer,
                    router.clone(),
                    patience,
                    stopping.clone(),
                ));
            }
            // Out of file descriptors, most likely, and trying again at once would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    patience: Duration,
    stopping: CancellationToken,
) {
    stream.set_nodelay(true).ok();
    let mut stream = Box::pin(TimeoutWriter::new(stream));
    stream.as_mut().set_timeout_pinned(Some(patience));
    // Boxed, so that a parked request does not keep the room for it.
    let parked = Box::pin(serve(stream, peer, router, patience, stopping)).await;
    if let Some((stream, replying)) = parked {
        parking::finish(stream, replying).await.ok();
    }
}

/// Until the connection ends, or a request on it is parked.
async fn serve(
    stream: Stream,
    peer: SocketAddr,
    router: Router,
    patience: Duration,
    stopping: CancellationToken,
) -> Option<(Stream, Replying)> {
    let (router, under_way) = (TowerToHyperService::new(router), Arc::<UnderWay>::default());
    let service = service_fn(|mut request: hyper::Request<Incoming>| {
        let parking = Parking::default();
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(parking.clone());
        Arc::clone(&under_way).begin(parking, Box::pin(router.call(request)))
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(BUFFER_BYTES);
    let connection = builder.serve_connection(TokioIo::new(stream), service);
    let mut connection = connection.with_upgrades();
    let serving = under_way.until_parked(&mut connection);
    let Some(parked) = stopping.run_until_cancelled(serving).await else {
        Pin::new(&mut connection).graceful_shutdown();
        connection.await.ok();
        return None;
    };
    Some((connection.into_parts()?.io.into_inner(), parked?))
}

/// Spends no task on it: the reply fits any socket's buffer.
fn refuse(stream: TcpStream) {
    use std::io::{Read, Write};
    let failure = Failure::busy(
        "this node has its most `connections`; try again, or raise that under [limits]",
    );
    let body = serde_json::json!(failure.problem()).to_string();
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\n\
         retry-after: 1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    if let Ok(mut stream) = stream.into_std() {
        // Closing with the request unread would reset the connection, and lose the reply.
        let _read = stream.read(&mut [0; 8192]);
        stream.write_all(reply.as_bytes()).ok();
    }
}
