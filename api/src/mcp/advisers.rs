//! MCP for advisers. Each sees the tools of its purpose, and only while its turn lasts.

use axum::http::request::Parts;
use nightdesk_engine::extension::AdviserTurn;
use nightdesk_engine::{Caller, Engine};
use nightdesk_steward::advice;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::{identity, respond};

pub(crate) const ADVISER_PATH: &str = "/mcp/adviser";

#[derive(Clone)]
pub(crate) struct AdviserServer(pub Engine);

impl ServerHandler for AdviserServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(identity())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = nightdesk_steward::tools(turn_of(&context)?.purpose).into_iter().map(|tool| {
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
        let answer = advice::call(&self.0, turn_of(&context)?, &call.name, arguments).await;
        Ok(respond(answer.map(|text| CallToolResult::success(vec![ContentBlock::text(text)]))))
    }
}

fn turn_of(context: &RequestContext<RoleServer>) -> Result<AdviserTurn, ErrorData> {
    match context.extensions.get::<Parts>().and_then(|request| request.extensions.get()) {
        Some(Caller::Adviser(turn)) => Ok(*turn),
        _ => {
            Err(ErrorData::invalid_request("this is for the daemon's own advisers: use /mcp", None))
        }
    }
}
