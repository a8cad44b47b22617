use std::path::PathBuf;

use nightdesk_engine::{Home, back_up};
use nightdesk_rules::Invalid;
use serde_json::json;

use crate::daemon::url_in_environment;
use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Copy the database, the settings, rule files and memories to a folder, also while running
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk backup ~/backups/nightdesk-$(date +%F)")]
pub struct Command {
    /// A folder that does not exist yet
    folder: PathBuf,
    /// Also copy the daemon's tokens, and those of services that are not in the keychain
    #[arg(long)]
    secrets: bool,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        back_up(&local_home()?, &self.folder, self.secrets)
            .map_err(|error| Failure::Engine(error.into()))?;
        let (folder, secrets) = (self.folder.display().to_string(), self.secrets);
        out.show(&json!({"folder": folder, "secrets": secrets}), |view, _| {
            view.line(format!("Backed up to {folder}."));
            view.hint(match secrets {
                true => "It holds your tokens: keep it as you would keep them.",
                false => "It holds no tokens; `--secrets` adds them.",
            });
        })
    }
}

/// The files never cross the API, so that no device's token can fetch them.
pub(super) fn local_home() -> Result<Home> {
    if url_in_environment()?.is_some() {
        let message = "this works on the files of a home, and NIGHTDESK_URL names another daemon";
        return Err(
            Invalid::new(message, "run it on that daemon's host, without NIGHTDESK_URL").into()
        );
    }
    Ok(Home::locate()?)
}
