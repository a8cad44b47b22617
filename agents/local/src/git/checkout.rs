//! Looking at a folder that is to become a project.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::GitError;
use super::client::{answer, complaint};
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
    /// Whether `path` is a folder that no repository holds.
    pub fn is_plain_folder(path: &Path) -> bool {
        let is_outside = |path: PathBuf| {
            path.is_dir() && !path.ancestors().any(|above| above.join(".git").exists())
        };
        path.canonicalize().is_ok_and(is_outside) && !path.join("HEAD").is_file()
    }

    /// Describes the repository that holds `path`. Blocks while git reads two local values.
    pub fn inspect(path: &Path) -> Result<Self, GitError> {
        let refuse = |reason| GitError::NotARepository { path: path.to_owned(), reason };
        if !path.is_dir() {
            return Err(refuse("there is no such folder".to_owned()));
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
            return Err(refuse(complaint(&top)));
        }
        let origin = git(&["config", "--get", "remote.origin.url"])?;
        let origin = origin.status.success().then(|| without_credentials(&answer(&origin)));
        Ok(Self { path: answer(&top).into(), origin })
    }
}
