//! A Claude subscription's login in a sandbox.
//!
//! The sandbox gets a copy without the refresh token. A renewal inside would invalidate the user's
//! own login, and a writable login would let an agent swap the user's account. When the copy is
//! about to expire, Claude Code itself renews the login outside the sandbox, and it is copied
//! again.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::claude::FOLDER;
use super::{Agent, SetupError, model_api};
use crate::command::capture;
use crate::sandbox::{Sandbox, SandboxHome};
use crate::{Environment, ProcessTag};

const FILE: &str = ".credentials.json";
/// Claude Code renews a login in its last five minutes.
const RENEW_BEFORE_MS: i64 = 4 * 60 * 1000;
const CHECK_INTERVAL: Duration = Duration::from_secs(20);

/// The copy is deleted when this is dropped.
struct LoginCopy {
    source: PathBuf,
    home: SandboxHome,
    written: Value,
    renew_command: Vec<String>,
    environment: Environment,
    tag: ProcessTag,
}

pub(super) async fn share(
    agent: Agent<'_>,
    folder: &Path,
    sandbox: &mut Sandbox,
) -> Result<(), SetupError> {
    let source = folder.join(FILE);
    if cfg!(target_os = "macos") && !source.exists() {
        return share_keychain(agent.environment, sandbox);
    }
    let mut copy = LoginCopy {
        source,
        home: SandboxHome::open(sandbox.home.path(), agent.environment)?,
        written: Value::Null,
        renew_command: [agent.command, &["auth".into(), "status".into()]].concat(),
        environment: agent.environment.clone(),
        tag: agent.tag.clone(),
    };
    copy.update().await?;
    sandbox.background.spawn(async move {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            if let Err(error) = copy.update().await {
                tracing::warn!(%error, "the renewed login could not be copied into the sandbox");
            }
        }
    });
    Ok(())
}

/// On macOS the login is in the keychain, where Claude Code reads and renews it itself.
fn share_keychain(user: &Environment, sandbox: &mut Sandbox) -> Result<(), SetupError> {
    sandbox.uses_keychain = true;
    if let Some(keychains) = user.get("HOME").map(|home| Path::new(home).join("Library/Keychains"))
    {
        sandbox.files.allow_write(&keychains);
        sandbox.home.link_to_user_file(&keychains)?;
    }
    // The name of the keychain entry is derived from the account's config folder.
    if let Some(folder) = user.get("CLAUDE_CONFIG_DIR") {
        sandbox.set_variable("CLAUDE_SECURESTORAGE_CONFIG_DIR", folder);
    }
    model_api::allow_server(sandbox, "https://platform.claude.com")
}

impl LoginCopy {
    async fn update(&mut self) -> io::Result<()> {
        let mut login = self.read();
        let renew_at = login["expiresAt"].as_i64().map(|time| time.saturating_sub(RENEW_BEFORE_MS));
        if renew_at.is_some_and(|time| time <= Timestamp::now().as_millisecond()) {
            // If this fails, the agent soon reports that it is signed out.
            capture(&self.renew_command, &self.environment, &self.tag).await;
            login = self.read();
        }
        if let Some(fields) = login.as_object_mut() {
            fields.shift_remove("refreshToken");
        }
        if login.is_object() && login != self.written {
            self.home.write(copy_name(), json!({ "claudeAiOauth": login }).to_string())?;
            self.written = login;
        }
        Ok(())
    }

    /// Reads only the login. The file also has tokens for the user's MCP servers.
    fn read(&self) -> Value {
        let bytes = std::fs::read(&self.source).unwrap_or_default();
        serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["claudeAiOauth"].clone()
    }
}

impl Drop for LoginCopy {
    fn drop(&mut self) {
        self.home.clear(&copy_name()).ok();
    }
}

fn copy_name() -> PathBuf {
    Path::new(FOLDER).join(FILE)
}
