//! Requests, responses and errors on the socket.

use askbridge_api::{Mistake, parse_json};
use askbridge_engine::Error;
use serde_json::{Value, json};

use crate::caps::CapReached;

pub struct Call {
    pub method: String,
    pub params: Value,
}

#[derive(Clone)]
pub struct Refused {
    code: &'static str,
    message: String,
    reason: Option<&'static str>,
}

/// Parses a frame into its id and its call. The id is empty if the frame gives none.
pub fn read(bytes: &[u8]) -> (Value, Result<Call, Refused>) {
    let frame = parse_json(bytes).unwrap_or_default();
    let id = frame.get("id").cloned().unwrap_or_else(|| "".into());
    let call = match (frame["type"].as_str(), frame["method"].as_str()) {
        (Some("req"), Some(method)) => Ok(Call {
            method: method.to_owned(),
            params: frame["params"].clone(),
        }),
        _ => Err(Refused::invalid(
            r#"a frame must be JSON like {"type": "req", "id": "1", "method": "…", "params": {}}"#,
        )),
    };
    (id, call)
}

pub fn response(id: &Value, result: Result<Value, Refused>) -> Value {
    match result {
        Ok(payload) => json!({"type": "res", "id": id, "ok": true, "payload": payload}),
        Err(refused) => {
            let mut error = json!({"code": refused.code, "message": refused.message});
            if let Some(reason) = refused.reason {
                error["details"] = json!({"reason": reason});
            }
            json!({"type": "res", "id": id, "ok": false, "error": error})
        }
    }
}

impl Refused {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self {
            code: "INVALID_REQUEST",
            message: message.into(),
            reason: None,
        }
    }

    pub fn because(self, reason: &'static str) -> Self {
        let reason = Some(reason);
        Self { reason, ..self }
    }
}

impl From<Vec<Mistake>> for Refused {
    fn from(mistakes: Vec<Mistake>) -> Self {
        let lines: Vec<String> = mistakes.iter().map(Mistake::to_string).collect();
        Self::invalid(lines.join("\n"))
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        let refused = Self::invalid(error.to_string());
        match error {
            Error::NotFound => refused.because("QUESTION_NOT_FOUND"),
            Error::Store(cause) => {
                tracing::error!(error = %cause, "a call failed");
                let code = "UNAVAILABLE";
                Self { code, ..refused }
            }
            _ => refused,
        }
    }
}

impl From<CapReached> for Refused {
    fn from(reached: CapReached) -> Self {
        Self::invalid(reached.to_string())
    }
}
