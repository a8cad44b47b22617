//! Rules from files and folders, checked.

use std::path::{Path, PathBuf};

use nightdesk_engine::files::{RuleReader, rule_files_in, unreadable};
use nightdesk_mobile_schema::Code;
use nightdesk_rules::{CheckedRule, Invalid, limits};

use crate::failure::{Failure, Result};
use crate::terminal::count;

pub struct FiledRule {
    pub file: PathBuf,
    pub checked: CheckedRule,
}

/// Every rule in these files and folders, or else every problem in them.
pub fn read_rule_files(paths: &[PathBuf]) -> Result<Vec<FiledRule>> {
    let (mut reader, mut rules, mut problems) = (RuleReader::default(), Vec::new(), Vec::new());
    for path in paths {
        let files = files_at(path).map_err(|invalid| problems.push(invalid.at(path.display())));
        for file in files.unwrap_or_default() {
            match reader.read(&file, &file.display().to_string()) {
                Ok(read) => rules.extend(
                    read.into_iter().map(|checked| FiledRule { file: file.clone(), checked }),
                ),
                Err(found) => problems.extend(found),
            }
        }
    }
    if !problems.is_empty() {
        let detail = format!("found {}", count(problems.len(), "problem"));
        return Err(Failure::Broken { code: Code::InvalidRule, detail, problems });
    }
    if rules.len() > limits::RULES {
        let fix = format!("the limit is {}", limits::RULES);
        return Err(Invalid::new(format!("these are {} rules", rules.len()), fix).into());
    }
    Ok(rules)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, Invalid> {
    if !path.metadata().map_err(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let files = rule_files_in(path)?;
    if files.is_empty() {
        return Err(Invalid::new("the folder has no `.json` or `.toml` file", "check the path"));
    }
    Ok(files)
}
