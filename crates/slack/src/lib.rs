//! The Slack adapter of askbridge.
