//! Slack's failures as [`ChannelError`]s. Of a response, a reason repeats only the error's code
//! and the paths of the fields at fault, since the rest can echo a message.

use std::collections::BTreeSet;
use std::time::Duration;

use askbridge_channel::ErrorKind::{
    ChatGone, MessageGone, NotSent, RateLimited, Refused, Unauthorised, Uncertain,
};
use askbridge_channel::{ChannelError, ErrorKind, Scope};
use askbridge_net::NoConnection;
use serde_json::Value;
use slack_morphism::errors::SlackClientError;

pub const OPEN_SOCKET: &str = "apps.connections.open";
pub const SHARE_FILE: &str = "files.completeUploadExternal";
/// The name used in place of a method's for sending a file's bytes, which go to a different host
/// from the API's.
pub const UPLOAD: &str = "the upload";
const UNKNOWN_METHOD: &str = "unknown_method";
const LONGEST_NAME: usize = 100;
const MOST_PATHS: usize = 3;
const DEFAULT_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Failure {
    pub error: ChannelError,
    /// Slack's error code, if it is a known one.
    code: Option<&'static str>,
}

impl Failure {
    pub fn is(&self, code: &str) -> bool {
        self.code == Some(code)
    }

    pub fn is_unknown_method(&self) -> bool {
        self.is(UNKNOWN_METHOD)
    }

    /// Turns a missing `scope` into a refusal of this call alone, for a call that cards can do
    /// without.
    pub fn needing(mut self, scope: &str) -> Self {
        if self.is("missing_scope") {
            let reason =
                format!("missing_scope: add the scope {scope} to the app, and reinstall it");
            self.error = ChannelError::new(Refused, reason);
        }
        self
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.error.kind, RateLimited { .. } | NotSent | Uncertain)
    }
}

impl From<ChannelError> for Failure {
    fn from(error: ChannelError) -> Self {
        Self { error, code: None }
    }
}

/// Each row is a kind, what to tell the operator, and the codes that mean it.
#[rustfmt::skip]
const CODES: &[(ErrorKind, &str, &[&str])] = &[
    (Unauthorised, "Slack does not accept the token: copy it again from the app's settings",
        &["invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"]),
    (Unauthorised, "the token is of the wrong kind: token starts with xoxb-, app_token with xapp-",
        &["not_allowed_token_type"]),
    (Unauthorised, "the token lacks a scope: compare the app with the manifest, and reinstall it",
        &["missing_scope"]),
    (Unauthorised, "the workspace does not let the app do this: ask a workspace admin",
        &["accesslimited", "enterprise_is_restricted", "forbidden_team", "team_disabled",
          "team_access_not_granted", "two_factor_setup_required", "user_removed_from_team"]),
    (Unauthorised, "the API has no such method: check that api_url ends in /api",
        &[UNKNOWN_METHOD]),
    (ChatGone, "the bot is not in the channel: add it with /invite",
        &["not_in_channel"]),
    (ChatGone, "the bot cannot see the chat: check its id, and /invite the bot if it is private",
        &["channel_not_found", "invalid_channel"]),
    (ChatGone, "the channel is archived: unarchive it or choose another",
        &["is_archived", "is_inactive"]),
    (ChatGone, "the user cannot be reached there: check the user id",
        &["user_not_in_channel", "user_not_found", "user_disabled", "cannot_dm_bot"]),
    (ChatGone, "direct messages are off: turn on the Messages tab under App Home",
        &["messages_tab_disabled"]),
    (ChatGone, "the thread cannot be used: check that thread is the ts of its first message",
        &["thread_not_found", "cannot_reply_to_message", "restricted_action_thread_locked",
          "restricted_action_non_threadable_channel"]),
    (ChatGone, "the bot may not use this chat: ask a workspace admin",
        &["restricted_action", "restricted_action_read_only_channel", "no_permission",
          "restricted_action_thread_only_channel", "ekm_access_denied", "access_denied",
          "posting_to_channel_denied", "app_access_restricted", "channel_is_limited_access"]),
    (MessageGone, "the message was deleted or can no longer be edited",
        &["message_not_found", "cant_update_message", "edit_window_closed"]),
    (Refused, "Slack refused the content",
        &["invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long",
          "no_text", "block_mismatch", "invalid_arguments", "metadata_too_large", "view_too_large",
          "invalid_metadata_format", "invalid_metadata_schema",
          "slack_connect_canvas_sharing_blocked", "slack_connect_file_link_sharing_blocked",
          "slack_connect_lists_sharing_blocked"]),
    (Refused, "the workspace does not take this file: ask a workspace admin",
        &["file_type_not_allowed", "file_upload_size_restricted", "file_uploads_disabled",
          "file_uploads_except_images_disabled", "storage_limit_reached"]),
    (Refused, "there is no such user group: check its id, which starts with S",
        &["no_such_subteam"]),
    (Refused, "user groups need a paid plan",
        &["plan_upgrade_required"]),
    (Refused, "the press is too old to open a form",
        &["expired_trigger_id", "exchanged_trigger_id", "invalid_trigger_id"]),
    (NotSent, "the workspace has reached its message limit",
        &["message_limit_exceeded"]),
    (NotSent, "Slack cannot do this right now",
        &["service_unavailable", "request_timeout", "org_login_required", "team_added_to_org",
          "external_channel_migrating", "update_failed", "file_not_found", "file_update_failed"]),
    (Uncertain, "Slack failed part of the way through",
        &["fatal_error", "internal_error"]),
];

