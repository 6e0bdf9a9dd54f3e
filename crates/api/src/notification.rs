//! Notifications on the wire.

use askbridge_core::{Ask, AskId, AskKind, Question, Request, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fields::{Fields, Findings};
use crate::{AttachmentView, DeliveryView, Mistake, attachments, guards};

const PREFIX: &str = "ntf_";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Notification")]
pub struct NotificationView {
    pub id: String,
    pub agent: String,
    pub binding: String,
    pub context: Option<String>,
    pub source: Option<String>,
    pub text: String,
    pub details: Option<String>,
    pub attachments: Vec<AttachmentView>,
    pub silent: bool,
    pub deliveries: Vec<DeliveryView>,
    pub warnings: Vec<String>,
    #[schemars(extend("format" = "date-time"))]
    pub created_at: String,
}

/// The id under which the notification with this `id` is stored.
pub fn notification_id(id: &str) -> Option<AskId> {
    AskId::from_body(id.strip_prefix(PREFIX)?)
}

pub fn read_notification(body: &Value) -> Result<Request, Vec<Mistake>> {
    let Value::Object(object) = body else {
        let detail = r#"the body must be an object, such as {"text": "The build is green."}"#;
        return Err(vec![Mistake::new("", detail)]);
    };
    let findings = &mut Findings::default();
    let mut fields = Fields::new(object, "");
    let text = fields.masked_text(&["text", "message"], limits::COMMENT, findings);
    if text.is_none() && findings.mistakes.is_empty() {
        findings.mistake("/text", "is missing; say what people should know");
    }
    let mut request = Request {
        kind: AskKind::Notification,
        questions: vec![Question {
            text: text.unwrap_or_default().trim().to_owned(),
            ..Question::default()
        }],
        details: fields.masked_text(&["details"], limits::DETAILS, findings),
        binding: fields.text(&["binding"], limits::NAME, findings),
        context: fields.text(&["context"], limits::NAME, findings),
        source: fields.masked_text(&["source"], limits::NAME, findings),
        silent: fields.flag(&["silent"], findings).unwrap_or(false),
        new_attachments: attachments::read_all(&mut fields, findings),
        ..Request::default()
    };
    fields.refuse_near_misses(guards::IN_NOTIFICATION, findings);
    for at in fields.take_all(&["to", "options"], findings) {
        findings.mistake(&at.pointer, "belongs to an ask; a notification goes to all of its binding's chats, and takes no answer");
    }
    fields.warn_of_unread(findings);
    request.warnings = std::mem::take(&mut findings.warnings);
    std::mem::take(findings).into_result(request)
}

impl From<&Ask> for NotificationView {
    fn from(ask: &Ask) -> Self {
        let request = &ask.request;
        Self {
            id: format!("{PREFIX}{}", ask.id.body()),
            agent: ask.agent.clone(),
            binding: ask.binding.clone(),
            context: request.context.clone(),
            source: request.source.clone(),
            text: ask.questions()[0].text.clone(),
            details: request.details.clone(),
            attachments: request
                .attachments
                .iter()
                .map(AttachmentView::from)
                .collect(),
            silent: request.silent,
            deliveries: ask.deliveries.iter().map(DeliveryView::from).collect(),
            warnings: request.warnings.clone(),
            created_at: ask.created_at.to_string(),
        }
    }
}
