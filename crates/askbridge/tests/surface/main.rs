//! The real binary through its HTTP API, its commands and its configuration.

mod architecture;
mod backup;
mod commands;
mod configuration;
mod conversation;
mod data_folder;
mod examples;
mod health;
mod limits;
mod local;
mod notes;
mod panel;
mod races;
mod routes;
mod saved;
mod service;
mod waiting;

use askbridge_testkit::support;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");
