//! What a playbook keeps from run to run: one Markdown file for each memory, and an index of them.

use std::path::{Path, PathBuf};

use nightdesk_engine::extension::{Result, blocking, check_text};
use nightdesk_engine::files::read_text;
use nightdesk_engine::{Engine, Error, write_private};
use nightdesk_mobile_schema::{Memory, MemoryKind, NewMemory, Page};
use nightdesk_rules::{Invalid, MemoryName, RuleId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::QUICK;
use super::record::check_exists;
use crate::advice::document::one_line;
use crate::advice::doubts::Slot;
use crate::advice::{Call, Session};

const INDEX: &str = "MEMORY";
const MOST_MEMORIES: usize = 50;
const DESCRIPTION_CHARS: usize = 150;
const TEXT_CHARS: usize = 8000;

pub async fn list(engine: &Engine, rule: RuleId) -> Result<Page<Memory>> {
    check_exists(engine, &rule).await?;
    Ok(Page { items: read_all(engine, &rule).await?, next: None })
}

/// For a person. In place of any with that name.
pub async fn save(engine: &Engine, rule: RuleId, name: String, new: NewMemory) -> Result<Memory> {
    let memory = compose(engine, &rule, &name, new).await?;
    store(engine, &rule, &memory).await?;
    slot(&rule, &memory).vouch_for(engine).await.map(|()| memory)
}

/// What is not given comes from a head in the text, then from the memory that it replaces.
async fn compose(engine: &Engine, rule: &RuleId, name: &str, new: NewMemory) -> Result<Memory> {
    let known = list(engine, rule.clone()).await?.items;
    let same = Memory::named(&known, name);
    if same.is_none() {
        if name.parse::<MemoryName>()?.eq_ignore_ascii_case(INDEX) {
            let message = format!("`{name}` is the name of the index");
            return Err(Invalid::new(message, "choose another").into());
        }
        if known.len() >= MOST_MEMORIES {
            let message = format!("a playbook keeps {MOST_MEMORIES} memories at most");
            return Err(Error::conflict(message, "delete one, or merge two"));
        }
    }
    let written = parse(&new.text);
    check_text("text", &written.text, TEXT_CHARS)?;
    let description = new.description.or(written.description);
    description.iter().try_for_each(|text| check_text("description", text, DESCRIPTION_CHARS))?;
    let filled = NewMemory {
        description: description.or(same.map(|one| one.description.clone())),
        kind: new.kind.or(written.kind).or(same.map(|one| one.kind)),
        text: written.text,
    };
    Ok(with_defaults(same.map_or(name, |one| &one.name), filled))
}

async fn store(engine: &Engine, rule: &RuleId, memory: &Memory) -> Result<()> {
    let Memory { name, description, kind, text } = memory;
    let path = file(&folder(engine, rule), name);
    let text = format!("---\ndescription: {description}\ntype: {kind}\n---\n\n{text}\n");
    blocking(move || Ok(write_private(&path, &text)?)).await?;
    read_all(engine, rule).await.map(drop)
}

pub async fn delete(engine: &Engine, rule: RuleId, name: String) -> Result<()> {
    let memory = find(engine, &rule, &name).await?;
    let path = file(&folder(engine, &rule), &memory.name);
    blocking(move || {
        std::fs::remove_file(&path)
            .map_err(|error| Error::Storage(format!("{}: {error}", path.display())))
    })
    .await?;
    slot(&rule, &memory).vouch_for(engine).await?;
    read_all(engine, &rule).await.map(drop)
}

async fn find(engine: &Engine, rule: &RuleId, name: &str) -> Result<Memory> {
    let all = list(engine, rule.clone()).await?.items;
    Memory::named(&all, name)
        .cloned()
        .ok_or_else(|| Error::not_found("memory", one_line(name, 120)))
}

pub(super) fn slot(rule: &RuleId, memory: &Memory) -> Slot {
    Slot { owner: rule.to_string(), name: memory.name.clone() }
}

/// By name. The index is made again from the files, so it cannot drift from them.
pub(super) async fn read_all(engine: &Engine, rule: &RuleId) -> Result<Vec<Memory>> {
    let folder = folder(engine, rule);
    blocking(move || {
        let Ok(entries) = folder.read_dir() else { return Ok(Vec::new()) };
        let names = entries.flatten().filter(|entry| entry.path().is_file()).filter_map(|entry| {
            let name = entry.file_name().to_str()?.strip_suffix(".md")?.to_owned();
            (!name.starts_with('.') && !name.eq_ignore_ascii_case(INDEX)).then_some(name)
        });
        let mut memories: Vec<Memory> = names.map(|name| read(&folder, name)).collect();
        memories.sort_by(|one, other| one.name.cmp(&other.name));
        let index: String =
            memories.iter().map(|memory| format!("- {}\n", index_line(memory))).collect();
        if std::fs::read_to_string(file(&folder, INDEX)).ok().as_ref() != Some(&index) {
            write_private(&file(&folder, INDEX), &index)?;
        }
        Ok(memories)
    })
    .await
}

pub(super) fn index_line(Memory { name, description, kind, .. }: &Memory) -> String {
    format!("{name} ({kind}): {description}")
}

fn folder(engine: &Engine, rule: &RuleId) -> PathBuf {
    engine.home().steward().join("playbooks").join(&**rule)
}

fn file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.md"))
}

