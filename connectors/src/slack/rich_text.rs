//! Converts `rich_text` blocks to Slack's markup.

use serde_json::Value;

use super::text::escape;
use super::{list_at, text_at};

/// Converts all the `rich_text` blocks of a message or an attachment.
pub(super) fn markup(parent: &Value) -> String {
    let blocks = list_at(parent, "blocks").iter().filter(|block| block["type"] == "rich_text");
    lines(blocks.flat_map(|block| list_at(block, "elements")).map(paragraph))
}

fn paragraph(part: &Value) -> String {
    let elements = list_at(part, "elements").iter();
    match part["type"].as_str() {
        Some("rich_text_list") => lines(elements.map(|item| format!("• {}", paragraph(item)))),
        _ => elements.filter_map(inline).collect(),
    }
}

fn inline(element: &Value) -> Option<String> {
    let escaped = |key| text_at(element, key).map(|text| escape(&text));
    Some(match element["type"].as_str()? {
        "link" => format!("<{}|{}>", escaped("url")?, escaped("text").unwrap_or_default()),
        "user" => format!("<@{}>", escaped("user_id")?),
        "channel" => format!("<#{}>", escaped("channel_id")?),
        "usergroup" => format!("<!subteam^{}>", escaped("usergroup_id")?),
        "broadcast" => format!("<!{}>", escaped("range")?),
        "emoji" => format!(":{}:", escaped("name")?),
        _ => escaped("text").or(escaped("fallback"))?,
    })
}

fn lines(parts: impl Iterator<Item = String>) -> String {
    parts.map(|part| part.trim_end_matches('\n').to_owned()).collect::<Vec<_>>().join("\n")
}
