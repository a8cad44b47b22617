//! Making and removing webhooks.

use nightdesk_connectors::{Secret, webhook};
use nightdesk_mobile_schema::{Hook, NewHook};
use nightdesk_rules::{HookName, Invalid};
use serde_json::json;

use super::secret_name;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::secrets;

const SHORTEST_SECRET: usize = 8;

impl Engine {
    pub(crate) fn hook_url(&self, name: &str) -> String {
        self.outside_address() + &Hook::path(name)
    }

    pub async fn add_hook(&self, name: HookName, request: NewHook) -> Result<Hook> {
        let config = self.live().config.clone();
        if config.hooks.contains_key(&*name) && !request.replace {
            let fix = "choose another name, or ask for it to be replaced (`--replace`)";
            return Err(Error::conflict(format!("the hook `{name}` exists"), fix));
        }
        let made = request.secret.is_none();
        let secret = request
            .secret
            .map_or_else(|| webhook::new_secret(&crate::callers::random_bytes()), Secret::new);
        if secret.expose().len() < SHORTEST_SECRET {
            let message = format!("a secret of under {SHORTEST_SECRET} characters can be guessed");
            return Err(Invalid::new(message, "use a longer one, or let one be made").into());
        }
        let shown = made.then(|| secret.expose().to_owned());
        let (host, key, store) = (self.host.clone(), secret_name(&name), config.secret_store);
        let keys = match request.sender {
            // A patch of nothing but removals makes no section.
            None if !config.hooks.contains_key(&*name) => json!({}),
            sender => json!({"sender": sender, "secret_env": null}),
        };
        let section = json!({"hooks": {&*name: keys}});
        let kept = self
            .edit_config(section, move || secrets::set(&host, store, &key, None, &secret))
            .await;
        self.secrets_changed.send_modify(|changes| *changes += 1);
        self.note_delivery(&name, None).await?;
        Ok(Hook { url: self.hook_url(&name), name, secret: shown, secret_kept_in: kept? })
    }

    pub async fn remove_hook(&self, name: HookName) -> Result<()> {
        let live = self.live();
        live.config.hook(&name).map_err(|_| Error::not_found("hook", &name))?;
        if let Some((id, _)) =
            live.rules.iter().find(|(_, on)| on.rule.trigger.hook.as_deref() == Some(&name))
        {
            return Err(Error::conflict(
                format!("the rule `{id}` listens to `{name}`"),
                "switch it off first",
            ));
        }
        let (host, key) = (self.host.clone(), secret_name(&name));
        self.edit_config(json!({"hooks": {&*name: null}}), move || secrets::remove(&host, &key))
            .await?;
        self.note_delivery(&name, None).await
    }
}
