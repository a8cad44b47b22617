//! Changing the settings while the daemon runs. The file is the one place that holds them.

mod connections;
mod projects;
mod reload;
pub(crate) mod repositories;
mod suggestions;

use std::sync::Arc;

use nightdesk_local::without_credentials;
use nightdesk_mobile_schema::Settings;
use serde_json::{Map, Value};

pub(crate) use self::reload::{follow_file, read_or_create};
use crate::config::{Config, patched, read_settings};
use crate::engine::{Engine, blocking};
use crate::error::{Error, Result};
use crate::home::write_private;
use crate::store::Tx;

const HIDDEN: &str = "(hidden)";

impl Engine {
    pub fn settings(&self) -> Settings {
        let live = self.live();
        let mut settings = serde_json::to_value(&*live.config).unwrap_or_default();
        settings["timezone"] = live.policy.zone.iana_name().into();
        hide_secrets(&mut settings);
        // Whoever knows the topic can read the pushes.
        if let Some(topic) = settings.pointer_mut("/ntfy/topic") {
            *topic = HIDDEN.into();
        }
        let path = self.host.home.config().display().to_string();
        Settings { path, settings, problem: self.config_problem.borrow().clone() }
    }

    /// Applies a JSON merge patch to `config.toml`, if the result is sound.
    pub async fn change_settings(&self, patch: Map<String, Value>) -> Result<Settings> {
        self.edit_config(Value::Object(patch), || Ok(())).await?;
        Ok(self.settings())
    }

    /// Like [`Self::change_settings`], with a blocking step between checking and writing.
    pub(crate) async fn edit_config<T: Send + 'static>(
        &self,
        patch: Value,
        once_checked: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.edit_config_by(|_| Ok(patch), once_checked).await
    }

    /// With a patch that depends on the settings in force.
    async fn edit_config_by<T: Send + 'static>(
        &self,
        patch: impl FnOnce(&Config) -> Result<Value>,
        once_checked: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut applied = self.config_text.lock().await;
        let patch = patch(&self.live().config)?;
        let path = self.host.home.config();
        let (text, config, result) = blocking(move || {
            let old = read_settings(&path).map_err(|error| {
                Error::conflict(
                    format!("cannot read {} ({error})", path.display()),
                    "put it right first",
                )
            })?;
            let patch = patch.as_object().cloned().unwrap_or_default();
            let text =
                patched(&old, &patch).map_err(|problem| Error::InvalidSettings(problem.into()))?;
            let config = Config::parse(&text, &path).map_err(Error::InvalidSettings)?;
            let result = once_checked()?;
            write_private(&path, &text)?;
            Ok((text, config, result))
        })
        .await?;
        self.put_in_force(config).await?;
        *applied = text;
        Ok(result)
    }

    async fn put_in_force(&self, config: Config) -> Result<()> {
        let config = Arc::new(config);
        self.write(move |tx| put_in_force(tx, config)).await?;
        self.config_problem.send_replace(None);
        Ok(())
    }
}

pub(crate) fn put_in_force(tx: &mut Tx<'_>, config: Arc<Config>) -> Result<()> {
    crate::inbox::withdraw(tx, reload::NOTICE, "the file was mended")?;
    tx.apply_config(config)?;
    repositories::review(tx)
}

fn hide_secrets(section: &mut Value) {
    match section {
        Value::Array(sections) => sections.iter_mut().for_each(hide_secrets),
        Value::Object(keys) => {
            for (key, value) in keys {
                if let ("remote", Value::String(url)) = (key.as_str(), &mut *value) {
                    *url = without_credentials(url);
                }
                match value.as_object_mut() {
                    Some(table)
                        if matches!(key.as_str(), "env" | "headers")
                            && table.values().all(Value::is_string) =>
                    {
                        table.values_mut().for_each(|value| *value = HIDDEN.into());
                    }
                    _ => hide_secrets(value),
                }
            }
        }
        _ => {}
    }
}