pub fn response(method: &str, result: Result<Value, SlackClientError>) -> Result<Value, Failure> {
    match result {
        Ok(body) if body["ok"] == true => Ok(body),
        // The SDK reports success for any 200 that has no `error`, even a proxy's HTML page.
        Ok(_) => Err(unreadable()),
        Err(error) => Err(sdk_error(method, &error)),
    }
}

pub fn sdk_error(method: &str, error: &SlackClientError) -> Failure {
    match error {
        SlackClientError::ApiError(error) => {
            let mut failure = by_code(method, &error.code);
            let paths = paths_at_fault(error.http_response_body.as_deref().unwrap_or_default());
            if !paths.is_empty() {
                failure.error.reason += &format!(" (at {})", paths.join(", "));
            }
            failure
        }
        SlackClientError::RateLimitError(error) => rate_limited(method, error.retry_after),
        SlackClientError::HttpError(error) => by_status(method, error.status_code.as_u16()),
        SlackClientError::HttpProtocolError(error)
            if let Some(cause) = error
                .cause
                .as_ref()
                .and_then(|cause| cause.downcast_ref::<hyper_util::client::legacy::Error>())
                && cause.is_connect() =>
        {
            let reason = format!("cannot connect to Slack: {}", NoConnection::of(cause));
            ChannelError::new(NotSent, reason).into()
        }
        SlackClientError::ProtocolError(_) => unreadable(),
        _ => ChannelError::new(Uncertain, "the connection to Slack broke off").into(),
    }
}

/// Slack ends each complaint about a field with `[json-pointer:/blocks/0/text]`.
fn paths_at_fault(response: &str) -> Vec<String> {
    let response: Value = serde_json::from_str(response).unwrap_or_default();
    let lists = [
        &response["response_metadata"]["messages"],
        &response["errors"],
    ];
    let complaints = lists.into_iter().filter_map(Value::as_array).flatten();
    let paths = complaints.filter_map(|complaint| {
        let complaint = complaint.as_str()?.strip_suffix(']')?;
        as_name(complaint.rsplit_once("[json-pointer:")?.1)
    });
    let paths = BTreeSet::from_iter(paths).into_iter();
    paths.take(MOST_PATHS).map(str::to_owned).collect()
}

/// The text, if it has the form of a code or a path, which no token or sentence has.
fn as_name(text: &str) -> Option<&str> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'/');
    ((1..=LONGEST_NAME).contains(&text.len()) && text.bytes().all(is_allowed)).then_some(text)
}

