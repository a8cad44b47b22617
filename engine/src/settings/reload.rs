//! Following `config.toml` as it is edited. A broken file leaves the last good settings in force.

use std::io;
use std::path::Path;

use crate::config::Config;
use crate::engine::{Engine, blocking};
use crate::error::Result;
use crate::inbox::{Alert, NewItem};
use crate::watch::Watch;

pub(super) const NOTICE: &str = "config";
const FIRST_TEXT: &str = "# Nightdesk's settings. Every key is optional, and a change is in force at once.\n\
                          # `nightdesk settings` shows them with their defaults.\n";

pub(crate) fn read_or_create(path: &Path) -> io::Result<String> {
    if path.symlink_metadata().is_err() {
        crate::home::write_private(path, FIRST_TEXT).map_err(io::Error::other)?;
    }
    std::fs::read_to_string(path)
}

pub(crate) async fn follow_file(engine: Engine) -> Result<()> {
    loop {
        // The file and not its folder, where the database is written all the time.
        let watch = Watch::on([engine.host.home.config()]);
        reload(&engine).await?;
        watch.changed().await;
    }
}

async fn reload(engine: &Engine) -> Result<()> {
    let mut applied = engine.config_text.lock().await;
    let (path, known) = (engine.host.home.config(), applied.clone());
    let was_broken = engine.config_problem.borrow().is_some();
    let read = blocking(move || {
        Ok(match std::fs::read_to_string(&path) {
            Ok(text) if text == known && !was_broken => Ok(None),
            // A save that failed leaves it so, and the defaults would lift every limit.
            Ok(text) if text.is_empty() => {
                Err("it is empty: for the defaults, leave a comment in it".into())
            }
            Ok(text) => Config::parse(&text, &path)
                .map(|config| Some((text, config)))
                .map_err(|p| p.to_string()),
            Err(error) => Err(format!("it cannot be read: {error}")),
        })
    });
    match read.await? {
        Ok(None) => {}
        Ok(Some((text, config))) => {
            engine.put_in_force(config).await?;
            *applied = text;
            tracing::info!("config.toml was reloaded");
        }
        Err(problem) if engine.config_problem.borrow().as_ref() == Some(&problem) => {}
        Err(problem) => {
            tracing::warn!("config.toml is not in force:\n{problem}");
            let item = NewItem::notice(
                NOTICE,
                "config.toml has problems, so the last good settings hold",
                &problem,
            );
            engine.write(move |tx| item.raise(tx, Alert::Silent)).await?;
            engine.config_problem.send_replace(Some(problem));
        }
    }
    Ok(())
}
