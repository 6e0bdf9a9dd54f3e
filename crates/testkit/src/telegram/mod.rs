//! The Telegram stand-in.
