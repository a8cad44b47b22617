//! The MCP server for advisers. An adviser sees only the tools for its purpose, and only during
//! its turn.

use axum::http::request::Parts;
use nightdesk_core::AdviserTurn;
use nightdesk_runtime::{Caller, Engine};
use nightdesk_steward::advice;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::{server_info, tool_response};

#[derive(Clone)]
pub(super) struct AdviserServer(pub Engine);

impl ServerHandler for AdviserServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(server_info())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools =
            nightdesk_steward::tools(adviser_turn(&context)?.purpose).into_iter().map(|tool| {
                let hints = ToolAnnotations::new().read_only(tool.only_reads).destructive(false);
                Tool::new(tool.name, tool.description, tool.arguments).with_annotations(hints)
            });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap_or_default().into();
        let output = advice::call(&self.0, adviser_turn(&context)?, &call.name, arguments).await;
        Ok(tool_response(
            output.map(|text| CallToolResult::success(vec![ContentBlock::text(text)])),
        ))
    }
}

fn adviser_turn(context: &RequestContext<RoleServer>) -> Result<AdviserTurn, ErrorData> {
    match context.extensions.get::<Parts>().and_then(|request| request.extensions.get()) {
        Some(Caller::Adviser(turn)) => Ok(*turn),
        _ => Err(ErrorData::invalid_request(
            "this endpoint is only for the daemon's advisers: use /mcp",
            None,
        )),
    }
}
