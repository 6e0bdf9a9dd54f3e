//! The client of MCP's official Rust SDK, on stdio.

use std::process::Stdio;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::{Child, Command};

/// A client and its server's process, which gets SIGKILL when this is dropped.
pub struct McpClient {
    _server: Child,
    client: RunningService<RoleClient, ()>,
}

impl McpClient {
    pub async fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.kill_on_drop(true).spawn().expect("the server");
        let pipes = server.stdout.take().zip(server.stdin.take());
        let client = ().serve(pipes.expect("its pipes")).await;
        Self {
            _server: server,
            client: client.expect("a greeting"),
        }
    }

    /// The structured result of a call that must succeed.
    pub async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let arguments = arguments.as_object().expect("an object").clone();
        let call = CallToolRequestParams::new(tool).with_arguments(arguments);
        let result = self.client.call_tool(call).await.expect("a result");
        assert_eq!(result.is_error, Some(false), "{:?}", result.content);
        result.structured_content.expect("structured content")
    }
}
