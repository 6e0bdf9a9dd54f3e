//! Charging a request's connection, body and response to its caller's shares.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;

use crate::caps::{CapReached, Holder, Slot};
use crate::{Failure, Server, auth};

/// A response this small goes straight into its socket's buffer, so it is not counted.
const TINY_RESPONSE: usize = 4 << 10;

/// A connection's place in the share of the first caller who uses it.
#[derive(Clone, Default)]
pub struct ConnectionSlot(pub Arc<OnceLock<Slot>>);

/// What one request has taken. It is held until the response is over, since a call that waits
/// keeps what it was sent.
#[derive(Clone)]
pub struct Meter {
    server: Arc<Server>,
    holder: Holder,
    slots: Arc<Mutex<Vec<Slot>>>,
}

/// Bytes that hold their slot until the last of them is sent.
struct Unsent {
    bytes: Bytes,
    _slot: Slot,
}

pub async fn charge(
    State(server): State<Arc<Server>>,
    mut request: Request,
    next: Next,
) -> Response {
    let holder = auth::bearer_of(request.extensions());
    if let Some(ConnectionSlot(held)) = request.extensions().get()
        && holder.is_some()
        && held.get().is_none()
    {
        match server.take(&server.caps.connections, holder.clone(), 1) {
            Ok(slot) => drop(held.set(slot)),
            Err(reached) => {
                let close = [(CONNECTION, HeaderValue::from_static("close"))];
                return (close, Failure::from(reached)).into_response();
            }
        }
    }
    let meter = Meter::new(server, holder);
    request.extensions_mut().insert(meter.clone());
    let response = next.run(request).await;
    // What was made is on disk, so its caller must learn of it.
    if response.status() == StatusCode::CREATED {
        return response;
    }
    let (head, body) = response.into_parts();
    if body.size_hint().exact().is_none() {
        // A stream that is refused memory breaks off, and its client resumes from its cursor.
        let frames = body.into_data_stream().map(move |frame| {
            meter
                .until_sent(frame?)
                .map_err(|reached| axum::Error::new(reached.to_string()))
        });
        return Response::from_parts(head, Body::from_stream(frames));
    }
    let bytes = axum::body::to_bytes(body, usize::MAX)
        .await
        .unwrap_or_default();
    match meter.until_sent(bytes) {
        Ok(bytes) => Response::from_parts(head, bytes.into()),
        Err(reached) => Failure::from(reached).into_response(),
    }
}

impl Meter {
    pub fn new(server: Arc<Server>, holder: Holder) -> Self {
        Self {
            server,
            holder,
            slots: Arc::default(),
        }
    }

    /// Charges a further piece of a request's body, which has now reached `length` bytes.
    pub fn received(&self, piece: usize, length: usize) -> Result<(), CapReached> {
        let slot = self.server.take(
            self.server.caps.for_request(length),
            self.holder.clone(),
            piece,
        )?;
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        // A body can come a byte at a time, so its pieces must not each keep a slot.
        let apart = match slots.last_mut() {
            Some(last) => last.merge(slot),
            None => Some(slot),
        };
        slots.extend(apart);
        Ok(())
    }

    /// Gives back the memory of a body that is being dropped.
    pub fn discard(&self) {
        self.slots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }

    /// Reserves the memory for a response, or for a part of one.
    pub fn reserve(&self, bytes: usize) -> Result<Slot, CapReached> {
        self.server.take(
            self.server.caps.for_response(bytes),
            self.holder.clone(),
            bytes,
        )
    }

    fn until_sent(&self, bytes: Bytes) -> Result<Bytes, CapReached> {
        if bytes.len() <= TINY_RESPONSE {
            return Ok(bytes);
        }
        let _slot = self.reserve(bytes.len())?;
        Ok(Bytes::from_owner(Unsent { bytes, _slot }))
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
