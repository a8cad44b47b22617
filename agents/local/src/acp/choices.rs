//! Selects a session's mode, model and effort from those that the agent offers.

use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, SessionConfigId, SessionConfigOptionCategory as Category,
    SessionConfigSelectOption, SessionId, SessionMode, SetSessionConfigOptionRequest,
    SetSessionModeRequest,
};
use nightdesk_workspace::AgentError;
use serde_json::{Value, json};

use super::wire;
use crate::turn::items;

/// Agents that have a mode with this name ask for permission in that mode.
const DEFAULT_MODE: &str = "default";

/// A method and its parameters.
pub(super) type Request = (&'static str, Value);

/// The settings that have not been requested yet.
pub(super) struct Choices {
    mode: Option<&'static str>,
    model: Option<String>,
    effort: Option<String>,
    /// The options that the agent listed last. The available efforts depend on the model.
    offered: Value,
}

impl Choices {
    pub fn new(model: Option<String>, effort: Option<String>) -> Self {
        Self { mode: Some(DEFAULT_MODE), model, effort, offered: json!({}) }
    }

    pub fn update_offered(&mut self, response: &Value) {
        for key in ["modes", "models", "configOptions"] {
            if let Some(options) = response.get(key) {
                self.offered[key] = options.clone();
            }
        }
    }

    /// Returns `None` once every setting has been requested.
    pub fn next_request(&mut self, session: &SessionId) -> Result<Option<Request>, AgentError> {
        if let Some(mode) = self.mode.take()
            && self.can_switch_to(mode)
        {
            let request = SetSessionModeRequest::new(session.clone(), mode);
            return Ok(Some((AGENT_METHOD_NAMES.session_set_mode, json!(request))));
        }
        if let Some(model) = self.model.take() {
            if let Some(option) = self.config_option(&Category::Model) {
                return option.set(session, "model", &model).map(Some);
            }
            // Gemini CLI uses this method instead, which is not part of the schema.
            let models = items(&self.offered["models"]["availableModels"]);
            let ids: Vec<String> =
                models.filter_map(|model| wire::parse(&model["modelId"])).collect();
            check_offered("model", &model, &ids)?;
            let params = json!({ "sessionId": session, "modelId": model });
            return Ok(Some(("session/set_model", params)));
        }
        // The effort is ignored if the agent or the model has no such setting.
        if let Some(effort) = self.effort.take()
            && let Some(option) = self.config_option(&Category::ThoughtLevel)
        {
            return option.set(session, "effort", &effort).map(Some);
        }
        Ok(None)
    }

    fn can_switch_to(&self, mode: &str) -> bool {
        let modes = &self.offered["modes"];
        let available: Vec<SessionMode> = wire::parse_options(&modes["availableModes"]);
        modes["currentModeId"] != mode && available.iter().any(|offered| *offered.id.0 == *mode)
    }

    fn config_option(&self, category: &Category) -> Option<ConfigOption> {
        let option = items(&self.offered["configOptions"])
            .find(|option| wire::parse(&option["category"]).as_ref() == Some(category))?;
        // An entry is either a value or a group of values.
        let mut entries: Vec<SessionConfigSelectOption> = wire::parse_options(&option["options"]);
        for group in items(&option["options"]) {
            entries.extend(wire::parse_options::<SessionConfigSelectOption>(&group["options"]));
        }
        let values = entries.iter().map(|entry| entry.value.to_string()).collect();
        Some(ConfigOption { id: wire::parse(&option["id"])?, values })
    }
}

struct ConfigOption {
    id: SessionConfigId,
    values: Vec<String>,
}

impl ConfigOption {
    fn set(self, session: &SessionId, setting: &str, value: &str) -> Result<Request, AgentError> {
        check_offered(setting, value, &self.values)?;
        let request = SetSessionConfigOptionRequest::new(session.clone(), self.id, value);
        Ok((AGENT_METHOD_NAMES.session_set_config_option, json!(request)))
    }
}

fn check_offered(setting: &str, value: &str, offered: &[String]) -> Result<(), AgentError> {
    const MAX_LISTED: usize = 30;
    if offered.iter().any(|offered| offered == value) {
        return Ok(());
    }
    let offered = match offered.len() {
        0 => "none".to_owned(),
        1..=MAX_LISTED => offered.join(", "),
        count => format!("{} and {} more", offered[..MAX_LISTED].join(", "), count - MAX_LISTED),
    };
    Err(AgentError::NotOffered { what: format!("the {setting} `{value}`"), offered })
}
