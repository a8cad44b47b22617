use nightdesk_mobile_schema::{Code, Page, SavedRule, StarterChoice};
use nightdesk_rules::{CheckedRule, Invalid, RuleId, Starter, Tracker, check_rule, suggest};

use crate::commands::arguments::{TRACKERS, one_of};
use crate::daemon::{ALL, Daemon};
use crate::failure::{Failure, Result};
use crate::terminal::{Output, Table, View, cell};

#[derive(clap::Args)]
pub struct Starters {
    /// Show these in full
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Save the named ones as rules of yours, switched off
    #[arg(long, requires = "names")]
    add: bool,
    /// Save them and switch them on
    #[arg(long, requires = "names")]
    enable: bool,
    /// Where they work [default: the only project, or else `auto`]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Where your tickets are [default: where the project's remote is, or the first that is connected]
    #[arg(long, value_parser = one_of::<Tracker>(TRACKERS))]
    tracker: Option<Tracker>,
}

impl Starters {
    pub fn run(self, out: Output) -> Result {
        let Self { names, add, enable, project, tracker } = self;
        let daemon = Daemon::find()?;
        let all: Page<Starter> =
            daemon.list(&[&"starters"], &StarterChoice { project, tracker }, ALL)?;
        if names.is_empty() {
            return out.show(&all, draw_list);
        }
        let items = with_companions(&all.items, &names)?;
        if !(add || enable) {
            return out.show(&Page { items, next: None }, draw_each);
        }
        let rules = items.into_iter().map(|starter| unless_changed(&daemon, starter.rule));
        super::save_all(&daemon, &rules.collect::<Result<Vec<_>>>()?, enable, out)
    }
}

/// The named starters, and those that finish their jobs.
pub fn with_companions(all: &[Starter], names: &[String]) -> Result<Vec<Starter>, Invalid> {
    let named = names.iter().map(|name| find(all, name)).collect::<Result<Vec<_>, _>>()?;
    let is_wanted = |one: &&Starter| {
        named.iter().any(|wanted| wanted.name == one.name || wanted.companions.contains(&one.name))
    };
    Ok(all.iter().filter(is_wanted).cloned().collect())
}

fn find(all: &[Starter], name: &str) -> Result<Starter, Invalid> {
    all.iter().find(|starter| starter.name == name).cloned().ok_or_else(|| {
        Invalid::new(
            format!("there is no starter `{name}` for this tracker"),
            suggest(name, all.iter().map(|one| &*one.name)),
        )
    })
}

/// Adding a ready-made rule again must not undo what the person has made of it.
pub fn unless_changed(daemon: &Daemon, rule: serde_json::Value) -> Result<CheckedRule> {
    let checked = checked(rule)?;
    let id = &checked.rule.id;
    match saved(daemon, id)? {
        Some(saved) if saved.rule != checked.document => Err(Invalid::new(
            format!("you have a rule `{id}` that differs from the ready-made one"),
            "remove it first",
        )
        .into()),
        _ => Ok(checked),
    }
}

pub fn checked(rule: serde_json::Value) -> Result<CheckedRule, Invalid> {
    check_rule(rule)
        .map_err(|problems| Invalid::new(problems.to_string(), "use this version's daemon"))
}

pub fn saved(daemon: &Daemon, id: &RuleId) -> Result<Option<SavedRule>> {
    match daemon.get(&[&"rules", id]) {
        Err(Failure::Refused(refusal)) if refusal.code == Code::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn title(starter: &Starter) -> &str {
    starter.rule["name"].as_str().unwrap_or_default()
}

pub fn table<'a>(starters: impl Iterator<Item = &'a Starter>) -> Table<2> {
    Table::new(["NAME", "WHAT IT DOES"], starters.map(|one| [cell(&one.name), cell(title(one))]))
}

fn draw_list(view: &mut View, all: &Page<Starter>) {
    view.table(table(all.items.iter()));
    view.gap();
    view.hint(
        "`nightdesk rule starters NAME` shows one in full, and with `--enable` makes it yours.",
    );
}

fn draw_each(view: &mut View, chosen: &Page<Starter>) {
    for starter in &chosen.items {
        view.heading(format!("{}: {}", starter.name, title(starter)));
        view.line(&starter.description);
    }
    view.gap();
    view.hint("Add `--add` to save, or `--enable` to switch on too.");
}
