//! Choosing a session's mode, model and effort among those that the agent offers.

use serde_json::{Value, json};

use crate::turn::items;
use nightdesk_workspace::AgentError;

/// A method with its parameters, but for the session's id.
pub(super) type Request = (&'static str, Value);

/// Each is taken out once it has been asked for.
pub(super) struct Choices {
    mode: Option<&'static str>,
    model: Option<String>,
    effort: Option<String>,
    /// What the agent last said of its session. The efforts on offer depend on the model.
    offers: Value,
}

impl Choices {
    pub fn new(model: Option<String>, effort: Option<String>) -> Self {
        // Where there is a mode of this name, it is the one that asks.
        Self { mode: Some("default"), model, effort, offers: json!({}) }
    }

    pub fn learn(&mut self, reply: &Value) {
        for key in ["modes", "models", "configOptions"] {
            if let Some(offer) = reply.get(key) {
                self.offers[key] = offer.clone();
            }
        }
    }

    pub fn next_request(&mut self) -> Result<Option<Request>, AgentError> {
        let modes = &self.offers["modes"];
        if let Some(mode) = self.mode.take()
            && modes["currentModeId"] != mode
            && items(&modes["availableModes"]).any(|offered| offered["id"] == mode)
        {
            return Ok(Some(("session/set_mode", json!({ "modeId": mode }))));
        }
        if let Some(model) = self.model.take() {
            return match self.option("model") {
                Some(option) => set(option, "model", &model),
                None => {
                    let offered = items(&self.offers["models"]["availableModels"]);
                    require("model", &model, offered.map(|one| &one["modelId"]))?;
                    Ok(("session/set_model", json!({ "modelId": model })))
                }
            }
            .map(Some);
        }
        // An agent or a model that knows no efforts works as it does.
        let effort = self.effort.take().zip(self.option("thought_level"));
        effort.map(|(effort, option)| set(option, "effort", &effort)).transpose()
    }

    fn option(&self, category: &str) -> Option<&Value> {
        items(&self.offers["configOptions"]).find(|option| option["category"] == category)
    }
}

fn set(option: &Value, what: &str, wanted: &str) -> Result<Request, AgentError> {
    // An entry is a value, or a group of them.
    let entries =
        items(&option["options"]).flat_map(|entry| items(&entry["options"]).chain([entry]));
    require(what, wanted, entries.map(|entry| &entry["value"]))?;
    Ok(("session/set_config_option", json!({ "configId": option["id"], "value": wanted })))
}

fn require<'a>(
    what: &str,
    wanted: &str,
    offered: impl Iterator<Item = &'a Value>,
) -> Result<(), AgentError> {
    const MOST_NAMED: usize = 30;
    let offered: Vec<&str> = offered.filter_map(Value::as_str).collect();
    let offered = match offered.len() {
        _ if offered.contains(&wanted) => return Ok(()),
        0 => "no choice".to_owned(),
        1..=MOST_NAMED => offered.join(", "),
        all => format!("{} and {} more", offered[..MOST_NAMED].join(", "), all - MOST_NAMED),
    };
    Err(AgentError::NotOffered { what: format!("the {what} `{wanted}`"), offered })
}
