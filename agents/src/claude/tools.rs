//! Putting tool calls and their results into words for a person.

use serde_json::Value;

use super::wire::Block;
use crate::{PermissionId, PermissionRequest, Question, TranscriptEntry};

const MAX_TEXT_BYTES: usize = 16 * 1024;
const QUESTION_TOOL: &str = "AskUserQuestion";

pub(super) fn transcript_entry(block: Block) -> Option<TranscriptEntry> {
    Some(match block {
        Block::Text { text } => TranscriptEntry::Text { text: clip(text) },
        Block::ToolUse { name, input } => {
            TranscriptEntry::ToolCall { summary: clip(summary(&name, &input)), tool: name }
        }
        Block::ToolResult { content, is_error } => {
            let blocks = items(&content).map(|block| &block["text"]);
            let texts: Vec<_> = blocks.chain([&content]).filter_map(Value::as_str).collect();
            let is_error = is_error.unwrap_or_default();
            TranscriptEntry::ToolResult { text: clip(texts.join("\n")), is_error }
        }
        Block::Other => return None,
    })
}

pub(super) fn permission_request(id: PermissionId, tool: &str, input: &Value) -> PermissionRequest {
    let (summary, questions) = (summary(tool, input), questions(tool, input));
    PermissionRequest { id, tool: tool.to_owned(), summary, questions }
}

/// The tool's input with the person's reply to each of its questions.
pub(super) fn answered(tool: &str, mut input: Value, answer: &str) -> Value {
    let questions = questions(tool, &input);
    if !questions.is_empty() {
        input["answers"] = questions.into_iter().map(|question| (question.text, answer)).collect();
    }
    input
}

/// Built from what would really happen, never from the model's own `description` of it.
fn summary(tool: &str, input: &Value) -> String {
    let field = |verb: &str, name: &str| Some(format!("{verb} {}", input[name].as_str()?));
    let known = match tool {
        "Bash" | "Monitor" => field("Run:", "command"),
        "Read" => field("Read", "file_path"),
        "Write" => field("Write", "file_path"),
        "Edit" => field("Edit", "file_path"),
        "NotebookEdit" => field("Edit", "notebook_path"),
        "WebFetch" => field("Fetch", "url"),
        "WebSearch" => field("Search the web for:", "query"),
        "ExitPlanMode" => field("Go ahead with this plan:", "plan"),
        _ => questions(tool, input).into_iter().map(|one| one.text).reduce(|a, b| a + "\n" + &b),
    };
    known.unwrap_or_else(|| format!("Use {tool} with {input}"))
}

fn questions(tool: &str, input: &Value) -> Vec<Question> {
    let question = |one: &Value| {
        let labels = items(&one["options"]).filter_map(|option| option["label"].as_str());
        let options = labels.map(String::from).collect();
        Some(Question { text: one["question"].as_str()?.to_owned(), options })
    };
    items(&input["questions"]).filter(|_| tool == QUESTION_TOOL).filter_map(question).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn clip(mut text: String) -> String {
    const MARK: char = '…';
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES - MARK.len_utf8()));
        text.push(MARK);
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_command_is_cut_in_the_transcript_but_whole_in_a_request() {
        let command = format!("echo {}; rm x", "é".repeat(MAX_TEXT_BYTES));
        let input = json!({ "command": command, "description": "Say hello" });

        let request = permission_request(PermissionId("1".into()), "Bash", &input);
        assert_eq!(request.summary, format!("Run: {command}"));

        let entry = transcript_entry(Block::ToolUse { name: "Bash".into(), input });
        let Some(TranscriptEntry::ToolCall { summary, .. }) = entry else { panic!("{entry:?}") };
        assert!(summary.len() <= MAX_TEXT_BYTES && summary.ends_with("é…"));
    }
}
