//! Copying a home while its daemon runs, and putting such a copy back.
//!
//! A backup is a folder with the names of a home. Both ways, all is made ready in a hidden folder
//! first, so that a failure leaves nothing half done.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nightdesk_rules::{Reason, Why};
use serde_json::json;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::clock::Clock;
use crate::config::{Config, ConfigError};
use crate::engine::{Engine, StartError};
use crate::error::Error;
use crate::extension::Extension;
use crate::home::{Home, HomeError, unusable};
use crate::runs::{self, StepEnd};
use crate::store::{self, OpenError, Tx};
use crate::{holds, tasks};

/// What a backup holds beside the database.
const FILES: [fn(&Home) -> PathBuf; 3] = [Home::config, Home::rules, Home::steward];
const SECRETS: [fn(&Home) -> PathBuf; 3] = [Home::token, Home::agent_token, Home::secrets];

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("there is nothing to back up, since no daemon has run on {0}: check NIGHTDESK_HOME")]
    NoHome(PathBuf),
    #[error("{0} exists: name a folder that does not, or an empty one")]
    Exists(PathBuf),
    #[error("{0} is inside the home, and would be lost with it: name a folder elsewhere")]
    InHome(PathBuf),
    #[error("{0} has no nightdesk.db: name a folder that `nightdesk backup` made")]
    NoBackup(PathBuf),
    #[error("the backup is in {0}, but needs a sound config.toml before it can be restored: {1}")]
    BrokenSettings(PathBuf, ConfigError),
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Database(#[from] OpenError),
    #[error("the backup cannot be used, and the home was left as it is: {0}")]
    Unusable(#[from] StartError),
}

/// `path` without links and `..`, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let from = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(from).unwrap_or_else(|| path.to_owned())
}

/// Copies `home` to `folder`, whether or not its daemon runs.
pub fn back_up(home: &Home, folder: &Path, with_secrets: bool) -> Result<(), BackupError> {
    let folder = Home::at(folder)?.folder().to_owned();
    if !home.database().exists() {
        return Err(BackupError::NoHome(home.folder().into()));
    }
    if resolved(&folder).starts_with(resolved(home.folder())) {
        return Err(BackupError::InHome(folder));
    }
    if folder.exists() && !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(BackupError::Exists(folder));
    }
    // A daemon keeps its last good settings, so nothing else may show that the file is broken.
    let settings = Config::read(&home.config());
    let parent = folder.parent().unwrap_or(&folder);
    fs::create_dir_all(parent).map_err(unusable(parent))?;
    let staged = stage(home, parent, with_secrets)?;
    fs::rename(staged.path(), &folder).map_err(unusable(&folder))?;
    sync(parent)?;
    settings.map(drop).map_err(|problem| BackupError::BrokenSettings(folder, problem))
}

/// Puts a backup in the place of what `home` holds, with the master switch off. Gives the folder
/// that holds what it replaced, if there was anything.
pub async fn restore(
    backup: &Path,
    home: &Home,
    extension: &'static dyn Extension,
) -> Result<Option<PathBuf>, BackupError> {
    let backup = Home::at(backup)?;
    if !backup.database().exists() {
        return Err(BackupError::NoBackup(backup.folder().into()));
    }
    // Before it is copied, so that a problem names the file to mend.
    Config::read(&backup.config()).map_err(StartError::from)?;
    let _lock = home.claim()?;
    let folder = stage(&backup, home.folder(), true)?;
    let staged = Home::at(folder.path())?;
    let engine =
        Engine::open(staged.clone(), PathBuf::new(), Clock::system(), [], extension)?.engine;
    let settled = async {
        engine.edit_config(json!({"limits": {"enabled": false}}), || Ok(())).await?;
        engine.write(doubt_what_was_under_way).await
    };
    let settled = settled.await;
    engine.stop().await;
    settled.map_err(StartError::from)?;

    // A log that is left beside another database would be played into it.
    let database = ["", "-wal", "-shm"].map(|ending| format!("nightdesk.db{ending}").into());
    let secrets = SECRETS.iter().map(|part| part(&staged)).filter(|path| path.exists());
    let parts = FILES.iter().map(|part| part(&staged)).chain(secrets);
    let names: Vec<PathBuf> =
        parts.filter_map(|path| Some(path.file_name()?.into())).chain(database).collect();
    let replaced =
        home.folder().join(engine.now().timestamp().strftime("replaced-%FT%H%M%S%.3f").to_string());
    fs::create_dir(&replaced).map_err(unusable(&replaced))?;
    move_all(&names, home.folder(), &replaced)?;
    move_all(&names, staged.folder(), home.folder())?;
    Ok(fs::remove_dir(&replaced).is_err().then_some(replaced))
}

/// The daemon went on after the backup, so all that was to happen may have happened.
fn doubt_what_was_under_way(tx: &mut Tx<'_>) -> Result<(), Error> {
    let doubt = "a backup was restored, and this may have been done after that was made";
    let why = Why::new(Reason::Interrupted, format!("{doubt}: look, and accept to do it again"));
    for (step, _) in runs::cut_short(tx)? {
        runs::end_step(tx, step, StepEnd::from(why.clone()))?;
    }
    tasks::fail_unfinished(tx, &why)?;
    holds::cancel_every(tx, &Why::new(Reason::Interrupted, doubt))?;
    tx.db.run("DELETE FROM push_tokens", &[]).map(drop)
}

/// Copies `home` to a new folder in `parent`, which only the user can read.
fn stage(home: &Home, parent: &Path, with_secrets: bool) -> Result<TempDir, BackupError> {
    let private = fs::Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix(".nightdesk-").permissions(private).tempdir_in(parent);
    let folder = folder.map_err(unusable(parent))?;
    let copy = Home::at(folder.path())?;
    store::snapshot(&home.database(), &copy.database())?;
    sync(&copy.database())?;
    for part in FILES.iter().chain(SECRETS.iter().filter(|_| with_secrets)) {
        copy_tree(&part(home), &part(&copy))?;
    }
    sync(folder.path())?;
    Ok(folder)
}

/// Copies what links lead to. What is not there, or goes meanwhile, is passed over.
fn copy_tree(from: &Path, to: &Path) -> Result<(), HomeError> {
    let entries = WalkDir::new(from).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let copied = entry.map_err(Into::into).and_then(|entry| {
            let below = entry.path().strip_prefix(from).into_iter().flatten();
            let target: PathBuf = to.iter().chain(below).collect();
            if entry.file_type().is_dir() {
                fs::create_dir(target)?;
            } else if entry.file_type().is_file() {
                fs::copy(entry.path(), &target)?;
                File::open(target)?.sync_all()?;
            }
            std::io::Result::Ok(())
        });
        unless_missing(copied).map_err(unusable(from))?;
    }
    Ok(())
}

fn move_all(names: &[PathBuf], from: &Path, to: &Path) -> Result<(), HomeError> {
    for name in names {
        let path = from.join(name);
        unless_missing(fs::rename(&path, to.join(name))).map_err(unusable(&path))?;
    }
    sync(to)
}

fn unless_missing(result: std::io::Result<()>) -> std::io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn sync(path: &Path) -> Result<(), HomeError> {
    File::open(path).and_then(|file| file.sync_all()).map_err(unusable(path))
}
