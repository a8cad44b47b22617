//! Following `config.toml` as it is edited. A broken file leaves the last good settings in force.

use std::io;

use crate::config::{BLANK, Config, migrated, read_settings};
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
    let is_blank = |error: io::Error| error.kind() == BLANK && !home.database().exists();
    if path.symlink_metadata().is_err() || read_settings(&path).is_err_and(is_blank) {
        write_private(&path, FIRST_TEXT).map_err(io::Error::other)?;
    }
    let text = read_settings(&path)?;
    let Some(new_text) = migrated(&text) else { return Ok(text) };
    write_private(&path, &new_text).map_err(io::Error::other)?;
    Ok(new_text)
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
        Ok(match read_settings(&path) {
            Ok(text) if text == known && !was_broken => Ok(None),
            Ok(text) => Config::parse(&text, &path)
                .map(|config| Some((text, config)))
                .map_err(|p| p.to_string()),
            Err(error) if error.kind() == BLANK => Err(error.to_string()),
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
