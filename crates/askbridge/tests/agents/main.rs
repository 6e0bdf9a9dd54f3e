//! The real binary as coding agents run it: `hook`, `mcp -- COMMAND` and `install`.

mod forms;
mod hook;
mod install;
mod permissions;
mod rig;
mod wrap;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");
