mod memory;
mod quick;

use nightdesk_mobile_schema::{Draft, Page, RuleFilter, SavedRule, TemplateChoice, TrackRecord};
use nightdesk_rules::{Invalid, PlaybookTemplate, RuleId, suggest};
use serde_json::Value;

use super::drafts::Wish;
use super::rule::starters::unless_changed;
use crate::daemon::{ALL, Daemon};
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell};

/// Give a read-only agent standing orders; it proposes and reports
#[derive(clap::Args)]
#[command(
    visible_alias = "playbooks",
    after_help = "\
A playbook is a rule, so `nightdesk rule` switches, runs and edits it. `nightdesk report` has its reports.

Examples:
  nightdesk playbook templates morning-triage --add
  nightdesk playbook quick 'Which branches can go?' --signal branches
  nightdesk playbook rewrite morning-triage 'Put security tickets first.'"
)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the rules that have a playbook (the default)
    List,
    /// List ready-made playbooks, and add them
    Templates(Templates),
    /// Run a playbook once, without saving it
    Quick(quick::Quick),
    /// Have a model rewrite a playbook's instructions; only you save them
    Rewrite {
        /// The rule's id
        id: RuleId,
        #[command(flatten)]
        wish: Wish,
    },
    /// Say what became of a playbook's proposals
    Record {
        /// The rule's id
        id: RuleId,
    },
    /// List, print, change or delete what a playbook remembers
    Memory(memory::Memories),
}

#[derive(clap::Args)]
struct Templates {
    /// Show these in full
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Save the named ones as rules of yours, switched off
    #[arg(long, requires = "names")]
    add: bool,
    /// For the one that runs a project's tests [default: the first]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => list(&daemon, out),
            Verb::Templates(templates) => templates.run(&daemon, out),
            Verb::Quick(quick) => quick.run(&daemon, out),
            Verb::Rewrite { id, wish } => rewrite(&daemon, &id, wish, out),
            Verb::Record { id } => {
                let record: TrackRecord = daemon.get(&[&"playbooks", &id, &"record"])?;
                out.show(&record, |view, record| view.line(&record.text))
            }
            Verb::Memory(memories) => memories.run(&daemon, out),
        }
    }
}

/// The JSON pointer to the first playbook among the steps of a rule, or of its proposals.
fn playbook_in(holder: &Value) -> Option<String> {
    holder["actions"].as_array()?.iter().enumerate().find_map(|(position, step)| {
        let within = if step["type"] == "playbook" { String::new() } else { playbook_in(step)? };
        Some(format!("/actions/{position}{within}"))
    })
}

fn list(daemon: &Daemon, out: Output) -> Result {
    let filter = RuleFilter { project: None, removed: None };
    let mut rules: Page<SavedRule> = daemon.list(&[&"rules"], &filter, ALL)?;
    rules.items.retain(|saved| playbook_in(&saved.rule).is_some());
    out.show(&rules, |view, rules| match rules.items.is_empty() {
        true => {
            view.line("No playbook yet. `nightdesk playbook templates` lists some to begin with.")
        }
        false => super::rule::draw::list(view, rules, &filter),
    })
}

fn templates(daemon: &Daemon, project: Option<String>) -> Result<Page<PlaybookTemplate>> {
    daemon.get_with(&[&"playbooks", &"templates"], &TemplateChoice { project })
}

fn rewrite(daemon: &Daemon, id: &RuleId, wish: Wish, out: Output) -> Result {
    let SavedRule { mut rule, .. } = daemon.get(&[&"rules", id])?;
    let place = playbook_in(&rule).ok_or_else(|| {
        Invalid::new(
            format!("the rule {id} has no playbook"),
            "`nightdesk rule edit` has any rule rewritten",
        )
    })?;
    let step = rule.pointer(&place).unwrap_or(&Value::Null);
    let stock = templates(daemon, None)?.items.into_iter().find(|one| step["template"] == one.name);
    let instructions =
        step["instructions"].as_str().map(String::from).or(stock.map(|one| one.instructions));
    let with_new_instructions = move |draft: &Draft| {
        if let Some(step) = rule.pointer_mut(&place).and_then(Value::as_object_mut) {
            step.shift_remove("template");
            step.insert("instructions".into(), draft.instructions.clone().into());
        }
        rule
    };
    wish.draft(daemon, instructions, with_new_instructions, out)
}

impl Templates {
    fn run(self, daemon: &Daemon, out: Output) -> Result {
        let all = templates(daemon, self.project)?;
        if self.names.is_empty() {
            return out.show(&all, draw_templates);
        }
        let named = self.names.iter().map(|name| {
            all.items.iter().find(|one| one.name == *name).cloned().ok_or_else(|| {
                Invalid::new(
                    format!("there is no template `{name}`"),
                    suggest(name, all.items.iter().map(|one| &*one.name)),
                )
            })
        });
        let items = named.collect::<Result<Vec<_>, _>>()?;
        if self.add {
            let rules = items.into_iter().map(|template| unless_changed(daemon, template.rule));
            return super::rule::save_all(daemon, &rules.collect::<Result<Vec<_>>>()?, false, out);
        }
        out.show(&Page { items, next: None }, |view, named| {
            for template in &named.items {
                view.heading(format!("{}, {}", template.name, schedule_of(template)));
                view.quote(&template.instructions);
            }
            view.gap();
            view.hint("Add `--add` to save it, switched off.");
        })
    }
}

fn schedule_of(template: &PlaybookTemplate) -> &str {
    template.rule["trigger"]["schedule"].as_str().unwrap_or_default()
}

fn draw_templates(view: &mut View, all: &Page<PlaybookTemplate>) {
    let rows =
        all.items.iter().map(|one| [cell(&one.name), cell(schedule_of(one)), cell(&one.about)]);
    view.table(Table::new(["NAME", "WHEN", "WHAT IT DOES"], rows).wrapping());
    view.gap();
    view.hint(
        "`nightdesk playbook templates NAME` shows one in full, and with `--add` makes it yours.",
    );
}
