//! Accepting connections, and dropping those of slow clients.

use std::net::SocketAddr;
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

use crate::{Failure, Server};

/// Also bounds a request's line and headers together.
const BUFFER_BYTES: usize = 64 << 10;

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
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    (builder
        .timer(TokioTimer::new())
        .header_read_timeout(patience))
    .max_buf_size(BUFFER_BYTES);
    let connection = builder.serve_connection(TokioIo::new(Box::pin(stream)), service);
    let mut connection = std::pin::pin!(connection.with_upgrades());
    if stopping
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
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
