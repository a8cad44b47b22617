//! Reading rule files, for the daemon's `rules/` and for the command line alike.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use nightdesk_rules::{CheckedRule, Invalid, Problem, Syntax, check_rule, rule_documents, shorten};

const LARGEST_FILE_MIB: u64 = 64;

/// All of a file or of standard input, without a byte-order mark.
pub fn read_text(source: io::Result<impl Read>, most_mib: u64) -> Result<String, Invalid> {
    let most = most_mib << 20;
    let mut bytes = Vec::new();
    source.and_then(|source| source.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > most {
        return Err(Invalid::new(format!("it is over the limit of {most_mib} MiB"), "split it"));
    }
    let mut text = String::from_utf8(bytes)
        .map_err(|_| Invalid::new("it is not UTF-8 text", "save it as UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

pub fn unreadable(error: io::Error) -> Invalid {
    match error.kind() {
        ErrorKind::NotFound => Invalid::new("there is no such file", "check the path"),
        ErrorKind::IsADirectory => Invalid::new("it is a folder", "name a file"),
        _ => Invalid::new(format!("it cannot be read ({error})"), "check the path and its owner"),
    }
}

/// The rule files in a folder, by name.
pub fn rule_files_in(folder: &Path) -> Result<Vec<PathBuf>, Invalid> {
    files_in(folder, |file| syntax_of(file).is_some())
}

/// Also YAML, and what Notepad makes of `rule.toml`: in `rules/` those are reported, not passed over.
pub(crate) fn is_meant_as_rules(file: &Path) -> bool {
    let name = file.to_string_lossy().to_lowercase();
    syntax_of(file).is_some()
        || [".yaml", ".yml", ".toml.txt", ".json.txt"].iter().any(|end| name.ends_with(end))
}

pub(crate) fn files_in(
    folder: &Path,
    is_wanted: fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Invalid> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut files: Vec<PathBuf> = (entries.map_err(unreadable)?.iter())
        // Editors and macOS leave hidden companions with the same ending.
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        // A link that leads nowhere stays, to be reported. A pipe would never end.
        .filter(|file| is_wanted(file) && (file.is_file() || !file.exists()))
        .collect();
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
    let syntax = syntax_of(file).ok_or_else(|| {
        Problem::new(
            "",
            "its name does not say TOML or JSON",
            "write it in one of them, and end its name with `.toml` or `.json`",
        )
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

/// Reads files one after another, and finds an id that is used twice among them.
#[derive(Default)]
pub struct RuleReader {
    /// Where each id was first used.
    places: HashMap<String, String>,
}

impl RuleReader {
    /// Every rule in `file`, or else every problem in it. Each place begins with `name`.
    pub fn read(&mut self, file: &Path, name: &str) -> Result<Vec<CheckedRule>, Vec<Problem>> {
        let documents = documents_in(file).map_err(|problem| vec![problem.inside(name)])?;
        let (mut rules, mut problems, several) = (Vec::new(), Vec::new(), documents.len() > 1);
        for (number, document) in (1..).zip(documents) {
            let id = document["id"].as_str();
            let place = match id.map(|id| shorten(id, 60)) {
                Some(id) if several => format!("{name}: rule {number} ({id})"),
                None if several => format!("{name}: rule {number}"),
                _ => name.to_owned(),
            };
            problems.extend(id.and_then(|id| self.claim(id, &place)));
            match check_rule(document) {
                Ok(checked) => rules.push(checked),
                Err(found) => {
                    problems.extend(found.0.into_iter().map(|problem| problem.inside(&place)))
                }
            }
        }
        if problems.is_empty() { Ok(rules) } else { Err(problems) }
    }

    fn claim(&mut self, id: &str, place: &str) -> Option<Problem> {
        let Some(first) = self.places.get(id) else {
            self.places.insert(id.to_owned(), place.to_owned());
            return None;
        };
        let message = format!("`{}` is already the id of {first}", shorten(id, 60));
        Some(Problem::new("id", message, "give each rule its own").inside(place))
    }
}
