//! Blocks of the type `rich_text`, turned into Slack's markup.

use serde_json::Value;

use super::text::escape;
use super::{list_at, text_at};

/// All such blocks of a message or an attachment.
pub(super) fn markup(holder: &Value) -> String {
    let blocks = list_at(holder, "blocks").iter().filter(|block| block["type"] == "rich_text");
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
    let at = |key| text_at(element, key).map(|text| escape(&text));
    Some(match element["type"].as_str()? {
        "link" => format!("<{}|{}>", at("url")?, at("text").unwrap_or_default()),
        "user" => format!("<@{}>", at("user_id")?),
        "channel" => format!("<#{}>", at("channel_id")?),
        "usergroup" => format!("<!subteam^{}>", at("usergroup_id")?),
        "broadcast" => format!("<!{}>", at("range")?),
        "emoji" => format!(":{}:", at("name")?),
        _ => at("text").or(at("fallback"))?,
    })
}

fn lines(parts: impl Iterator<Item = String>) -> String {
    parts.map(|part| part.trim_end_matches('\n').to_owned()).collect::<Vec<_>>().join("\n")
}
