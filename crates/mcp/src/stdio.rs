//! MCP on standard input and output.

use std::io;
use std::sync::Arc;

use askbridge_api::repair_surrogates;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, duplex, stdin, stdout};
use tokio_util::sync::CancellationToken;

use crate::handler::Handler;
use crate::session::Session;
use crate::{Bridge, Preferences};

const BUFFER_BYTES: usize = 64 * 1024;

/// Serves one client until it closes standard input.
pub async fn serve_stdio(bridge: impl Bridge, preferences: Preferences) -> io::Result<()> {
    let abandoned = CancellationToken::new();
    let handler = Handler {
        bridge: Arc::new(bridge),
        session: Session::on_stdio(preferences),
        abandoned: abandoned.clone(),
    };
    // The end of the input is watched here. rmcp lets calls run on after it, and they must not mark
    // outcomes as collected for a client that has left.
    let (input, mut feed) = duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let (mut lines, mut line) = (BufReader::new(stdin()), Vec::new());
        while matches!(lines.read_until(b'\n', &mut line).await, Ok(1..))
            && feed.write_all(&repair_surrogates(&line)).await.is_ok()
        {
            line.clear();
        }
        abandoned.cancel();
        drop(feed.shutdown().await);
    });
    match handler.serve((input, stdout())).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
