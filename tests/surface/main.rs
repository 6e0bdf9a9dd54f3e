//! The real binary through its HTTP API, its commands and its configuration.
