//! Following each checkout's `.nightdesk.toml`, and asking before its commands run.

use nightdesk_mobile_schema::ItemKind;
use nightdesk_rules::{ProjectName, Why};
use serde_json::json;

use crate::config::{Config, Project, REPOSITORY_FILE, RepositoryFile};
use crate::engine::{Engine, blocking};
use crate::error::Result;
use crate::inbox::{self, Alert, Detail, NewItem};
use crate::store::{Db, Tx};
use crate::watch::Watch;

const KEY: &str = "repository ";

pub(crate) async fn follow_files(engine: Engine) -> Result<()> {
    let mut live = engine.writer.live.clone();
    loop {
        let config = engine.live().config.clone();
        let folders = config.projects.values().map(|project| project.path.clone());
        let watch =
            Watch::on_files_named(REPOSITORY_FILE, folders.filter(|folder| folder.is_dir()));
        reread(&engine).await?;
        tokio::select! {
            () = watch.changed() => {}
            _ = live.wait_for(|live| !std::sync::Arc::ptr_eq(&live.config, &config)) => {}
        }
    }
}

async fn reread(engine: &Engine) -> Result<()> {
    let _unchanging = engine.config_text.lock().await;
    let old = engine.live().config.clone();
    let changed = blocking(move || {
        let mut new = Config::clone(&old);
        new.projects
            .values_mut()
            .for_each(|project| project.own = RepositoryFile::read(&project.path));
        let mut pairs = new.projects.values().zip(old.projects.values());
        Ok(pairs.any(|(new, old)| new.own != old.own).then_some(new))
    });
    let Some(config) = changed.await? else { return Ok(()) };
    engine.write(move |tx| tx.apply_config(config.into()).and_then(|()| review(tx))).await
}

/// Has the Inbox hold an item for each file that is broken or has commands to allow, and no other.
pub(super) fn review(tx: &mut Tx<'_>) -> Result<()> {
    let mut keys = Vec::new();
    for (name, project) in &tx.live.config.clone().projects {
        let Some(item) = item_for(tx.db, name, project)? else { continue };
        keys.extend(item.key.clone());
        NewItem { project: Some(name.clone()), ..item }.raise(tx, Alert::Push)?;
    }
    let open =
        "SELECT key FROM items WHERE resolution IS NULL AND key NOT NULL AND key GLOB ? || '*'";
    let open: Vec<String> = tx.db.cells(open, &[&KEY])?;
    let mut outdated = open.iter().filter(|key| !keys.contains(key));
    outdated.try_for_each(|key| inbox::withdraw(tx, key, "the file has changed"))
}

fn item_for(db: Db<'_>, name: &ProjectName, project: &Project) -> Result<Option<NewItem>> {
    let path = project.path.join(REPOSITORY_FILE).display().to_string();
    if let Some(problem) = &project.own.problem {
        let title =
            format!("Rules can only propose in {name} until its {REPOSITORY_FILE} is mended");
        return Ok(Some(NewItem::notice(
            &format!("{KEY}{name}"),
            title,
            format!("{path}\n{problem}"),
        )));
    }
    let (actions, digest) = (project.own.requests(), digest(project));
    if actions.is_empty() || verdict(db, name, project)?.is_some() {
        return Ok(None);
    }
    let body = format!(
        "{path} asks for these. None runs until you allow them, and you are asked again when they change."
    );
    let asking = NewItem::notice(
        &format!("{KEY}{name} {digest}"),
        format!("Allow the commands of {name}'s repository?"),
        body,
    );
    let detail = Detail { actions, commands: Some(digest), ..Detail::default() };
    Ok(Some(NewItem { kind: ItemKind::Permission, detail, ..asking }))
}

/// Of the path too, so that another checkout under the same name is asked about.
fn digest(project: &Project) -> String {
    crate::devices::digest(&json!([project.path, project.own.requests()]).to_string())
}

fn verdict(db: Db<'_>, name: &ProjectName, project: &Project) -> Result<Option<bool>> {
    db.cell(
        "SELECT allowed FROM repository_commands WHERE project = ? AND digest = ?",
        &[name, &digest(project)],
    )
}

pub(crate) fn answer(tx: &Tx<'_>, name: &ProjectName, digest: &str, allowed: bool) -> Result<()> {
    tx.db
        .run("REPLACE INTO repository_commands VALUES (?, ?, ?)", &[name, &digest, &allowed])
        .map(drop)
}

pub(super) fn ask_again(tx: &mut Tx<'_>, name: &ProjectName) -> Result<()> {
    tx.db.run("DELETE FROM repository_commands WHERE project = ? AND NOT allowed", &[name])?;
    review(tx)
}

impl Engine {
    /// The project, with its repository's commands if the person has allowed them as they are now.
    pub(crate) async fn project_as_allowed(
        &self,
        name: Option<&ProjectName>,
    ) -> Result<Result<Project, Why>> {
        let (name, config) = (name.cloned(), self.live().config.clone());
        self.read(move |db| {
            Ok(match (config.project_to_work_in(name.as_ref()), &name) {
                (Ok(project), Some(name)) if verdict(db, name, project)? == Some(true) => {
                    Ok(project.with_own_commands())
                }
                (other, _) => other.cloned(),
            })
        })
        .await
    }
}
