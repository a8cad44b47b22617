//! The daemon's own git: no hooks, no prompts, and never for ever.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use nightdesk_workspace::CommitId;

use super::GitError;
use super::remote::without_credentials;
use crate::process::Launch;
use crate::{Environment, ProcessError, ProcessTag, end_tagged};

/// Long enough to check out a very large repository.
const LOCAL_TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "lfs.locksverify=false",
    // `git diff` pays no heed to `GIT_OPTIONAL_LOCKS`.
    "diff.autoRefreshIndex=false",
];

const VARIABLES: [(&str, &str); 8] = [
    // Its messages are read, so they must not be translated.
    ("LANGUAGE", "en"),
    // An agent could otherwise make one commit look like another.
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    // Looking at a checkout must not take the index from under the user.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    // Makes ssh fail where it would ask, without replacing the person's ssh command.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// Git in one folder.
#[derive(Clone)]
pub(crate) struct Git {
    program: PathBuf,
    pub folder: PathBuf,
    environment: Environment,
    tag: ProcessTag,
    time_limit: Duration,
}

impl Git {
    pub fn new(
        folder: &Path,
        environment: &Environment,
        tag: &ProcessTag,
    ) -> Result<Self, GitError> {
        Ok(Self {
            program: environment.find_program("git").ok_or(GitError::GitMissing)?,
            folder: folder.to_owned(),
            environment: environment.clone().with(VARIABLES),
            tag: tag.clone(),
            time_limit: LOCAL_TIME_LIMIT,
        })
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }
    }

    pub fn with<'a>(
        &self,
        variables: impl IntoIterator<Item = (&'a str, impl Into<std::ffi::OsString>)>,
    ) -> Self {
        Self { environment: self.environment.clone().with(variables), ..self.clone() }
    }

    /// The folder that one of the user's variables names, or else the usual one in their home.
    pub fn user_folder(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        self.environment.folder(variable, usual)
    }

    pub fn within(&self, time_limit: Duration) -> Self {
        Self { time_limit, ..self.clone() }
    }

    /// Gives what git printed. Outside text must come after `--`, or behind a prefix.
    pub async fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        succeeded(arguments, &self.output(arguments, None).await?)
    }

    /// Like `run`, with the rest of `input` on git's stdin.
    pub async fn run_with_file(&self, arguments: &[&str], input: File) -> Result<String, GitError> {
        succeeded(arguments, &self.output(arguments, Some(input)).await?)
    }

    pub async fn run_with_text(&self, arguments: &[&str], text: &str) -> Result<String, GitError> {
        let store = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(text.as_bytes())?;
            file.rewind().map(|()| file)
        };
        self.run_with_file(arguments, store().map_err(GitError::file(std::env::temp_dir()))?).await
    }

    /// Like `run`, for questions to which git says "no" with exit code 1.
    pub async fn ask(&self, arguments: &[&str]) -> Result<Option<String>, GitError> {
        let output = self.output(arguments, None).await?;
        match output.status.code() {
            Some(0) => Ok(Some(answer(&output))),
            Some(1) => Ok(None),
            _ => Err(failure(arguments, &output)),
        }
    }

    /// The fields of an answer that was asked for with `-z`.
    pub async fn paths(&self, arguments: &[&str]) -> Result<Vec<String>, GitError> {
        Ok(self
            .run(arguments)
            .await?
            .split('\0')
            .filter(|path| !path.is_empty())
            .map(String::from)
            .collect())
    }

    /// The commit at `HEAD` or at a full `refs/...` name, if there is one.
    pub async fn commit(&self, reference: &str) -> Result<Option<CommitId>, GitError> {
        let query = ["rev-parse", "--verify", "--quiet", &format!("{reference}^{{commit}}")];
        self.ask(&query).await?.as_deref().map(parse_commit).transpose()
    }

    pub async fn branch_tip(&self, name: &str) -> Result<Option<CommitId>, GitError> {
        self.commit(&format!("refs/heads/{name}")).await
    }

    async fn output(&self, arguments: &[&str], input: Option<File>) -> Result<Output, GitError> {
        let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        let launch = Launch {
            program: &self.program,
            arguments: &settings.chain(arguments.iter().copied()).collect::<Vec<_>>(),
            folder: &self.folder,
            environment: &self.environment,
        };
        // Not a `ProcessTree`: SIGKILL on drop would leave lock files in the person's repository.
        let tag = self.tag.unique();
        let mut command = launch.command(&tag)?;
        if let Some(input) = input {
            command.stdin(input);
        }
        let running = command.output();
        match tokio::time::timeout(self.time_limit, running).await {
            Ok(output) => Ok(output.map_err(ProcessError::from)?),
            Err(_) => {
                end_tagged(&tag).await;
                let seconds = self.time_limit.as_secs();
                Err(GitError::TimedOut { command: verb(arguments), seconds })
            }
        }
    }
}

fn succeeded(arguments: &[&str], output: &Output) -> Result<String, GitError> {
    if output.status.success() { Ok(answer(output)) } else { Err(failure(arguments, output)) }
}

pub(super) fn parse_commit(text: &str) -> Result<CommitId, GitError> {
    let message = || format!("it gave `{text:.80}` in place of a commit");
    text.parse().map_err(|_| GitError::Failed { command: "rev-parse".into(), message: message() })
}

pub(super) fn answer(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
}

pub(super) fn complaint(output: &Output) -> String {
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => output.status.to_string(),
        said => without_credentials(said.trim_start_matches("fatal: ")),
    }
}

fn failure(arguments: &[&str], output: &Output) -> GitError {
    GitError::Failed { command: verb(arguments), message: complaint(output) }
}

fn verb(arguments: &[&str]) -> String {
    arguments.first().copied().unwrap_or_default().to_owned()
}
