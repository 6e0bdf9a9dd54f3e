//! The contract that every adapter passes.
