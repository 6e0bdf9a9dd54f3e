//! The Telegram adapter of askbridge.
