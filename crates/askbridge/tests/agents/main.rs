//! The real binary as coding agents run it: `hook`, `mcp -- COMMAND` and `install`.

mod away;
mod follow_ups;
mod forms;
mod hook;
mod install;
mod others;
mod permissions;
mod plans;
mod rig;
mod truth;
mod wrap;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");
