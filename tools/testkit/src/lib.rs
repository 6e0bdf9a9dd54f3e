//! Stand-ins for the chat platforms, and the suites that adapters and stores pass.
//!
//! Nothing here ships in the binary.

pub mod adapter_suite;
mod api;
mod bridge;
mod browser;
mod company;
pub mod discord;
mod download;
pub mod fixtures;
pub mod gateway;
pub mod matrix;
mod mcp_client;
mod polling;
pub mod receiver;
pub mod rpc;
pub mod slack;
mod stand_in;
pub mod store_suite;
pub mod strategies;
pub mod support;
mod team;
pub mod telegram;
mod upload;
mod world;

pub use api::{Api, Reply};
pub use bridge::{Bridge, free_port};
pub use browser::Browser;
pub use company::Company;
pub use mcp_client::McpClient;
pub use polling::{eventually, until};
pub use stand_in::{Chat, Say, SayKind, StandIn, User, drop_connection, serve};
pub use team::{AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, CY_TOKEN, OTHER_AGENT_TOKEN, Platform, Team};
pub use world::{Call, Control, Fault, OpenForm, Request, Rule, Shown, ShownFile, World};
