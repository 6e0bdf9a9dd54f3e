//! A bridge that only makes the calls. No real one can be faster, so it shows the harness's ceiling.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::extract::State;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::telegram::TOKEN;

struct Bridge {
    http: reqwest::Client,
    telegram: String,
    asks: AtomicU64,
    /// By the payload of the first button.
    waiting: Mutex<HashMap<String, oneshot::Sender<()>>>,
}

pub async fn serve(port: u16, telegram: String) -> Result<()> {
    let bridge = Arc::new(Bridge {
        http: reqwest::Client::builder().no_proxy().build()?,
        telegram,
        asks: AtomicU64::default(),
        waiting: Mutex::default(),
    });
    let router = Router::new()
        .route("/readyz", get(async || ()))
        .route("/v1/asks", post(ask))
        .with_state(Arc::clone(&bridge));
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router).into_future());
    let mut offset = 0;
    loop {
        let poll = json!({"offset": offset, "timeout": 30});
        let updates = bridge.call("getUpdates", poll).await;
        for update in updates.as_array().into_iter().flatten() {
            offset = update["update_id"].as_u64().unwrap_or(0) + 1;
            let (bridge, press) = (Arc::clone(&bridge), &update["callback_query"]);
            if let Some(agent) = bridge
                .waiting()
                .remove(press["data"].as_str().unwrap_or(""))
            {
                agent.send(()).ok();
            }
            let seen = json!({"callback_query_id": press["id"]});
            tokio::spawn(async move { bridge.call("answerCallbackQuery", seen).await });
        }
    }
}

async fn ask(State(bridge): State<Arc<Bridge>>, Json(ask): Json<Value>) -> Json<Value> {
    let id = bridge.asks.fetch_add(1, Ordering::Relaxed).to_string();
    let (agent, pressed) = oneshot::channel();
    bridge.waiting().insert(id.clone(), agent);
    let (chat, first) = (ask["binding"].as_str().map(|b| &b[1..]), &ask["options"][0]);
    let buttons = json!({"inline_keyboard": [[{"text": first, "callback_data": id}]]});
    let card = json!({"chat_id": chat, "text": ask["question"], "reply_markup": buttons});
    let card = bridge.call("sendMessage", card).await;
    pressed.await.ok();
    let closed = json!({"chat_id": chat, "message_id": card["message_id"], "text": first});
    tokio::spawn(async move { bridge.call("editMessageText", closed).await });
    Json(json!({"status": "answered", "answers": [{"selected": [first]}]}))
}

impl Bridge {
    async fn call(&self, method: &str, body: Value) -> Value {
        let url = format!("{}/bot{TOKEN}/{method}", self.telegram);
        let reply = async { self.http.post(url).json(&body).send().await?.json().await };
        let mut reply: Value = reply.await.expect("the stand-in outlives this process");
        reply["result"].take()
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, oneshot::Sender<()>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
