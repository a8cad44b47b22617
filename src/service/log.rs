//! The log of a daemon that has neither a terminal nor a journal.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;

use super::unusable;
use crate::terminal::shell_word;

pub fn path(home: &Home) -> PathBuf {
    home.folder().join("daemon.log")
}

/// Makes the home if need be, which launchd would not.
pub(super) fn make_folder(home: &Home) -> Result<(), Invalid> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(home.folder());
    made.map_err(|error| unusable(home.folder(), &error))
}

pub(super) fn open(home: &Home) -> Result<File, Invalid> {
    make_folder(home)?;
    let path = path(home);
    let file = File::options().create(true).append(true).mode(0o600).open(&path);
    file.map_err(|error| unusable(&path, &error))
}

/// A shell command that shows its end.
pub(super) fn command(home: &Home) -> String {
    format!("tail {}", shell_word(&path(home).to_string_lossy()))
}
