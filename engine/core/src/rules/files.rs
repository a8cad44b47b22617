//! Applying what the files in the home's `rules/` hold. A broken file leaves its rules as they were.

use std::collections::{BTreeMap, BTreeSet};

use nightdesk_mobile_schema::{Author, BrokenFile};
use nightdesk_rules::{CheckedRule, Problem, Problems, RuleId};

use super::{Editor, remove, save};
use crate::context::Tx;
use crate::error::{Error, Result};
use crate::inbox::{self, Alert, NewItem};
use crate::sql::Db;

const KEY_PREFIX: &str = "rule file ";
/// The file name under which a problem with the folder itself is reported.
pub const RULES_FOLDER: &str = ".";

pub struct FileRules {
    pub file: String,
    pub rules: Result<Vec<CheckedRule>, Vec<Problem>>,
}

/// The file of each rule that is kept in one.
pub fn rules_in_files(db: Db<'_>) -> Result<BTreeMap<RuleId, String>> {
    Ok(db.pairs("SELECT id, file FROM rules WHERE file IS NOT NULL", &[])?.into_iter().collect())
}

/// Returns the files that are not in effect. The user has been told of those in `reported`.
pub fn apply_files(
    tx: &mut Tx<'_>,
    files: Vec<FileRules>,
    reported: &[BrokenFile],
) -> Result<Vec<BrokenFile>> {
    let mut broken = Vec::new();
    let mut present = BTreeSet::new();
    for FileRules { file, rules } in files {
        let problems = match rules {
            Ok(rules) => {
                present.extend(rules.iter().map(|checked| checked.rule.id.clone()));
                save_file(tx, &file, rules)?
            }
            Err(problems) => problems,
        };
        if !problems.is_empty() {
            broken.push(BrokenFile { file, problems });
        }
    }
    for (id, file) in rules_in_files(tx.db)? {
        let is_broken = broken.iter().any(|other| other.file == file || other.file == RULES_FOLDER);
        if !present.contains(&id) && !is_broken {
            remove(tx, &id, &editor(tx, &file))?;
        }
    }
    sync_notices(tx, &broken, reported)?;
    Ok(broken)
}

/// Saves all of a file's rules, or else returns the problems.
fn save_file(tx: &mut Tx<'_>, file: &str, rules: Vec<CheckedRule>) -> Result<Vec<Problem>> {
    let editor = editor(tx, file);
    match tx.attempt(|tx| rules.into_iter().try_for_each(|rule| save(tx, rule, &editor))) {
        Ok(()) => Ok(Vec::new()),
        Err(Error::NotRunnable(Problems(problems))) => {
            Ok(problems.into_iter().map(|problem| problem.in_source(file)).collect())
        }
        Err(Error::Conflict(invalid) | Error::BadRequest(invalid)) => Ok(vec![invalid.at(file)]),
        Err(error) => Err(error),
    }
}

fn editor(tx: &Tx<'_>, file: &str) -> Editor {
    let is_trusted = tx.live.config.trust_rule_files;
    Editor { author: Author::File, is_trusted, task: None, file: Some(file.into()) }
}

fn sync_notices(tx: &mut Tx<'_>, broken: &[BrokenFile], reported: &[BrokenFile]) -> Result<()> {
    let key_of = |file: &BrokenFile| format!("{KEY_PREFIX}{}", file.file);
    for key in inbox::open_keys(tx.db, KEY_PREFIX)? {
        if broken.iter().all(|file| key_of(file) != key) {
            inbox::withdraw(tx, &key, "the file was fixed or deleted")?;
        }
    }
    for file in broken.iter().filter(|file| !reported.contains(file)) {
        let title = format!("rules/{} has problems, so its changes are not in effect", file.file);
        let body = Problems(file.problems.clone()).to_string();
        NewItem::notice(&key_of(file), title, body).raise(tx, Alert::Silent)?;
    }
    Ok(())
}
