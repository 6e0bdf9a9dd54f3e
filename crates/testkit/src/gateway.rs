//! A relay's gateway.
