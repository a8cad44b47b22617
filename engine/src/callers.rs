//! Who is asking, and the tokens by which a task's agent is known.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nightdesk_mobile_schema::{Author, TaskId};
use nightdesk_rules::ProjectName;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::tasks::AdviserTurn;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    Person,
    /// An agent that the person runs, with the folder that it says it works in.
    Agent {
        folder: Option<PathBuf>,
    },
    /// The agent of a task that a rule started.
    Task {
        id: TaskId,
        project: ProjectName,
    },
    /// A model that only reads and advises, during one turn.
    Adviser(AdviserTurn),
}

/// Where a task's agent finds the daemon.
#[derive(Debug, Clone, Default)]
pub struct Door {
    pub url: String,
    pub mcp_url: String,
    pub adviser_mcp_url: String,
}

pub fn random_token() -> String {
    format!("nd_{}", hex::encode(random_bytes()))
}

pub(crate) fn random_bytes() -> [u8; 32] {
    rand::random()
}

/// They are only in memory: each is good for one turn, and no turn outlives the daemon.
#[derive(Default)]
pub(crate) struct TaskTokens(Mutex<HashMap<String, Caller>>);

/// A task's token, until this is dropped.
pub(crate) struct Pass<'a> {
    pub token: String,
    tokens: &'a TaskTokens,
}

impl TaskTokens {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Caller>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn issue(&self, caller: Caller) -> Pass<'_> {
        let token = random_token();
        self.lock().insert(token.clone(), caller);
        Pass { token, tokens: self }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.tokens.lock().remove(&self.token);
    }
}

impl Caller {
    pub(crate) fn author(&self) -> Author {
        if *self == Self::Person { Author::Person } else { Author::Agent }
    }

    pub(crate) fn task(&self) -> Option<TaskId> {
        if let Self::Task { id, .. } = self { Some(*id) } else { None }
    }

    /// The one project that it may see and add to, if it is held to one.
    pub fn confined_to(&self) -> Option<&ProjectName> {
        if let Self::Task { project, .. } = self { Some(project) } else { None }
    }

    pub fn check_project(&self, project: Option<&str>) -> Result<()> {
        match self.confined_to() {
            Some(own) if project != Some(own) => Err(Error::forbidden(
                format!("a task reaches only its own project, `{own}`"),
                "say in your last message what the person should do elsewhere",
            )),
            _ => Ok(()),
        }
    }
}

impl Engine {
    /// Where other hosts reach the daemon, as far as it knows, without a closing slash.
    pub(crate) fn outside_address(&self) -> String {
        let public = self.live().config.public_url.as_ref().map(ToString::to_string);
        let address = public.or_else(|| Some(self.door.get()?.url.clone())).unwrap_or_default();
        address.trim_end_matches('/').to_owned()
    }

    /// The task that holds `token` now.
    pub fn task_with_token(&self, token: &str) -> Option<Caller> {
        self.task_tokens.lock().get(token).cloned()
    }

    /// The project that an agent means when it names none: the one that holds its folder, or if
    /// it gave no folder, the only one.
    pub async fn project_of(&self, caller: &Caller) -> Result<Option<ProjectName>> {
        let config = self.live().config.clone();
        let folder = match caller {
            Caller::Person | Caller::Adviser(_) => return Ok(None),
            Caller::Task { project, .. } => return Ok(Some(project.clone())),
            Caller::Agent { folder: Some(folder) } => folder.clone(),
            Caller::Agent { folder: None } => {
                return Ok(config
                    .projects
                    .keys()
                    .next()
                    .filter(|_| config.projects.len() == 1)
                    .cloned());
            }
        };
        let [new, old] = self.host.home.worktree_folders();
        let search = move || {
            let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
            let folder = real(folder);
            // A worktree's `.git` is a file that names a folder inside the repository.
            let linked = folder
                .ancestors()
                .find_map(|above| std::fs::read_to_string(above.join(".git")).ok());
            let linked =
                linked.and_then(|line| Some(real(line.strip_prefix("gitdir:")?.trim().into())));
            let places = config.projects.iter().flat_map(|(name, project)| {
                [project.path.clone(), new.join(&**name), old.join(&**name)]
                    .map(|place| (real(place), name))
            });
            let holding = places.filter(|(place, _)| {
                linked.iter().chain([&folder]).any(|one| one.starts_with(place))
            });
            Ok(holding
                .max_by_key(|(place, _)| place.components().count())
                .map(|(_, name)| name.clone()))
        };
        crate::engine::blocking(search).await
    }
}
