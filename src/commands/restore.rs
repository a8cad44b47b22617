use std::path::PathBuf;

use nightdesk_engine::restore;
use nightdesk_steward::Advisers;
use serde_json::json;

use super::backup::local_home;
use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Put a backup back, with the master switch off. The daemon must be stopped
#[derive(clap::Args)]
pub struct Command {
    /// A folder that `nightdesk backup` made
    folder: PathBuf,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let home = local_home()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Engine(error.into()))?;
        let replaced = runtime.block_on(restore(&self.folder, &home, &Advisers));
        let replaced = replaced.map_err(|error| Failure::Engine(error.into()))?;
        let (home, replaced) =
            (home.folder().display().to_string(), replaced.map(|path| path.display().to_string()));
        out.show(&json!({"home": home, "replaced": replaced}), |view, _| {
            view.line(format!("Restored {home}."));
            if let Some(replaced) = &replaced {
                view.line(format!("What it held before is in {replaced}."));
            }
            view.gap();
            view.line("The master switch is off, so that nothing since the backup is done twice.");
            view.line("Start the daemon, and once `nightdesk status` has every source connected:");
            view.line("  nightdesk settings set limits.enabled true");
        })
    }
}
