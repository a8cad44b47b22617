//! Following the files in the home's `rules/`. A broken one leaves its rules as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nightdesk_mobile_schema::{Author, BrokenFile};
use nightdesk_rules::{CheckedRule, Problem, Problems, RuleId, rule_schema};

use super::save::{Editor, remove, save};
use crate::engine::{Engine, blocking};
use crate::error::{Error, Result};
use crate::files::{RuleReader, files_in, is_meant_as_rules, rule_files_in};
use crate::home::{Home, write_private};
use crate::inbox::{self, Alert, NewItem};
use crate::store::{Db, Tx};
use crate::watch::Watch;

const NOTICE: &str = "rule file ";
/// Stands for the folder itself, when that cannot be read.
const FOLDER: &str = ".";
/// A checkout or a sync takes a file away for a moment, which must not switch its rules off.
const ABSENCE: std::time::Duration = std::time::Duration::from_secs(3);

/// What each file holds, by its name.
type Reading = Vec<(String, Result<Vec<CheckedRule>, Vec<Problem>>)>;

pub(crate) async fn follow_files(engine: Engine) -> Result<()> {
    let home = engine.host.home.clone();
    if let Err(error) = blocking(move || prepare(&home)).await {
        tracing::warn!(%error, "the schema for rule files was not written");
    }
    let mut live = engine.writer.live.clone();
    loop {
        let (folder, config) = (engine.host.home.rules(), engine.live().config.clone());
        let holders = engine.read(holders).await?;
        let (held, from) = (holders.clone(), folder.clone());
        let (mut watch, mut reading) = blocking(move || Ok(read(&from, &held))).await?;
        if holders.values().any(|file| reading.iter().all(|(name, _)| name != file)) {
            tokio::time::sleep(ABSENCE).await;
            (watch, reading) = blocking(move || Ok(read(&folder, &holders))).await?;
        }
        let known = engine.broken_files.borrow().clone();
        let broken = engine.write(move |tx| apply(tx, reading, &known)).await?;
        engine.broken_files.send_replace(broken);
        tokio::select! {
            () = watch.changed() => {}
            // New settings may trust the files, or have the project that one of them lacked.
            changed = live.wait_for(|live| !Arc::ptr_eq(&live.config, &config)) => {
                changed.map_err(|_| Error::Stopping)?;
            }
        }
    }
}

/// Makes the folder, and puts the schema beside it for editors.
fn prepare(home: &Home) -> Result<()> {
    std::fs::create_dir_all(home.rules()).map_err(crate::home::unusable(&home.rules()))?;
    let schema = format!("{:#}\n", rule_schema());
    if std::fs::read_to_string(home.rule_schema()).ok().as_ref() != Some(&schema) {
        write_private(&home.rule_schema(), &schema)?;
    }
    Ok(())
}

/// The file that holds each rule that is in one.
fn holders(db: Db<'_>) -> Result<BTreeMap<RuleId, String>> {
    let held = db.rows("SELECT id, file FROM rules WHERE file IS NOT NULL", &[], |row| {
        Ok((row.get(0)?, row.get(1)?))
    })?;
    Ok(held.into_iter().collect())
}

fn read(folder: &Path, holders: &BTreeMap<RuleId, String>) -> (Watch, Reading) {
    // A change to a linked file happens in another folder.
    let links =
        rule_files_in(folder).unwrap_or_default().into_iter().filter(|file| file.is_symlink());
    let watch = Watch::on([folder.to_owned()].into_iter().chain(links));
    let mut files = match files_in(folder, is_meant_as_rules) {
        Ok(files) => files,
        Err(_) if holders.is_empty() && !folder.exists() => Vec::new(),
        Err(invalid) => {
            return (watch, vec![(FOLDER.into(), Err(vec![invalid.at(folder.display())]))]);
        }
    };
    let name = |file: &PathBuf| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // When a file is copied, the copy is the one with the problem.
    let holding: BTreeSet<&String> = holders.values().collect();
    files.sort_by_cached_key(|file| !holding.contains(&name(file)));
    let mut reader = RuleReader::default();
    (watch, files.iter().map(|file| (name(file), reader.read(file, &name(file)))).collect())
}

/// Gives the files that are not in force.
fn apply(tx: &mut Tx<'_>, reading: Reading, known: &[BrokenFile]) -> Result<Vec<BrokenFile>> {
    let trusted = tx.live.config.trust_rule_files;
    let editor =
        |file: &str| Editor { author: Author::File, trusted, task: None, file: Some(file.into()) };
    let (mut broken, mut present) = (Vec::new(), BTreeSet::new());
    for (file, rules) in reading {
        present.extend(rules.iter().flatten().map(|checked| checked.rule.id.clone()));
        let save_all = |rules: Vec<CheckedRule>| {
            tx.attempt(|tx| rules.into_iter().try_for_each(|rule| save(tx, rule, &editor(&file))))
        };
        let problems = match rules.map(save_all) {
            Ok(Ok(())) => continue,
            Ok(Err(Error::NotRunnable(Problems(problems)))) => {
                problems.into_iter().map(|p| p.inside(&file)).collect()
            }
            Ok(Err(Error::Conflict(invalid) | Error::BadRequest(invalid))) => {
                vec![invalid.at(&file)]
            }
            Ok(Err(error)) => return Err(error),
            Err(problems) => problems,
        };
        broken.push(BrokenFile { file, problems });
    }
    for (id, file) in holders(tx.db)? {
        if !present.contains(&id) && broken.iter().all(|one| one.file != file && one.file != FOLDER)
        {
            remove(tx, &id, &editor(&file))?;
        }
    }
    tell(tx, &broken, known)?;
    Ok(broken)
}

fn tell(tx: &mut Tx<'_>, broken: &[BrokenFile], known: &[BrokenFile]) -> Result<()> {
    let key = |one: &BrokenFile| format!("{NOTICE}{}", one.file);
    let open =
        "SELECT key FROM items WHERE resolution IS NULL AND kind = 'notice' AND key LIKE ? || '%'";
    for open in tx.db.cells::<String>(open, &[&NOTICE])? {
        if broken.iter().all(|one| key(one) != open) {
            inbox::withdraw(tx, &open, "the file was mended or deleted")?;
        }
    }
    for one in broken.iter().filter(|one| !known.contains(one)) {
        let title = format!("rules/{} has problems, so what it says now is not in force", one.file);
        NewItem::notice(&key(one), title, Problems(one.problems.clone()).to_string())
            .raise(tx, Alert::Silent)?;
    }
    Ok(())
}
