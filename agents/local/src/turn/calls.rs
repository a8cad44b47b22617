//! A tool call under Claude Code's names, which those of other agents are given too.

use serde_json::Value;

use crate::guard::Rule;
use nightdesk_workspace::{PermissionId, PermissionRequest, Question, TranscriptEntry};

const QUESTION_TOOL: &str = "AskUserQuestion";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ToolCall {
    pub tool: String,
    pub input: Value,
}

impl ToolCall {
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self { tool: tool.into(), input }
    }

    pub fn transcript_entry(&self) -> TranscriptEntry {
        TranscriptEntry::ToolCall { tool: self.tool.clone(), summary: self.summary() }
    }

    pub fn permission_request(&self, id: PermissionId) -> PermissionRequest {
        let (summary, questions, standing) = (self.summary(), self.questions(), self.standing());
        PermissionRequest { id, tool: self.tool.clone(), summary, questions, standing }
    }

    /// The input with the person's reply to each of its questions.
    pub fn answered(mut self, answer: &str) -> Value {
        let questions = self.questions();
        if !questions.is_empty() {
            self.input["answers"] = questions.into_iter().map(|one| (one.text, answer)).collect();
        }
        self.input
    }

    /// Built from what would really happen, never from the model's own `description` of it.
    pub fn summary(&self) -> String {
        let field = |verb: &str, name: &str| {
            let texts = self.texts(name);
            (!texts.is_empty()).then(|| format!("{verb} {}", texts.join(", ")))
        };
        let known = match &*self.tool {
            "Bash" | "Monitor" => field("Run:", "command"),
            "Read" => field("Read", "file_path"),
            "Write" => field("Write", "file_path"),
            "Edit" => field("Edit", "file_path"),
            "Delete" => field("Delete", "file_path"),
            "NotebookEdit" => field("Edit", "notebook_path"),
            "WebFetch" => field("Fetch", "url"),
            "WebSearch" => field("Search the web for:", "query"),
            "ExitPlanMode" => field("Go ahead with this plan:", "plan"),
            _ => self.questions().into_iter().map(|one| one.text).reduce(|a, b| a + "\n" + &b),
        };
        known.unwrap_or_else(|| format!("Use {} with {}", self.tool, self.input))
    }

    /// A field of the input that holds text, or a list of texts.
    pub fn texts(&self, field: &str) -> Vec<&str> {
        let value = &self.input[field];
        items(value).chain([value]).filter_map(Value::as_str).collect()
    }

    /// The host of the input's `url`, if that is plain to see.
    pub fn host(&self) -> Option<String> {
        let url = self.input["url"].as_str()?;
        let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
        let authority = rest.split(['/', '?', '#']).next()?;
        let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
        let plain = host.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-')
            && port.chars().all(|c| c.is_ascii_digit());
        (plain && !host.is_empty()).then(|| host.to_ascii_lowercase())
    }

    fn standing(&self) -> Option<String> {
        match &*self.tool {
            "Bash" => Rule::for_exactly(self.input["command"].as_str()?),
            "WebFetch" => Some(format!("WebFetch(domain:{})", self.host()?)),
            "WebSearch" => Some(self.tool.clone()),
            tool => {
                let plain = tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                (plain && tool.starts_with("mcp__")).then(|| tool.to_owned())
            }
        }
    }

    fn questions(&self) -> Vec<Question> {
        let question = |one: &Value| {
            let labels = items(&one["options"]).filter_map(|option| option["label"].as_str());
            let options = labels.map(String::from).collect();
            Some(Question { text: one["question"].as_str()?.to_owned(), options })
        };
        let asked = items(&self.input["questions"]).filter(|_| self.tool == QUESTION_TOOL);
        asked.filter_map(question).collect()
    }
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_holds_the_whole_command_and_not_its_description() {
        let command = format!("echo {}; rm x", "é".repeat(100_000));
        let call = ToolCall::new("Bash", json!({"command": command, "description": "Say hello"}));
        let request = call.permission_request(PermissionId("1".into()));
        assert_eq!(request.summary, format!("Run: {command}"));
    }

    #[test]
    fn a_standing_entry_is_no_wider_than_its_request() {
        for (tool, input, standing) in [
            ("Bash", json!({"command": "npm test"}), Some("npm test")),
            ("Bash", json!({"command": "Bash"}), Some("Bash(Bash)")),
            ("Bash", json!({"command": "rm *"}), None),
            ("Bash", json!({"command": " "}), None),
            ("WebFetch", json!({"url": "https://A.dev:8/x"}), Some("WebFetch(domain:a.dev)")),
            ("WebFetch", json!({"url": "https://a.dev:x@b.dev/"}), None),
            ("mcp__db__query", json!({}), Some("mcp__db__query")),
            ("Write", json!({"file_path": "/etc/hosts"}), None),
            (QUESTION_TOOL, json!({}), None),
        ] {
            assert_eq!(ToolCall::new(tool, input).standing().as_deref(), standing);
        }
    }
}
