//! Following the files in the home's `rules/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nightdesk_config::files::{RuleReader, files_in, is_meant_as_rules, rule_files_in};
use nightdesk_config::{Home, io_error, write_private};
use nightdesk_core::rules::{self, FileRules, RULES_FOLDER};
use nightdesk_core::{Error, Result};
use nightdesk_rules::{RuleId, rule_schema};

use crate::watch::Watch;
use crate::{Engine, blocking};

/// A checkout or a sync takes a file away for a moment, which must not switch its rules off.
const MISSING_FILE_DELAY: Duration = Duration::from_secs(3);

pub(crate) async fn watch(engine: Engine) -> Result<()> {
    let home = engine.home().clone();
    if let Err(error) = blocking(move || create_folder(&home)).await {
        tracing::warn!(%error, "the schema for rule files was not written");
    }
    let mut live = engine.committed.live.clone();
    loop {
        let config = engine.live().config.clone();
        let known = engine.read(rules::rules_in_files).await?;
        let read = || {
            let (folder, known) = (engine.home().rules(), known.clone());
            blocking(move || Ok(read_folder(&folder, &known)))
        };
        let (mut watch, mut files) = read().await?;
        if known.values().any(|name| files.iter().all(|found| found.file != *name)) {
            tokio::time::sleep(MISSING_FILE_DELAY).await;
            (watch, files) = read().await?;
        }
        let reported = engine.broken_rule_files.borrow().clone();
        let broken = engine.write(move |tx| rules::apply_files(tx, files, &reported)).await?;
        engine.broken_rule_files.send_replace(broken);
        tokio::select! {
            () = watch.changed() => {}
            // New settings may trust the files, or have the project that one of them lacked.
            changed = live.wait_for(|live| !Arc::ptr_eq(&live.config, &config)) => {
                changed.map_err(|_| Error::Stopping)?;
            }
        }
    }
}

/// Creates the folder, and writes the schema next to it for editors.
fn create_folder(home: &Home) -> Result<()> {
    std::fs::create_dir_all(home.rules()).map_err(io_error(&home.rules()))?;
    let schema = format!("{:#}\n", rule_schema());
    if std::fs::read_to_string(home.rule_schema()).ok().as_ref() != Some(&schema) {
        write_private(&home.rule_schema(), &schema)?;
    }
    Ok(())
}

/// `known` has the file of each rule that is kept in one.
fn read_folder(folder: &Path, known: &BTreeMap<RuleId, String>) -> (Watch, Vec<FileRules>) {
    // A change to a linked file happens in another folder.
    let links =
        rule_files_in(folder).unwrap_or_default().into_iter().filter(|file| file.is_symlink());
    let watch = Watch::on([folder.to_owned()].into_iter().chain(links));
    let mut paths = match files_in(folder, is_meant_as_rules) {
        Ok(paths) => paths,
        Err(_) if known.is_empty() && !folder.exists() => Vec::new(),
        Err(invalid) => {
            return (
                watch,
                vec![FileRules {
                    file: RULES_FOLDER.into(),
                    rules: Err(vec![invalid.at(folder.display())]),
                }],
            );
        }
    };
    let name_of =
        |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // Known files first, so that when a file is copied, the copy is the one with the duplicate id.
    let known_names: BTreeSet<&String> = known.values().collect();
    paths.sort_by_cached_key(|path| !known_names.contains(&name_of(path)));
    let mut reader = RuleReader::default();
    let files = paths
        .iter()
        .map(|path| FileRules { rules: reader.read(path, &name_of(path)), file: name_of(path) });
    (watch, files.collect())
}
