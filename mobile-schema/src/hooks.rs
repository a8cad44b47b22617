use nightdesk_rules::HookName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// Whose way of signing a hook takes.
    #[derive(schemars::JsonSchema)]
    HookSender { Github, Gitlab, Jira, Linear, Standard, Bearer }
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHook {
    /// By default any of them.
    pub sender: Option<HookSender>,
    /// For a sender that chooses the secret itself. By default one is made.
    pub secret: Option<String>,
    /// Give a hook that exists a new secret, which locks its sender out until it has that too.
    #[serde(default)]
    pub replace: bool,
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Hook {
    pub name: HookName,
    /// Where deliveries go: under `public_url`, or else the daemon's own address.
    pub url: String,
    /// The one that was made. It is never shown again.
    pub secret: Option<String>,
    /// Where the secret is kept, in words.
    pub secret_kept_in: String,
}

impl Hook {
    /// The route that takes deliveries.
    pub const ROUTE: &str = "/hooks/{name}";

    pub fn path(name: &str) -> String {
        Self::ROUTE.replace("{name}", name)
    }
}
