//! Accepting connections, and dropping those of slow clients.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use futures::TryFutureExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::meter::ConnectionSlot;
use crate::strangers::{Stranger, Strangers};
use crate::{Failure, Server, inbox};

/// The most that a connection buffers. This also bounds a request's line and headers together.
const BUFFER_BYTES: usize = 64 << 10;

/// Serves until `stopping`, and then until the requests under way have been answered.
pub async fn listen(
    server: Arc<Server>,
    listener: TcpListener,
    router: Router,
    stopping: CancellationToken,
) {
    let (router, connections) = (router.with_state::<()>(()), TaskTracker::new());
    let mut strangers = Strangers::default();
    let ending = inbox::end_lapsed_sign_ins(Arc::clone(&server));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(ending));
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _))
                if connections.len() >= server.limits.connections && !strangers.close_oldest() =>
            {
                server.engine.monitor.count_refusal("connections");
                refuse(stream);
            }
            Ok((stream, peer)) => {
                let (slot, has_stream) = (ConnectionSlot::default(), Arc::default());
                let weak_slot = Arc::downgrade(&slot.0);
                let task = connections.spawn(serve_connection(
                    stream,
                    peer,
                    slot,
                    Arc::clone(&has_stream),
                    router.clone(),
                    server.limits.slow_client,
                    stopping.clone(),
                ));
                strangers.add(Stranger {
                    since: Instant::now(),
                    slot: weak_slot,
                    has_stream,
                    task: task.abort_handle(),
                });
            }
            // The process is probably out of file descriptors, and trying again at once would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// Serves requests until the client hangs up or is too slow, or until `stopping`.
///
/// `slow_client` limits only the reading of headers and a blocked write, so it never cuts a long
/// wait short. When the client hangs up, hyper drops the handler, which frees a waiter's place.
async fn serve_connection(
    stream: TcpStream,
    peer: SocketAddr,
    slot: ConnectionSlot,
    has_stream: Arc<AtomicBool>,
    router: Router,
    slow_client: Duration,
    stopping: CancellationToken,
) {
    stream.set_nodelay(true).ok();
    // Linux would take megabytes of a response that nobody reads, and they would then count
    // against no share. Enough of those stall every connection of the machine.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream)
        .set_tcp_notsent_lowat(16 << 10)
        .ok();
    let mut stream = Box::pin(TimeoutWriter::new(stream));
    stream.as_mut().set_timeout_pinned(Some(slow_client));
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(slot.clone());
        let has_stream = Arc::clone(&has_stream);
        router.call(request).inspect_ok(move |response| {
            has_stream.fetch_or(
                response.body().size_hint().exact().is_none(),
                Ordering::Relaxed,
            );
        })
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(slow_client)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    let mut connection = pin!(connection);
    let served = stopping.run_until_cancelled(connection.as_mut()).await;
    if served.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

/// Replies 503 and closes the connection. It needs no task, because the reply fits in any socket's
/// buffer.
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