fn by_code(method: &str, code: &str) -> Failure {
    if matches!(code, "ratelimited" | "rate_limited") {
        return rate_limited(method, None);
    }
    // For this method alone, `access_denied` is about the file and not the chat.
    if (method, code) == (SHARE_FILE, "access_denied") {
        return ChannelError::new(Refused, "access_denied: the bot does not own the file").into();
    }
    let known = CODES.iter().find_map(|(kind, advice, codes)| {
        let code = codes.iter().find(|known| **known == code)?;
        Some((*kind, *advice, *code))
    });
    let Some((kind, advice, code)) = known else {
        let code = as_name(code).unwrap_or("an unreadable code");
        let reason =
            format!("{code}: Slack refused {method} for a reason that this version does not know");
        return ChannelError::new(Refused, reason).into();
    };
    let error = if method == OPEN_SOCKET && matches!(kind, Unauthorised | ChatGone) {
        misconfigured(format!(
            "{code}: Slack will not open a socket: app_token must be an app-level token (xapp-) \
             with the scope connections:write: generate one under Basic Information"
        ))
    } else {
        ChannelError::new(kind, format!("{code}: {advice}"))
    };
    Failure {
        error,
        code: Some(code),
    }
}

fn by_status(method: &str, status: u16) -> Failure {
    let (kind, advice) = match status {
        300..=407 | 501 if method == UPLOAD => (Refused, "the host for files does not take it"),
        404 | 405 | 501 => {
            return Failure {
                error: misconfigured(format!("HTTP {status}: check that api_url ends in /api")),
                code: Some(UNKNOWN_METHOD),
            };
        }
        300..=399 | 401 | 403 => (Unauthorised, "check the tokens and api_url"),
        400 | 413 => (Refused, "Slack refused the request"),
        408 | 503 => (NotSent, "Slack is unavailable"),
        _ => (Uncertain, "Slack failed"),
    };
    ChannelError::new(kind, format!("HTTP {status} from {method}: {advice}")).into()
}

/// The error for a rate limit. Slack limits posts for each channel, and every other method for the
/// whole workspace.
fn rate_limited(method: &str, wait: Option<Duration>) -> Failure {
    let scope = match method {
        "chat.postMessage" => Scope::Chat,
        _ => Scope::Connection,
    };
    ChannelError::rate_limited(wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT), scope).into()
}

pub fn unreadable() -> Failure {
    ChannelError::new(Uncertain, "Slack's response could not be read").into()
}

pub fn misconfigured(reason: impl Into<String>) -> ChannelError {
    ChannelError::new(Unauthorised, reason)
}

/// Turns `Uncertain` into `NotSent`, for a call that changes nothing and so is safe to repeat.
pub fn without_effect(error: ChannelError) -> ChannelError {
    match error.kind {
        Uncertain => ChannelError::new(NotSent, error.reason),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_named_unless_it_may_be_a_token() {
        let known = by_code("chat.postMessage", "is_archived").error;
        assert_eq!(known.kind, ChatGone);
        assert!(known.reason.starts_with("is_archived: "));
        let unknown = by_code("chat.postMessage", "xoxb-echoed").error;
        assert_eq!(unknown.kind, Refused);
        assert!(!unknown.reason.contains("echoed"));
        let new = by_code("chat.update", "too_shiny").error.reason;
        assert!(new.starts_with("too_shiny: Slack refused chat.update"));
    }

    #[test]
    fn only_paths_are_taken_from_complaints() {
        let response = serde_json::json!({
            "errors": ["bad [json-pointer:/blocks/0]", "[json-pointer:/Drop it]", 7],
            "response_metadata": {"messages": ["[json-pointer:/echo] [json-pointer:/blocks/0]"]},
        });
        assert_eq!(paths_at_fault(&response.to_string()), ["/blocks/0"]);
    }

    #[test]
    fn a_file_that_is_turned_away_condemns_neither_the_token_nor_the_chat() {
        for status in [302, 401, 403, 404] {
            assert_eq!(by_status(UPLOAD, status).error.kind, Refused);
        }
        let kind = |method| by_code(method, "access_denied").error.kind;
        assert_eq!(
            [SHARE_FILE, "chat.postMessage"].map(kind),
            [Refused, ChatGone]
        );
    }

    #[test]
    fn a_gateway_error_may_hide_a_post() {
        let kinds = [500, 502, 503, 504].map(|code| by_status("chat.postMessage", code).error.kind);
        assert_eq!(kinds, [Uncertain, Uncertain, NotSent, Uncertain]);
    }
}
