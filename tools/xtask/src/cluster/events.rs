//! Reading `/v1/events` as a careful client does: after any break, from the last id.

use std::time::Duration;

use askbridge_testkit::Api;
use reqwest::{Method, Response};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Frame {
    pub id: String,
    pub event: String,
    pub ask: Value,
}

pub struct Frames {
    api: Api,
    path: &'static str,
    last_id: String,
    response: Option<Response>,
    unread: Vec<u8>,
    /// How many times the stream was opened.
    pub openings: usize,
}

impl Frames {
    /// The id before every event.
    pub const START: &str = "0000000000000000";

    pub fn after(api: Api, id: &str) -> Self {
        Self {
            api,
            path: "/v1/events",
            last_id: id.to_owned(),
            response: None,
            unread: Vec::new(),
            openings: 0,
        }
    }

    pub fn of_all_types(self) -> Self {
        Self {
            path: "/v1/events?types=all",
            ..self
        }
    }

    /// Waits for as long as it takes.
    pub async fn next(&mut self) -> Frame {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.read().await;
                continue;
            };
            let frame: Vec<u8> = self.unread.drain(..end + 2).collect();
            let frame = String::from_utf8_lossy(&frame);
            let field = |name: &str| frame.lines().find_map(|line| line.strip_prefix(name));
            if let Some(id) = field("id: ") {
                self.last_id = id.to_owned();
            }
            if let (Some(event), Some(data)) = (field("event: "), field("data: ")) {
                return Frame {
                    id: self.last_id.clone(),
                    event: event.to_owned(),
                    ask: serde_json::from_str(data).expect("an ask"),
                };
            }
        }
    }

    async fn read(&mut self) {
        if let Some(response) = &mut self.response {
            if let Ok(Some(chunk)) = response.chunk().await {
                return self.unread.extend_from_slice(&chunk);
            }
            self.unread.clear();
        }
        let request = self.api.request(Method::GET, self.path);
        let opened = request.header("Last-Event-ID", &self.last_id).send().await;
        self.response = opened.and_then(Response::error_for_status).ok();
        match self.response {
            Some(_) => self.openings += 1,
            None => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
