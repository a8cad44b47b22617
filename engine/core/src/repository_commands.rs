//! Asking the user before the commands in a project's `.nightdesk.toml` run.

use nightdesk_config::{Config, Project, REPOSITORY_FILE};
use nightdesk_rules::{ProjectName, ReasonDetail};
use serde_json::json;

use crate::context::Tx;
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem, Payload};
use crate::sql::Db;
use crate::tokens;

const KEY_PREFIX: &str = "repository ";

/// Has the Inbox hold an item for each file that is broken or has commands to allow, and no other.
pub(crate) fn sync_items(tx: &mut Tx<'_>) -> Result<()> {
    let mut keys = Vec::new();
    for (name, project) in &tx.live.config.clone().projects {
        let Some(mut item) = item_for(tx.db, name, project)? else { continue };
        keys.extend(item.key.clone());
        item.project = Some(name.clone());
        item.raise(tx, Alert::Push)?;
    }
    for key in inbox::open_keys(tx.db, KEY_PREFIX)? {
        if !keys.contains(&key) {
            inbox::withdraw(tx, &key, "the file has changed")?;
        }
    }
    Ok(())
}

pub(crate) fn record_answer(
    tx: &Tx<'_>,
    name: &ProjectName,
    digest: &str,
    is_allowed: bool,
) -> Result<()> {
    tx.db
        .execute("REPLACE INTO repository_commands VALUES (?, ?, ?)", &[name, &digest, &is_allowed])
}

/// Asks again about commands that the user has denied.
pub fn ask_again(tx: &mut Tx<'_>, name: &ProjectName) -> Result<()> {
    tx.db.execute("DELETE FROM repository_commands WHERE project = ? AND NOT allowed", &[name])?;
    sync_items(tx)
}

/// The project, with its repository's commands if the user has allowed them as they are now.
pub fn project_as_allowed(
    db: Db<'_>,
    config: &Config,
    name: Option<&ProjectName>,
) -> Result<Result<Project, ReasonDetail>> {
    let project = config.project_for_step(name);
    if let (Ok(project), Some(name)) = (&project, name)
        && answer(db, name, project)? == Some(true)
    {
        return Ok(Ok(project.with_repository_commands()));
    }
    Ok(project.cloned())
}

fn item_for(db: Db<'_>, name: &ProjectName, project: &Project) -> Result<Option<NewItem>> {
    let path = project.path.join(REPOSITORY_FILE).display().to_string();
    if let Some(problem) = &project.repository_file.problem {
        let title =
            format!("Rules can only propose in {name} until its {REPOSITORY_FILE} is fixed");
        let key = format!("{KEY_PREFIX}{name}");
        return Ok(Some(NewItem::notice(&key, title, format!("{path}\n{problem}"))));
    }
    let actions = project.repository_file.requests();
    if actions.is_empty() || answer(db, name, project)?.is_some() {
        return Ok(None);
    }
    let digest = digest(project);
    let key = format!("{KEY_PREFIX}{name} {digest}");
    let title = format!("Allow the commands of {name}'s repository?");
    let body = format!(
        "{path} asks for these. None runs until you allow them, and you are asked again when they change."
    );
    let payload = Payload::RepositoryCommands { digest, actions };
    Ok(Some(NewItem::new(payload, title, body).with_key(key)))
}

/// It covers the path too, so that another checkout under the same name is asked about.
fn digest(project: &Project) -> String {
    tokens::digest(&json!([project.path, project.repository_file.requests()]).to_string())
}

fn answer(db: Db<'_>, name: &ProjectName, project: &Project) -> Result<Option<bool>> {
    db.value(
        "SELECT allowed FROM repository_commands WHERE project = ? AND digest = ?",
        &[name, &digest(project)],
    )
}
