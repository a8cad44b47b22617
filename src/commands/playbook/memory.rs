use std::path::PathBuf;

use nightdesk_mobile_schema::{Memory, MemoryKind, NewMemory, Page};
use nightdesk_rules::{Invalid, MemoryName, RuleId, suggest};

use crate::commands::arguments::one_of;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::files::read_prose;
use crate::terminal::{Output, Table, cell};

#[derive(clap::Args)]
pub struct Memories {
    /// The rule's id
    id: RuleId,
    /// The one memory to print, set or delete
    name: Option<String>,
    /// Replace its text with this file's; `-` is standard input
    #[arg(long, value_name = "FILE", requires = "name")]
    set: Option<PathBuf>,
    /// Its line in the index [default: as it is, or else the first line]
    #[arg(long, value_name = "TEXT", requires = "set")]
    description: Option<String>,
    /// What it is about [default: as it is, or else project]
    #[arg(long, requires = "set", value_parser = one_of::<MemoryKind>(&["user", "feedback", "project", "reference"]))]
    kind: Option<MemoryKind>,
    /// Delete it
    #[arg(long, requires = "name", conflicts_with = "set")]
    delete: bool,
}

impl Memories {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        let Self { id, name, set, description, kind, delete } = self;
        let all: Page<Memory> = daemon.get(&[&"playbooks", &id, &"memories"])?;
        let Some(name) = name else {
            return out.show(&all, |view, all| {
                let rows = all
                    .items
                    .iter()
                    .map(|one| [cell(&one.name), cell(one.kind), cell(&one.description)]);
                view.list(
                    Table::new(["NAME", "KIND", "DESCRIPTION"], rows),
                    "It remembers nothing yet.",
                );
            });
        };
        let known = Memory::named(&all.items, &name);
        if let Some(path) = set {
            if known.is_none() {
                name.parse::<MemoryName>()?;
            }
            let memory = NewMemory { description, kind, text: read_prose(&path)? };
            let saved: Memory = daemon.put(&[&"playbooks", &id, &"memories", &name], &memory)?;
            return out.show(&saved, |view, saved| {
                view.line(format!("Saved the memory {}.", saved.name))
            });
        }
        let memory = known.ok_or_else(|| {
            Invalid::new(
                format!("{id} has no memory `{name}`"),
                suggest(&name, all.items.iter().map(|one| &*one.name)),
            )
        })?;
        if delete {
            daemon.delete(&[&"playbooks", &id, &"memories", &memory.name])?;
            return out.done(&format!("Deleted the memory {}.", memory.name));
        }
        out.show(memory, |view, memory| view.line(&memory.text))
    }
}
