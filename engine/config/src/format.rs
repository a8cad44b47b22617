//! The keys that `config.toml` may have: the engine's own, and those of its extension.

use std::collections::BTreeMap;

use nightdesk_rules::{ProjectName, SchemaValidator};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Config, Project};

type Keys = Map<String, Value>;

#[derive(Clone, Copy)]
pub struct SettingsFormat {
    shape: fn() -> SchemaValidator,
    pub(crate) complete_sections: fn(&Keys) -> serde_json::Result<Keys>,
    pub(crate) complete_project_keys: fn(&Keys) -> serde_json::Result<Keys>,
}

/// For an extension that adds no keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NoKeys {}

impl SettingsFormat {
    /// With the fields of `Sections` at the top of the file, and those of `ProjectKeys` in each
    /// project.
    pub fn of<Sections, ProjectKeys>() -> Self
    where
        Sections: Serialize + DeserializeOwned + JsonSchema,
        ProjectKeys: Serialize + DeserializeOwned + JsonSchema,
    {
        Self {
            shape: SchemaValidator::of::<WholeFile<Sections, ProjectKeys>>,
            complete_sections: with_defaults::<Sections>,
            complete_project_keys: with_defaults::<ProjectKeys>,
        }
    }

    pub fn shape(self) -> SchemaValidator {
        (self.shape)()
    }
}

impl Default for SettingsFormat {
    fn default() -> Self {
        Self::of::<NoKeys, NoKeys>()
    }
}

fn with_defaults<T: Serialize + DeserializeOwned>(keys: &Keys) -> serde_json::Result<Keys> {
    serde_json::from_value(serde_json::to_value(T::deserialize(keys)?)?)
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct WholeFile<Sections, ProjectKeys> {
    #[serde(flatten)]
    config: Config,
    projects: Option<BTreeMap<ProjectName, WholeProject<ProjectKeys>>>,
    #[serde(flatten)]
    sections: Sections,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct WholeProject<ProjectKeys> {
    #[serde(flatten)]
    project: Project,
    #[serde(flatten)]
    keys: ProjectKeys,
}
