//! Receipts: a compact JWS, signed with Ed25519, of what was asked and who answered what.

use askbridge_core::Ask;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::{AnswerView, AskView, AttachmentView, QuestionView, ResponderView};

/// The JWS algorithm's name. Common verifiers refuse its newer name, `Ed25519`.
const ALGORITHM: &str = "EdDSA";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The ask's id.
    pub sub: String,
    /// When the ask was answered, in seconds since the Unix epoch.
    pub iat: i64,
    pub agent: String,
    pub binding: String,
    pub context: Option<String>,
    pub metadata: Map<String, Value>,
    pub questions: Vec<QuestionView>,
    pub details_sha256: Option<String>,
    pub attachments: Vec<AttachmentView>,
    pub answers: Vec<AnswerView>,
    pub answered_by: Vec<ResponderView>,
}

/// Every key that has signed a receipt, the current one first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Jwks {
    pub keys: Vec<Jwk>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Jwk {
    pub kty: String,
    pub crv: String,
    pub alg: String,
    #[serde(rename = "use")]
    pub purpose: String,
    /// The key's RFC 7638 thumbprint.
    pub kid: String,
    pub x: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error("it is not a receipt: give the ask's whole `receipt`, which has two dots in it")]
    Malformed,
    #[error("it is not signed with EdDSA")]
    Algorithm,
    #[error("its key is not among those given; after a rotation, fetch the keys again")]
    UnknownKey,
    #[error("its signature does not match: it was altered")]
    Signature,
}

/// A key that is ready to sign. It is worth keeping, because making one costs as much as a
/// signature.
pub struct Signer {
    key: SigningKey,
    /// The first part of every receipt that it signs.
    header: String,
}

impl Signer {
    pub fn new(secret: &[u8; 32]) -> Self {
        let key = SigningKey::from_bytes(secret);
        let kid = Jwk::new(key.verifying_key().as_bytes()).kid;
        let header = json!({"alg": ALGORITHM, "typ": "JWT", "kid": kid}).to_string();
        let header = BASE64.encode(header);
        Self { key, header }
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.key.verifying_key().to_bytes()
    }

    /// Signs a receipt for the ask. Returns `None` unless its answer counts as evidence.
    pub fn sign(&self, ask: &Ask) -> Option<String> {
        let at = ask.outcome.as_ref().filter(|_| ask.is_evidence())?.at;
        let view = AskView::from(ask);
        let claims = Claims {
            sub: view.id,
            iat: at.seconds(),
            agent: view.agent,
            binding: view.binding,
            context: view.context,
            metadata: view.metadata,
            questions: view.questions,
            details_sha256: view.details.map(sha256),
            attachments: view.attachments,
            answers: view.answers,
            answered_by: view.answered_by,
        };
        let claims = serde_json::to_vec(&claims).ok()?;
        let signed = format!("{}.{}", self.header, BASE64.encode(claims));
        let signature = BASE64.encode(self.key.sign(signed.as_bytes()).to_bytes());
        Some(format!("{signed}.{signature}"))
    }
}

pub fn verify(receipt: &str, jwks: &Jwks) -> Result<Claims, VerifyError> {
    let (signed, signature) = receipt.rsplit_once('.').ok_or(VerifyError::Malformed)?;
    let (header, claims) = signed.split_once('.').ok_or(VerifyError::Malformed)?;
    let header: Value = decode(header)?;
    if header["alg"] != ALGORITHM || !header["crit"].is_null() {
        return Err(VerifyError::Algorithm);
    }
    let named = jwks.keys.iter().find(|key| header["kid"] == *key.kid);
    let key = named.and_then(Jwk::key).ok_or(VerifyError::UnknownKey)?;
    let signature = BASE64.decode(signature).ok();
    signature
        .and_then(|bytes| Signature::from_slice(&bytes).ok())
        .and_then(|signature| key.verify_strict(signed.as_bytes(), &signature).ok())
        .ok_or(VerifyError::Signature)?;
    decode(claims)
}

/// The SHA-256 of `content` in hex, as receipts give it.
pub fn sha256(content: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(content))
}

fn decode<T: DeserializeOwned>(part: &str) -> Result<T, VerifyError> {
    let json = BASE64.decode(part).map_err(|_| VerifyError::Malformed)?;
    serde_json::from_slice(&json).map_err(|_| VerifyError::Malformed)
}

impl Jwk {
    pub fn new(public: &[u8; 32]) -> Self {
        let x = BASE64.encode(public);
        let canonical = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#);
        Self {
            kty: "OKP".to_owned(),
            crv: "Ed25519".to_owned(),
            alg: ALGORITHM.to_owned(),
            purpose: "sig".to_owned(),
            kid: BASE64.encode(Sha256::digest(canonical)),
            x,
        }
    }

    fn key(&self) -> Option<VerifyingKey> {
        let bytes = BASE64
            .decode(&self.x)
            .ok()
            .filter(|_| self.crv == "Ed25519")?;
        VerifyingKey::from_bytes(&bytes.try_into().ok()?).ok()
    }
}