fn read(folder: &Path, name: String) -> Memory {
    let written = match read_text(std::fs::File::open(file(folder, &name)), 1) {
        Ok(text) => parse(&text),
        Err(invalid) => NewMemory { description: Some(invalid.to_string()), ..parse("") },
    };
    with_defaults(&name, written)
}

/// A file that a person wrote may lack the lines at its head.
fn parse(whole: &str) -> NewMemory {
    let whole = whole.trim().replace("\r\n", "\n");
    let split = whole.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    let key = |key: &str| {
        let mut head = split?.0.lines();
        head.find_map(|line| Some(line.trim().strip_prefix(key)?.strip_prefix(':')?.trim()))
    };
    let (description, kind) = (key("description"), key("type"));
    let text = split.filter(|_| description.or(kind).is_some()).map_or(&*whole, |(_, text)| text);
    NewMemory {
        description: description.map(String::from),
        kind: kind.and_then(|kind| kind.parse().ok()),
        text: text.trim().into(),
    }
}

fn with_defaults(name: &str, NewMemory { description, kind, text }: NewMemory) -> Memory {
    let first_line = text.lines().find(|line| line.contains(char::is_alphanumeric));
    let description = description.as_deref().or(first_line).unwrap_or_default();
    let description = one_line(description, DESCRIPTION_CHARS);
    Memory { name: name.into(), description, kind: kind.unwrap_or(MemoryKind::Project), text }
}

async fn rule_of(session: &Session) -> Result<RuleId> {
    let rule = session.write(|_, run| Ok(run.rule.id.clone())).await?;
    match &*rule {
        QUICK => Err(Error::forbidden("a quick run has no memory", "put it in your report")),
        _ => Ok(rule),
    }
}

/// Opens one of your memories.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadMemory {
    name: String,
}

impl Call for ReadMemory {
    const NAME: &str = "read_memory";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let memory = find(&session.engine, &rule_of(&session).await?, &self.name).await?;
        session
            .show(
                &format!(
                    "{}\n\n{}",
                    index_line(&memory),
                    nightdesk_rules::shorten(&memory.text, TEXT_CHARS)
                ),
                false,
            )
            .await
    }
}

/// Saves one thing for your later runs, in place of any memory with that name.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SaveMemory {
    /// Like where-billing-lives.
    name: MemoryName,
    /// One line, by which a later run decides whether to open it.
    #[schemars(length(min = 1, max = DESCRIPTION_CHARS))]
    description: String,
    /// user is about the person, feedback is how they want the work done, and reference is where something is found.
    #[serde(rename = "type")]
    #[schemars(with = "String", extend("enum" = ["user", "feedback", "project", "reference"]))]
    kind: MemoryKind,
    #[schemars(length(min = 1, max = TEXT_CHARS))]
    text: String,
}

impl Call for SaveMemory {
    const NAME: &str = "save_memory";

    async fn call(self, session: Session) -> Result<String> {
        let Self { name, description, kind, text } = self;
        session.check_may_remember().await?;
        let new = NewMemory { description: Some(description), kind: Some(kind), text };
        let (engine, rule) = (&session.engine, rule_of(&session).await?);
        let memory = compose(engine, &rule, &name, new).await?;
        slot(&rule, &memory).note(&session, &memory.text).await?;
        store(engine, &rule, &memory).await.map(|()| "It is saved.".into())
    }
}

/// Deletes a memory that has proved wrong.
#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteMemory {
    name: String,
}

impl Call for DeleteMemory {
    const NAME: &str = "delete_memory";

    async fn call(self, session: Session) -> Result<String> {
        session.check_may_remember().await?;
        delete(&session.engine, rule_of(&session).await?, self.name)
            .await
            .map(|()| "It is deleted.".into())
    }
}
