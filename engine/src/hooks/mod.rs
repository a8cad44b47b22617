//! Webhooks: turning their deliveries into events, and how each has fared.

mod manage;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nightdesk_connectors::Secret;
use nightdesk_connectors::webhook::{Content, Delivery, HeaderMap, Proof, Unproven};
use nightdesk_mobile_schema::{Hook, HookSender, Receipt, Source, SourceState, Topic};
use nightdesk_rules::{Data, Event, HookName, Invalid, Time, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::Config;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::inbox::{self, Alert, NewItem};
use crate::secrets::Whereabouts;
use crate::store::Db;

/// This many refusals in a row are a sender with an old secret rather than a slip.
const REFUSALS_BEFORE_NOTICE: u32 = 3;
/// Where a hook's state shows.
const STANDING: &[Topic] = &[Topic::Status, Topic::Rules];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct HookSettings {
    /// Whose way of signing it takes. By default any.
    pub sender: Option<HookSender>,
    pub secret_env: Option<String>,
}

/// How each hook has fared since the daemon started.
#[derive(Default)]
pub(crate) struct Hooks(Mutex<HashMap<String, Standing>>);

#[derive(Default)]
struct Standing {
    /// With the settings and the count of changes to secrets that it was read under. A keychain
    /// is too slow to ask at each delivery.
    secret: Option<(HookSettings, u64, Secret)>,
    refusals_in_a_row: u32,
    refusal: Option<Invalid>,
}

impl Hooks {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Standing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn source(&self, db: Db<'_>, hook: &str) -> Result<Source> {
        let newest =
            "SELECT received FROM events WHERE type = 'webhook' AND subject = ? ORDER BY seq DESC";
        let last_success: Option<Time> = db.cell(newest, &[&hook])?;
        let (state, message) = match self.trouble(hook) {
            Some(trouble) => (SourceState::Failing, trouble.to_string()),
            None if last_success.is_none() => {
                (SourceState::Connected, "no delivery has come yet".into())
            }
            None => (SourceState::Connected, format!("takes deliveries at {}", Hook::path(hook))),
        };
        Ok(Source { name: source_name(hook), state, message, last_success, next_attempt: None })
    }

    /// Why the hook's last delivery was refused, if it was.
    pub fn trouble(&self, hook: &str) -> Option<Invalid> {
        let Invalid { message, fix } = self.lock().get(hook)?.refusal.clone()?;
        Some(Invalid::new(
            format!("the hook `{hook}` refused its last delivery, since {message}"),
            fix,
        ))
    }
}

impl Engine {
    /// Returns once the delivery is on disk.
    pub async fn deliver(
        &self,
        hook: HookName,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Receipt> {
        let settings = self.live().config.hooks.get(&*hook).cloned();
        let settings = settings.ok_or_else(|| Error::not_found("hook", &hook))?;
        let (delivery, now) = (Delivery { headers, body }, self.clock.now());
        let (trouble, refusal) = match self.hook_secret(&hook, &settings).await {
            Err(invalid) => {
                let told = "the hook's secret cannot be read: its owner finds the cause in `nightdesk status`";
                (invalid, Error::Service(told.into()))
            }
            Ok(secret) => match delivery.verify(accepted(settings.sender), &secret, now) {
                Err(anonymous @ Unproven::Anonymous) => {
                    return Err(Error::Unauthorized(anonymous.to_string()));
                }
                Err(Unproven::Wrong(invalid)) => {
                    (invalid.clone(), Error::Unauthorized(invalid.to_string()))
                }
                Ok(()) => match delivery.content().and_then(|content| event(&hook, content, now)) {
                    Ok(event) => return self.take_delivery(&hook, event).await,
                    Err(invalid) => (invalid.clone(), invalid.into()),
                },
            },
        };
        self.note_delivery(&hook, Some(trouble)).await?;
        Err(refusal)
    }

    /// Counts a delivery that was refused unread, for its size.
    pub async fn note_oversized_delivery(
        &self,
        hook: &HookName,
        headers: &HeaderMap,
    ) -> Result<()> {
        let settings = self.live().config.hooks.get(&**hook).cloned();
        let delivery = Delivery { headers, body: &[] };
        if !settings.is_some_and(|settings| delivery.offers(accepted(settings.sender))) {
            return Ok(());
        }
        let message = format!("its body is over the limit of {} MiB", limits::EVENT_BYTES >> 20);
        self.note_delivery(hook, Some(Invalid::new(message, "have the sender send less"))).await
    }

    pub(crate) async fn hook_secret(
        &self,
        hook: &str,
        settings: &HookSettings,
    ) -> Result<Secret, Invalid> {
        let changes = *self.secrets_changed.borrow();
        let known = self.hooks.lock().get(hook).and_then(|standing| standing.secret.clone());
        if let Some((.., secret)) =
            known.filter(|(then, as_of, _)| (then, *as_of) == (settings, changes))
        {
            return Ok(secret);
        }
        let at =
            |_: &Config| ((), Whereabouts { url: None, variable: settings.secret_env.clone() });
        let secret =
            self.with_token(&secret_name(hook), at).await.1.ok().flatten().ok_or_else(|| {
                let fix = match &settings.secret_env {
                    Some(variable) => format!("set {variable} and restart the daemon"),
                    None => format!(
                        "run `nightdesk connect webhook {hook} --replace`, or unlock the keychain if it is kept there"
                    ),
                };
                Invalid::new("its secret cannot be read", fix)
            })?;
        self.hooks.lock().entry(hook.into()).or_default().secret =
            Some((settings.clone(), changes, secret.clone()));
        Ok(secret)
    }

    async fn take_delivery(&self, hook: &str, event: Event) -> Result<Receipt> {
        self.hooks.lock().entry(hook.into()).and_modify(Standing::recover);
        let key = source_name(hook);
        let works_again = self.write(move |tx| inbox::withdraw(tx, &key, "it works again"));
        let (receipt, ()) = tokio::try_join!(self.take_from_sender(vec![event]), works_again)?;
        self.changes.announce(STANDING);
        Ok(receipt)
    }

    /// Counts a refusal, or with `None` starts afresh.
    async fn note_delivery(&self, hook: &str, refusal: Option<Invalid>) -> Result<()> {
        let key = source_name(hook);
        let Some(refusal) = refusal else {
            self.hooks.lock().remove(hook);
            self.changes.announce(STANDING);
            return self.write(move |tx| inbox::withdraw(tx, &key, "the hook was changed")).await;
        };
        let refusals = {
            let mut hooks = self.hooks.lock();
            let standing = hooks.entry(hook.into()).or_default();
            standing.refusal = Some(refusal.clone());
            standing.refusals_in_a_row = standing.refusals_in_a_row.saturating_add(1);
            standing.refusals_in_a_row
        };
        self.changes.announce(STANDING);
        if refusals != REFUSALS_BEFORE_NOTICE {
            return Ok(());
        }
        let item = NewItem::notice(
            &key,
            format!("The hook {hook} is refusing deliveries"),
            refusal.to_string(),
        );
        self.write(move |tx| item.raise(tx, Alert::Push).map(drop)).await
    }
}

impl Standing {
    fn recover(&mut self) {
        (self.refusals_in_a_row, self.refusal) = (0, None);
    }
}

fn accepted(sender: Option<HookSender>) -> &'static [Proof] {
    match sender {
        None => &Proof::ALL,
        Some(HookSender::Github | HookSender::Jira) => &[Proof::HubSignature],
        Some(HookSender::Gitlab) => &[Proof::Standard, Proof::GitlabToken],
        Some(HookSender::Linear) => &[Proof::Linear],
        Some(HookSender::Standard) => &[Proof::Standard],
        Some(HookSender::Bearer) => &[Proof::Bearer],
    }
}

fn event(
    hook: &str,
    Content { id, event, body, author_trusted }: Content,
    time: Time,
) -> Result<Event, Invalid> {
    let data = Data::from(
        &json!({"hook": hook, "event": event, "author_trusted": author_trusted, "body": body}),
    );
    // The wrapping is one level more than the body was read with.
    if !data.parse().is_object() {
        return Err(Invalid::new("the body is nested too deep", "flatten it"));
    }
    Ok(Event {
        id: format!("{hook}:{}", id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string())),
        source: "webhook".into(),
        kind: "webhook".into(),
        subject: Some(hook.into()),
        time,
        received: None,
        data,
    })
}

fn source_name(hook: &str) -> String {
    format!("webhook/{hook}")
}

/// The ending keeps it apart from the files that lie beside another hook's secret.
fn secret_name(hook: &str) -> String {
    format!("hook-{hook}-secret")
}
