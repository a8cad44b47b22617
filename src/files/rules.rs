//! Reading and validating rules from files and folders.

use std::path::{Path, PathBuf};

use nightdesk_config::files::{RuleReader, rule_files_in, unreadable};
use nightdesk_mobile_schema::Code;
use nightdesk_rules::{CheckedRule, InvalidValue, limits};

use crate::failure::{Failure, Result};
use crate::terminal::pluralize;

pub struct LoadedRule {
    pub file: PathBuf,
    pub checked: CheckedRule,
}

/// Returns every rule in these files and folders, or an error that lists every problem in them.
pub fn read_rule_files(paths: &[PathBuf]) -> Result<Vec<LoadedRule>> {
    let mut reader = RuleReader::default();
    let mut rules = Vec::new();
    let mut problems = Vec::new();
    for path in paths {
        let files = match files_at(path) {
            Ok(files) => files,
            Err(invalid) => {
                problems.push(invalid.at(path.display()));
                continue;
            }
        };
        for file in files {
            match reader.read(&file, &file.display().to_string()) {
                Ok(read) => rules.extend(
                    read.into_iter().map(|checked| LoadedRule { file: file.clone(), checked }),
                ),
                Err(found) => problems.extend(found),
            }
        }
    }
    if !problems.is_empty() {
        let detail = format!("found {}", pluralize(problems.len(), "problem"));
        return Err(Failure::Validation { code: Code::InvalidRule, detail, problems });
    }
    if rules.len() > limits::MAX_RULES {
        let fix = format!("the limit is {}", limits::MAX_RULES);
        return Err(
            InvalidValue::new(format!("the files contain {} rules", rules.len()), fix).into()
        );
    }
    Ok(rules)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, InvalidValue> {
    if !path.metadata().map_err(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let files = rule_files_in(path)?;
    if files.is_empty() {
        return Err(InvalidValue::new(
            "the folder has no `.json` or `.toml` file",
            "check the path",
        ));
    }
    Ok(files)
}
