//! Standard Webhooks signatures.

use askbridge_core::Timestamp;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use sha2::Sha256;

/// A signing key. It has no `Debug`, so it cannot be logged.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

impl Secret {
    /// Reads a key of at least 16 bytes in base 64, with or without the prefix `whsec_`.
    pub fn parse(text: &str) -> Option<Self> {
        let encoded = text.strip_prefix("whsec_").unwrap_or(text);
        let key = STANDARD
            .decode(encoded)
            .ok()
            .filter(|key| key.len() >= 16)?;
        Hmac::new_from_slice(&key).ok().map(Self)
    }

    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, at: Timestamp, body: &str) -> String {
        let mut mac = self.0.clone();
        mac.update(format!("{id}.{}.{body}", at.seconds()).as_bytes());
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}
