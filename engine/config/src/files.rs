//! Reading rule files, for both the daemon's `rules/` and the command line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use nightdesk_rules::{
    CheckedRule, InvalidValue, Problem, Syntax, check_rule, rule_documents, truncate_chars,
};

const MAX_FILE_MIB: u64 = 64;

/// Reads a whole file or standard input, and removes a byte-order mark.
pub fn read_text(source: io::Result<impl Read>, max_mib: u64) -> Result<String, InvalidValue> {
    let max_bytes = max_mib << 20;
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(max_bytes + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > max_bytes {
        return Err(InvalidValue::new(
            format!("it is over the limit of {max_mib} MiB"),
            "split it",
        ));
    }
    let mut text = String::from_utf8(bytes)
        .map_err(|_| InvalidValue::new("it is not UTF-8 text", "save it as UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// Describes a read error for the user.
pub fn unreadable(error: io::Error) -> InvalidValue {
    match error.kind() {
        ErrorKind::NotFound => InvalidValue::new("there is no such file", "check the path"),
        ErrorKind::IsADirectory => InvalidValue::new("it is a folder", "name a file"),
        _ => InvalidValue::new(
            format!("it cannot be read ({error})"),
            "check the path and its owner",
        ),
    }
}

/// The rule files in a folder, sorted by name.
pub fn rule_files_in(folder: &Path) -> Result<Vec<PathBuf>, InvalidValue> {
    files_in(folder, |file| syntax_of(file).is_some())
}

/// Whether the file looks like a rule file. This includes YAML and Notepad's `rule.toml.txt`, so
/// that such a file in `rules/` is reported rather than skipped.
pub fn is_meant_as_rules(file: &Path) -> bool {
    let name = file.to_string_lossy().to_lowercase();
    syntax_of(file).is_some()
        || [".yaml", ".yml", ".toml.txt", ".json.txt"].iter().any(|end| name.ends_with(end))
}

/// The wanted files in a folder, sorted by name.
pub fn files_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>, InvalidValue> {
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        // Editors and macOS create hidden files with the same extension.
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        // Keep a broken link, so that it is reported. Skip a pipe, which would block the reader.
        let file = entry.path();
        if is_wanted(&file) && (file.is_file() || !file.exists()) {
            files.push(file);
        }
    }
    files.sort();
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
    let Some(syntax) = syntax_of(file) else {
        let fix = "write it in one of them, and end its name with `.toml` or `.json`";
        return Err(Problem::new("", "its name does not say TOML or JSON", fix));
    };
    let text = read_text(File::open(file), MAX_FILE_MIB).map_err(|invalid| invalid.at(""))?;
    let documents =
        if text.trim().is_empty() { Vec::new() } else { rule_documents(&text, syntax)? };
    if documents.is_empty() {
        let fix = "write one with `id`, `trigger` and `actions`";
        return Err(Problem::new("", "it holds no rule", fix));
    }
    Ok(documents)
}

/// Reads files one after another, and reports duplicate rule ids across them.
#[derive(Default)]
pub struct RuleReader {
    /// Where each id was first used.
    places: HashMap<String, String>,
}

impl RuleReader {
    /// Returns all rules in `file`, or all its problems. Each problem's location starts with `name`.
    pub fn read(&mut self, file: &Path, name: &str) -> Result<Vec<CheckedRule>, Vec<Problem>> {
        let documents = documents_in(file).map_err(|problem| vec![problem.in_source(name)])?;
        let mut rules = Vec::new();
        let mut problems = Vec::new();
        let has_several = documents.len() > 1;
        for (number, document) in (1..).zip(documents) {
            let id = document["id"].as_str();
            let place = match id.map(|id| truncate_chars(id, 60)) {
                Some(id) if has_several => format!("{name}: rule {number} ({id})"),
                None if has_several => format!("{name}: rule {number}"),
                _ => name.to_owned(),
            };
            if let Some(id) = id
                && let Some(duplicate) = self.register_id(id, &place)
            {
                problems.push(duplicate);
            }
            match check_rule(document) {
                Ok(checked) => rules.push(checked),
                Err(found) => {
                    problems.extend(found.0.into_iter().map(|problem| problem.in_source(&place)))
                }
            }
        }
        if problems.is_empty() { Ok(rules) } else { Err(problems) }
    }

    /// Returns a problem if the id is already in use.
    fn register_id(&mut self, id: &str, place: &str) -> Option<Problem> {
        let Some(first) = self.places.get(id) else {
            self.places.insert(id.to_owned(), place.to_owned());
            return None;
        };
        let message = format!("`{}` is already the id of {first}", truncate_chars(id, 60));
        Some(Problem::new("id", message, "give each rule its own id").in_source(place))
    }
}
