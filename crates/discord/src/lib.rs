//! The Discord adapter of askbridge.
