//! A load balancer on loopback: each connection goes to the next port that takes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use askbridge_testkit::Bridge;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::io::{AsyncReadExt, AsyncWriteExt, split};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

pub struct Balancer {
    pub port: u16,
    is_stalled: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl Balancer {
    pub async fn before(nodes: &[Bridge]) -> Self {
        Self::start(nodes.iter().map(Bridge::port).collect()).await
    }

    pub async fn start(mut ports: Vec<u16>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let port = listener.local_addr().expect("a bound port").port();
        let is_stalled = Arc::new(AtomicBool::new(false));
        let stall = Arc::clone(&is_stalled);
        let task = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                ports.rotate_left(1);
                tokio::spawn(forward(client, ports.clone(), Arc::clone(&stall)));
            }
        });
        Self {
            port,
            is_stalled,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// While stalled, connections stay open and nothing passes, as in a network partition.
    pub fn stall(&self, is_stalled: bool) {
        self.is_stalled.store(is_stalled, Relaxed);
    }
}

async fn forward(client: TcpStream, ports: Vec<u16>, is_stalled: Arc<AtomicBool>) {
    for port in ports {
        if let Ok(server) = TcpStream::connect(("127.0.0.1", port)).await {
            drop((client.set_nodelay(true), server.set_nodelay(true)));
            let ((from_client, to_client), (from_server, to_server)) =
                (split(client), split(server));
            tokio::join!(
                copy(from_client, to_server, &is_stalled),
                copy(from_server, to_client, &is_stalled)
            );
            return;
        }
    }
}

async fn copy(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    is_stalled: &AtomicBool,
) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        while is_stalled.load(Relaxed) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if to.write_all(&buffer[..length]).await.is_err() {
            break;
        }
    }
    drop(to.shutdown().await);
}
