//! Inspects a folder before it is added as a project.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::GitError;
use super::client::{stderr_message, stdout_text};
use super::remote::without_credentials;
use crate::{Environment, ProcessError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The top folder of the checkout.
    pub path: PathBuf,
    /// The URL of the remote `origin`, without any credentials in it.
    pub origin: Option<String>,
}

impl Checkout {
    /// Whether `path` is a folder outside any git repository.
    pub fn is_plain_folder(path: &Path) -> bool {
        let is_outside = |path: PathBuf| {
            path.is_dir() && !path.ancestors().any(|ancestor| ancestor.join(".git").exists())
        };
        path.canonicalize().is_ok_and(is_outside) && !path.join("HEAD").is_file()
    }

    /// Describes the repository that contains `path`. Blocks while git reads two local values.
    pub fn inspect(path: &Path) -> Result<Self, GitError> {
        let not_a_repository = |reason| GitError::NotARepository { path: path.to_owned(), reason };
        if !path.is_dir() {
            return Err(not_a_repository("the folder does not exist".to_owned()));
        }
        let environment = Environment::for_commands(std::env::vars_os());
        let program = environment.find_program("git").ok_or(GitError::GitMissing)?;
        let git = |arguments: &[&str]| {
            let mut git = Command::new(&program);
            git.args(arguments).current_dir(path).env_clear().envs(environment.iter());
            git.output().map_err(ProcessError::from)
        };

        let top = git(&["rev-parse", "--show-toplevel"])?;
        if !top.status.success() {
            return Err(not_a_repository(stderr_message(&top)));
        }
        let origin = git(&["config", "--get", "remote.origin.url"])?;
        let origin = if origin.status.success() {
            Some(without_credentials(&stdout_text(&origin)))
        } else {
            None
        };
        Ok(Self { path: stdout_text(&top).into(), origin })
    }
}
