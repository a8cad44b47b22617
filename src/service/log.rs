//! The log of a daemon that has neither a terminal nor a journal.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use nightdesk_config::Home;
use nightdesk_rules::InvalidValue;

use super::path_error;
use crate::terminal::shell_quote;

pub fn path(home: &Home) -> PathBuf {
    home.folder().join("daemon.log")
}

/// Creates the home if it is missing, since launchd does not create the log's folder.
pub(super) fn create_folder(home: &Home) -> Result<(), InvalidValue> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(home.folder());
    created.map_err(|error| path_error(home.folder(), &error))
}

pub(super) fn open(home: &Home) -> Result<File, InvalidValue> {
    create_folder(home)?;
    let path = path(home);
    let file = File::options().create(true).append(true).mode(0o600).open(&path);
    file.map_err(|error| path_error(&path, &error))
}

/// A shell command that shows the end of the log.
pub(super) fn command(home: &Home) -> String {
    format!("tail {}", shell_quote(&path(home).to_string_lossy()))
}
