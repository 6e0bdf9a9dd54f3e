//! The HTTP API of askbridge.
