//! MCP, through which agents write and test rules. Whoever comes this way is an agent, whatever
//! token they show.

mod advisers;
mod calls;
mod guide;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::request::Parts;
use nightdesk_engine::{Caller, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult,
    PaginatedRequestParams, Prompt, PromptArgument, PromptMessage, Role, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

pub(crate) use self::advisers::{ADVISER_PATH, AdviserServer};

const PROMPT: &str = "automate";

/// Sends a JSON-RPC request to the daemon's `/mcp` and gives its answer, or why there is none.
/// It may block.
pub type Relay = Arc<dyn Fn(Value) -> Result<Value, String> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Server {
    Daemon(Engine),
    /// It lists the tools by itself, so an agent that starts before the daemon still has them.
    Stdio(Relay),
}

/// Keeps no sessions, so a client does not notice a restart of the daemon.
pub(crate) fn http<S: ServerHandler + Clone>(
    server: S,
) -> StreamableHttpService<S, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // `guard` checks the host, and knows the person's names for it.
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config)
}

/// Serves standard input and output until the client leaves.
pub async fn serve_stdio(relay: Relay) -> Result<(), Box<dyn std::error::Error>> {
    Server::Stdio(relay).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_tools().build())
            .with_server_info(identity())
            .with_instructions(guide::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        let result = match self {
            Self::Daemon(engine) => {
                let caller = context.extensions.get::<Parts>().and_then(agent_of);
                let caller = caller
                    .ok_or_else(|| ErrorData::internal_error("the caller is unknown", None))?;
                let answer = calls::call(engine, &caller, &call.name, arguments).await;
                answer.map(CallToolResult::structured).map_err(|error| error.to_string())
            }
            Self::Stdio(relay) => relayed(relay.clone(), &call.name, arguments).await,
        };
        Ok(respond(result))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let wish = PromptArgument::new("wish")
            .with_description("When what happens, do what?")
            .with_required(false);
        let about = "Write a Nightdesk rule, test it on real events, and leave it for approval";
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new(
            PROMPT,
            Some(about),
            Some(vec![wish]),
        )]))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        if request.name != PROMPT {
            return Err(ErrorData::invalid_params(format!("the only prompt is `{PROMPT}`"), None));
        }
        let wish = request.arguments.as_ref().and_then(|arguments| arguments.get("wish")?.as_str());
        let message = PromptMessage::new(Role::User, ContentBlock::text(guide::automate(wish)));
        Ok(GetPromptResult::new(vec![message]).into())
    }
}

fn identity() -> Implementation {
    Implementation::new("nightdesk", env!("CARGO_PKG_VERSION"))
}

/// A failure is a result rather than a protocol error, so that the model reads it.
fn respond(result: Result<CallToolResult, String>) -> CallToolResponse {
    result.unwrap_or_else(|why| CallToolResult::error(vec![ContentBlock::text(why)])).into()
}

/// The caller of an HTTP request, which may name its folder as `?folder=`.
fn agent_of(request: &Parts) -> Option<Caller> {
    let mut query = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let folder = query.find(|(key, _)| key == "folder").map(|(_, folder)| PathBuf::from(&*folder));
    Some(match request.extensions.get::<Caller>()? {
        task @ Caller::Task { .. } => task.clone(),
        Caller::Person | Caller::Agent { .. } => Caller::Agent { folder },
        Caller::Adviser(_) => return None,
    })
}

async fn relayed(relay: Relay, name: &str, arguments: Value) -> Result<CallToolResult, String> {
    let params = json!({"name": name, "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut answer =
        tokio::task::spawn_blocking(move || relay(request)).await.map_err(|e| e.to_string())??;
    let result = answer
        .get_mut("result")
        .map(Value::take)
        .and_then(|result| serde_json::from_value(result).ok());
    result.ok_or_else(|| format!("the daemon's answer cannot be read: {answer}"))
}
