//! Following `config.toml` as it is edited. A broken file leaves the last good settings in force.

use std::io;
use std::path::Path;

use crate::config::Config;
use crate::engine::{Engine, blocking};
use crate::error::Result;
use crate::home::{Home, write_private};
use crate::inbox::{Alert, NewItem};
use crate::watch::Watch;

pub(super) const NOTICE: &str = "config";
const FIRST_TEXT: &str = "# Nightdesk's settings. Every key is optional. A change is in force at once, except to `listen`.\n\
                          # `nightdesk settings` shows them with their defaults.\n";

pub(crate) fn read_or_create(home: &Home) -> io::Result<String> {
    let path = home.config();
    let is_blank =
        || !home.database().exists() && path.metadata().is_ok_and(|file| file.len() == 0);
    if path.symlink_metadata().is_err() || is_blank() {
        write_private(&path, FIRST_TEXT).map_err(io::Error::other)?;
    }
    read(&path)
}

/// A save that failed leaves the file empty, and the defaults would lift every limit.
pub(super) fn read(path: &Path) -> io::Result<String> {
    let text = Some(std::fs::read_to_string(path)?).filter(|text| !text.is_empty());
    text.ok_or_else(|| io::Error::other("it is empty: for the defaults, leave a comment in it"))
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
    let reading = blocking(move || {
        Ok(match read(&path) {
            Ok(text) if text == known && !was_broken => Ok(None),
            Ok(text) => Config::parse(&text, &path)
                .map(|config| Some((text, config)))
                .map_err(|p| p.to_string()),
            Err(error) => Err(format!("it cannot be read: {error}")),
        })
    });
    match reading.await? {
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
