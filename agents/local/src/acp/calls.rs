//! A tool call, pieced together from an agent's updates.

use serde_json::{Map, Value, json};

use crate::turn::{ToolCall, items};
use nightdesk_workspace::TranscriptEntry;

/// More than the transcript shows of one result.
const MAX_OUTPUT_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Call {
    /// Its first title, which with opencode is the tool's name.
    name: String,
    title: String,
    kind: String,
    /// `None` if the agent does not tell the input, as Gemini CLI does not.
    input: Option<Map<String, Value>>,
    paths: Vec<String>,
    mcp: Option<(String, String)>,
    output: String,
    has_started: bool,
    /// How it ended: whether it failed.
    ended: Option<bool>,
    shown: bool,
    result_shown: bool,
    /// What the person has allowed. opencode asks twice about a call that leaves the worktree.
    pub allowed: Option<String>,
}

impl Call {
    pub fn update(&mut self, update: &Value) {
        let text = |value: &Value| value.as_str().map(String::from);
        if let Some(title) = text(&update["title"]) {
            if self.name.is_empty() {
                self.name.clone_from(&title);
            }
            self.title = title;
        }
        if let Some(kind) = text(&update["kind"]).filter(|kind| kind != "other") {
            self.kind = kind;
        }
        let input = &update["rawInput"];
        if let Some(fields) = input.as_object() {
            self.input.get_or_insert_default().extend(fields.clone());
        }
        let places = items(&update["locations"]).chain(items(&update["content"]));
        let moves = items(&input["files"]).flat_map(|file| [&file["filePath"], &file["movePath"]]);
        for path in places.map(|place| &place["path"]).chain(moves).filter_map(text) {
            // opencode adds the folder of a file that lies outside.
            if !self.paths.contains(&path) && input["parentDir"] != path {
                self.paths.push(path);
            }
        }

        let meta = &update["_meta"];
        let of_gemini = &meta["gemini-cli"]["mcp"];
        let of_codex = text(&input["server"]).zip(text(&input["tool"]));
        let named = text(&of_gemini["server_name"]).zip(text(&of_gemini["tool_name"]));
        let named = named.or(of_codex.filter(|_| meta["is_mcp_tool_call"] == true));
        self.mcp = named.or(self.mcp.take());

        if self.output.len() < MAX_OUTPUT_BYTES {
            self.output += meta["terminal_output_delta"]["data"].as_str().unwrap_or_default();
        }
        match update["status"].as_str() {
            Some("in_progress") => self.has_started = true,
            Some(end @ ("completed" | "failed")) => {
                self.ended = Some(end == "failed");
                let blocks = items(&update["content"]).map(|block| &block["content"]);
                let blocks = blocks.chain(items(&update["rawOutput"]["result"]["content"]));
                let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
                self.output += &texts.join("\n");
            }
            _ => {}
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// opencode may ask about a call a moment before it tells its input.
    pub fn awaits_input(&self) -> bool {
        !self.has_started && self.paths.is_empty() && self.input.as_ref().is_some_and(Map::is_empty)
    }

    /// `servers` are the names of the MCP servers that the agent was given.
    pub fn as_tool_call(&self, servers: &[String]) -> ToolCall {
        let input = Value::from(self.input.clone().unwrap_or_default());
        if let Some((server, tool)) = self.mcp.clone().or_else(|| self.of_server(servers)) {
            let arguments = input.get("arguments").filter(|_| self.mcp.is_some()).unwrap_or(&input);
            let arguments =
                if self.input.is_some() { arguments.clone() } else { json!(self.title) };
            return ToolCall::new(format!("mcp__{server}__{tool}"), arguments);
        }
        let files = json!({ "file_path": self.paths });
        match &*self.kind {
            // Codex calls a command that only looks at files a read or a search.
            "execute" | "read" | "search"
                if self.kind == "execute" || input.get("command").is_some() =>
            {
                let cwd = input.get("workdir").or(input.get("cwd"));
                ToolCall::new(
                    "Bash",
                    json!({ "command": self.command(&input["command"]), "cwd": cwd }),
                )
            }
            "read" if !self.paths.is_empty() => ToolCall::new("Read", files),
            "edit" | "move" if !self.paths.is_empty() => ToolCall::new("Edit", files),
            "delete" if !self.paths.is_empty() => ToolCall::new("Delete", files),
            "search" if input["pattern"].is_string() => {
                let tool = if self.name == "glob" { "Glob" } else { "Grep" };
                let paths = self.paths.iter().map(String::as_str).chain(input["path"].as_str());
                ToolCall::new(
                    tool,
                    json!({ "pattern": input["pattern"], "path": paths.collect::<Value>() }),
                )
            }
            "fetch" if input["url"].is_string() => ToolCall::new("WebFetch", input),
            "fetch" | "search" if input["query"].is_string() => ToolCall::new("WebSearch", input),
            _ if self.name == "todowrite" => ToolCall::new("TodoWrite", input),
            // Marked, so that no title passes for a tool that is allowed.
            _ => {
                let input = if self.paths.is_empty() {
                    input
                } else {
                    json!({ "input": input, "paths": self.paths })
                };
                ToolCall::new(format!("`{}`", self.name), input)
            }
        }
    }

    /// opencode calls an MCP tool `server_tool`.
    fn of_server(&self, servers: &[String]) -> Option<(String, String)> {
        let tool = |server: &String| {
            let tool = self.name.strip_prefix(server)?.strip_prefix('_')?;
            Some((server.clone(), tool.to_owned()))
        };
        let is_name = self.kind.is_empty() && !self.name.contains(' ');
        servers.iter().filter(|_| is_name).filter_map(tool).max_by_key(|(server, _)| server.len())
    }

    fn command(&self, given: &Value) -> String {
        match given {
            Value::String(text) => text.clone(),
            Value::Array(words) => words
                .iter()
                .filter_map(Value::as_str)
                .map(crate::shell_quote)
                .collect::<Vec<_>>()
                .join(" "),
            _ => self.title.clone(),
        }
    }

    /// Gives the call for the transcript, once.
    pub fn show(&mut self, servers: &[String]) -> Option<TranscriptEntry> {
        let is_new = !std::mem::replace(&mut self.shown, true);
        is_new.then(|| self.as_tool_call(servers).transcript_entry())
    }

    /// Gives what the transcript lacks so far.
    pub fn news(&mut self, servers: &[String]) -> Vec<TranscriptEntry> {
        let has_begun = self.has_started || self.ended.is_some();
        let call = has_begun.then(|| self.show(servers)).flatten();
        let result = self.ended.and_then(|is_error| {
            let output = std::mem::take(&mut self.output);
            self.show_result(output.trim_end(), is_error)
        });
        call.into_iter().chain(result).collect()
    }

    pub fn show_result(&mut self, text: &str, is_error: bool) -> Option<TranscriptEntry> {
        let is_new = !std::mem::replace(&mut self.result_shown, true);
        is_new.then(|| TranscriptEntry::ToolResult { text: text.to_owned(), is_error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_calls_get_the_same_names() {
        let mcp = json!({"gemini-cli": {"mcp": {"server_name": "db", "tool_name": "read"}}});
        let of_codex = json!({"server": "db", "tool": "read", "arguments": {"a": 1}});
        for (updates, summary) in [
            (json!([{"kind": "execute", "title": "touch a"}]), "Run: touch a"),
            (
                json!([{"kind": "execute", "rawInput": {"command": ["rm", "a b"]}}]),
                "Run: 'rm' 'a b'",
            ),
            (
                json!([
                    {"kind": "execute", "title": "bash", "rawInput": {}},
                    {"kind": "other", "title": "Tidy up", "rawInput": {"command": "rm /a"}},
                ]),
                "Run: rm /a",
            ),
            (json!([{"kind": "edit", "content": [{"type": "diff", "path": "/a"}]}]), "Edit /a"),
            (
                json!([{"title": "db_read", "rawInput": {"a": 1}}]),
                r#"Use mcp__db__read with {"a":1}"#,
            ),
            (
                json!([{"title": "read(a: 1)", "_meta": mcp}]),
                r#"Use mcp__db__read with "read(a: 1)""#,
            ),
            (
                json!([
                    {"kind": "execute", "rawInput": of_codex, "_meta": {"is_mcp_tool_call": true}},
                    {"kind": "execute"},
                ]),
                r#"Use mcp__db__read with {"a":1}"#,
            ),
            (json!([{"title": "TodoWrite"}]), "Use `TodoWrite` with {}"),
        ] {
            let mut call = Call::default();
            items(&updates).for_each(|update| call.update(update));
            assert_eq!(call.as_tool_call(&["db".into()]).summary(), summary);
        }
    }
}
