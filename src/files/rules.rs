//! Rules from files and folders, checked.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use nightdesk_mobile_schema::Code;
use nightdesk_rules::{
    CheckedRule, Invalid, Problem, Syntax, check_rule, limits, rule_documents, shorten,
};

use super::{inside, read_text, unreadable};
use crate::failure::{Failure, Result};
use crate::terminal::count;

const LARGEST_FILE_MIB: u64 = 64;

pub struct FiledRule {
    pub file: PathBuf,
    pub checked: CheckedRule,
}

/// Every rule in these files and folders, or else every problem in them.
pub fn read_rule_files(paths: &[PathBuf]) -> Result<Vec<FiledRule>> {
    let mut reader = Reader::default();
    for path in paths {
        match files_at(path) {
            Ok(files) => files.iter().for_each(|file| reader.read(file)),
            Err(invalid) => reader.problems.push(invalid.at(path.display())),
        }
    }
    let Reader { rules, problems, .. } = reader;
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
    let entries = path.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut files: Vec<PathBuf> = (entries.map_err(unreadable)?.iter())
        // Editors and macOS leave hidden companions with the same ending.
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|file| syntax_of(file).is_some() && !file.is_dir())
        .collect();
    files.sort();
    if files.is_empty() {
        return Err(Invalid::new("the folder has no `.json` or `.toml` file", "check the path"));
    }
    Ok(files)
}

fn syntax_of(file: &Path) -> Option<Syntax> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "json" => Some(Syntax::Json),
        "toml" => Some(Syntax::Toml),
        _ => None,
    }
}

fn documents_in(file: &Path) -> Result<Vec<serde_json::Value>, Problem> {
    let syntax = syntax_of(file).ok_or_else(|| {
        Problem::new("", "its name does not say its syntax", "end it with `.toml` or `.json`")
    })?;
    let text = read_text(File::open(file), LARGEST_FILE_MIB).map_err(|invalid| invalid.at(""))?;
    let documents =
        if text.trim().is_empty() { Vec::new() } else { rule_documents(&text, syntax)? };
    if documents.is_empty() {
        let fix = "write one with `id`, `trigger` and `actions`";
        return Err(Problem::new("", "it holds no rule", fix));
    }
    Ok(documents)
}

#[derive(Default)]
struct Reader {
    rules: Vec<FiledRule>,
    problems: Vec<Problem>,
    /// Where each id was first used.
    places: HashMap<String, String>,
}

impl Reader {
    fn read(&mut self, file: &Path) {
        let documents = match documents_in(file) {
            Ok(documents) => documents,
            Err(problem) => return self.problems.push(inside(file.display(), problem)),
        };
        let several = documents.len() > 1;
        for (number, document) in (1..).zip(documents) {
            let id = document["id"].as_str();
            let place = match id.map(|id| shorten(id, 60)) {
                Some(id) if several => format!("{}: rule {number} ({id})", file.display()),
                None if several => format!("{}: rule {number}", file.display()),
                _ => file.display().to_string(),
            };
            if let Some(id) = id {
                self.claim(id, &place);
            }
            match check_rule(document) {
                Ok(checked) => self.rules.push(FiledRule { file: file.to_owned(), checked }),
                Err(found) => self.problems.extend(found.0.into_iter().map(|p| inside(&place, p))),
            }
        }
    }

    fn claim(&mut self, id: &str, place: &str) {
        if let Some(first) = self.places.get(id) {
            let message = format!("`{}` is already the id of {first}", shorten(id, 60));
            self.problems
                .push(inside(place, Problem::new("id", message, "give each rule its own")));
        } else {
            self.places.insert(id.to_owned(), place.to_owned());
        }
    }
}
