//! The real binary against the stand-ins: what people see and do in chat.

mod main_job;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");
