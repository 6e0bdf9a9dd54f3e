//! What can go wrong only on Telegram.
