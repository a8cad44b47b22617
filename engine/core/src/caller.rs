//! Who makes a request.

use std::path::PathBuf;

use nightdesk_mobile_schema::{Author, TaskId};
use nightdesk_rules::ProjectName;

use crate::error::{Error, Result};
use crate::ids::AdviserTurn;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    User,
    /// An agent that the user runs, with the folder that it says it works in.
    Agent {
        folder: Option<PathBuf>,
    },
    /// The agent of a task.
    Task {
        id: TaskId,
        project: ProjectName,
    },
    Adviser(AdviserTurn),
}

impl Caller {
    pub fn author(&self) -> Author {
        if *self == Self::User { Author::Person } else { Author::Agent }
    }

    pub fn task(&self) -> Option<TaskId> {
        if let Self::Task { id, .. } = self { Some(*id) } else { None }
    }

    /// The only project that the caller may see and add to, if it is limited to one.
    pub fn confined_to(&self) -> Option<&ProjectName> {
        if let Self::Task { project, .. } = self { Some(project) } else { None }
    }

    pub fn check_project(&self, project: Option<&str>) -> Result<()> {
        match self.confined_to() {
            Some(own) if project != Some(own) => Err(Error::forbidden(
                format!("a task can use only its own project, `{own}`"),
                "say in your last message what the user should do elsewhere",
            )),
            _ => Ok(()),
        }
    }
}
