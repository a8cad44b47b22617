use nightdesk_mobile_schema::{Code, Page, SavedRule, StarterChoice};
use nightdesk_rules::{CheckedRule, Invalid, Starter, Tracker, check_rule, suggest};

use crate::commands::arguments::one_of;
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
    #[arg(long, value_parser = one_of::<Tracker>(&["github", "gitlab", "jira", "linear"]))]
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
        let named =
            names.iter().map(|name| find(&all.items, name)).collect::<Result<Vec<_>, _>>()?;
        let is_wanted = |one: &Starter| {
            named
                .iter()
                .any(|wanted| wanted.name == one.name || wanted.companions.contains(&one.name))
        };
        let items: Vec<_> = all.items.into_iter().filter(is_wanted).collect();
        if !(add || enable) {
            return out.show(&Page { items, next: None }, draw_each);
        }
        let rules = items.into_iter().map(|starter| unless_changed(&daemon, starter));
        super::save_all(&daemon, &rules.collect::<Result<Vec<_>>>()?, enable, out)
    }
}

fn find(all: &[Starter], name: &str) -> Result<Starter, Invalid> {
    all.iter().find(|starter| starter.name == name).cloned().ok_or_else(|| {
        Invalid::new(
            format!("there is no starter `{name}` for this tracker"),
            suggest(name, all.iter().map(|one| &*one.name)),
        )
    })
}

/// Adding a starter again must not undo what the person has made of it.
fn unless_changed(daemon: &Daemon, starter: Starter) -> Result<CheckedRule> {
    let checked = check_rule(starter.rule)
        .map_err(|problems| Invalid::new(problems.to_string(), "use this version's daemon"))?;
    let id = &checked.rule.id;
    match daemon.get::<SavedRule>(&[&"rules", id]) {
        Ok(saved) if saved.rule != checked.document => Err(Invalid::new(
            format!("you have a rule `{id}` that differs from the starter"),
            "remove it first",
        )
        .into()),
        Err(Failure::Refused(refusal)) if refusal.code == Code::NotFound => Ok(checked),
        same => same.map(|_| checked),
    }
}

fn title(starter: &Starter) -> &str {
    starter.rule["name"].as_str().unwrap_or_default()
}

fn draw_list(view: &mut View, all: &Page<Starter>) {
    view.table(Table::new(
        ["NAME", "WHAT IT DOES"],
        all.items.iter().map(|one| [cell(&one.name), cell(title(one))]),
    ));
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
