//! How Inbox items are shown.

use nightdesk_mobile_schema::{
    Accepted, ButtonKind, Item, ItemKind, Page, Proposal, Resolution, Shelf,
};

use crate::terminal::{Table, View, cell, count, exact, maybe, relative, state};

pub fn list(view: &mut View, shelf: Shelf, page: &Page<Item>) {
    let mut items: Vec<&Item> = page.items.iter().collect();
    if shelf == Shelf::Open {
        items.sort_by_key(|item| urgency(item.kind));
    }
    let rows = items.iter().map(|item| {
        let time = item.snoozed_until.filter(|_| shelf == Shelf::Snoozed).unwrap_or(item.updated);
        let cells = [
            cell(item.id),
            state(item.kind),
            match item.proposal.as_ref().and_then(|facts| facts.superseded_by) {
                Some(_) => cell("superseded"),
                None => maybe(item.resolution),
            },
            maybe((item.count > 1).then_some(item.count)),
            cell(relative(time)),
            cell(&item.title),
        ];
        let said = match (shelf, &item.proposal) {
            (Shelf::Cleared, _) => item.remark.as_deref().unwrap_or_default(),
            (_, Some(facts)) if item.body.is_empty() => &facts.rationale,
            _ => body_of(item),
        };
        (cells, said.to_owned())
    });
    let (time, empty) = match shelf {
        Shelf::Open => {
            ("WHEN", "Nothing waits for you. `nightdesk task` shows what agents are doing.")
        }
        Shelf::Snoozed => ("BACK", "Nothing is snoozed. `nightdesk inbox` shows the open items."),
        Shelf::Cleared => ("WHEN", "No playbook has cleared a proposal in the last day."),
        Shelf::Answered => {
            ("WHEN", "Nothing is answered yet. `nightdesk inbox` shows the open items.")
        }
    };
    view.list(Table::with_previews(["ID", "KIND", "ANSWER", "RUNS", time, "TITLE"], rows), empty);
    view.more(page.next.as_ref());
    if shelf == Shelf::Open && !items.is_empty() {
        view.gap();
        view.hint("Next: `nightdesk inbox show ID`, then `accept`, `dismiss`, `snooze` or `done`.");
    }
}

/// A short question is its own title.
fn body_of(item: &Item) -> &str {
    if item.body.trim() == item.title { "" } else { &item.body }
}

/// Work that stands still for an answer comes first, and what is only to be read comes last.
fn urgency(kind: ItemKind) -> u8 {
    match kind {
        ItemKind::Permission | ItemKind::Question | ItemKind::Review => 0,
        ItemKind::Rule | ItemKind::Proposal | ItemKind::Blocked | ItemKind::Failed => 1,
        ItemKind::Finished | ItemKind::Report | ItemKind::Notice => 2,
    }
}

pub fn one(view: &mut View, item: &Item) {
    let is_open = item.resolution.is_none();
    view.heading(format!("Item {}: {}", item.id, item.title));
    view.facts([
        ("Kind", state(item.kind)),
        ("Reason", maybe(item.reason)),
        ("Rule", maybe(item.rule.as_ref())),
        ("Project", maybe(item.project.as_ref())),
        ("Runs", cell(runs_of(item))),
        ("Task", maybe(item.task)),
        ("Link", maybe(item.url.as_ref())),
        ("Report", maybe(item.report)),
        ("Review", maybe(item.review)),
        ("Came", cell(exact(item.created))),
        ("Denied at", maybe(item.deadline.filter(|_| is_open).map(exact))),
        ("Snoozed until", maybe(item.snoozed_until.filter(|_| is_open).map(exact))),
        ("Answer", maybe(item.resolution.map(|how| format!("{how} {}", relative(item.updated))))),
        ("Remark", maybe(item.remark.as_ref())),
    ]);
    if !body_of(item).trim().is_empty() {
        view.gap();
        view.quote(body_of(item));
    }
    if let Some(facts) = &item.proposal {
        proposal(view, facts, is_open);
    }
    if !is_open {
        return;
    }
    for (heading, texts) in [("Options", &item.options), ("If you accept", &item.actions)] {
        if !texts.is_empty() {
            view.heading(heading);
            let rows = texts.iter().map(|text| [cell("-"), cell(text)]);
            view.table(Table::without_header(rows).wrapping());
        }
    }
    // The description of a `task.create` step already ends with its prompt.
    let described = |brief: &&String| item.actions.iter().any(|step| step.ends_with(*brief));
    if let Some(brief) = item.brief.as_ref().filter(|brief| !described(brief)) {
        view.heading("The agent's brief");
        view.quote(brief);
    }
    view.gap();
    view.hint(ways_to_answer(item));
}

fn proposal(view: &mut View, facts: &Proposal, is_open: bool) {
    view.heading("Why it was proposed");
    view.quote(&facts.rationale);
    view.facts([
        ("Confidence", maybe(facts.confidence.map(|share| format!("{:.0}%", share * 100.0)))),
        ("Card", maybe(facts.card)),
        ("Ticket", maybe(facts.ticket.as_ref())),
        ("Waits because", maybe(facts.waits_because.as_ref().filter(|_| is_open))),
        ("You asked for", maybe(facts.note.as_ref())),
    ]);
}

fn ways_to_answer(item: &Item) -> String {
    let command = |verb: &str| format!("`nightdesk inbox {verb} {}", item.id);
    let (accept, dismiss, done) = (command("accept"), command("dismiss"), command("done"));
    match (item.kind, item.task) {
        (ItemKind::Permission, _) => {
            let always = item.always.as_ref().map(|what| {
                format!(" With `--always`, `{what}` is allowed in this project from now on.")
            });
            format!(
                "{}` or {} --reason TEXT`.{}",
                command("allow"),
                command("deny"),
                always.unwrap_or_default()
            )
        }
        (ItemKind::Question, _) => {
            format!("{accept} --answer TEXT` answers; {dismiss}` cancels the run.")
        }
        (ItemKind::Blocked | ItemKind::Failed, _) if item.count > 1 => {
            format!("{accept}` starts the oldest, and `--all` all; {dismiss}` drops them.")
        }
        (ItemKind::Blocked, _) => format!("{accept}` runs it anyway; {dismiss}` drops it."),
        (ItemKind::Failed, _) if item.reason.is_some_and(|reason| reason.is_limit()) => {
            format!("{accept}` lets it go on; {dismiss}` leaves it, with its work.")
        }
        (ItemKind::Failed, _) => format!("{accept}` tries again; {dismiss}` drops it."),
        (ItemKind::Rule, _) => format!(
            "`nightdesk rule test {} --since 7d` shows what it would have done. \
             {accept}` switches it on; {dismiss}` leaves it off.",
            item.rule.as_deref().unwrap_or_default()
        ),
        (ItemKind::Proposal, _) => {
            let Some(facts) = &item.proposal else { return format!("{accept}` or {dismiss}`.") };
            let accept = match facts.button {
                ButtonKind::None => String::new(),
                ButtonKind::Start | ButtonKind::Link => format!("{accept}`, "),
                ButtonKind::DeleteBranch | ButtonKind::RemoveWorktree => {
                    format!("{accept} --confirm`, ")
                }
            };
            let better = facts
                .can_ask_for_better
                .then(|| format!(" {} NOTE` asks for a better one.", command("better")));
            format!(
                "{accept}{done}` if you did it yourself, or {dismiss} --reason TEXT`.{}",
                better.unwrap_or_default()
            )
        }
        (ItemKind::Review, _) => format!(
            "`nightdesk review show {}` shows it.",
            item.review.map(|id| id.to_string()).unwrap_or_default()
        ),
        (ItemKind::Report, _) => format!(
            "`nightdesk report show {}` opens it.",
            item.report.map(|id| id.to_string()).unwrap_or_default()
        ),
        (ItemKind::Finished, Some(task)) => format!(
            "{done}` clears it. `nightdesk task show {task}` says where the work is, \
             and `nightdesk task send {task} TEXT` follows up."
        ),
        (ItemKind::Finished | ItemKind::Notice, _) => format!("{done}` clears it."),
    }
}

pub fn accepted(view: &mut View, Accepted { item, started }: &Accepted) {
    let verb = if item.kind == ItemKind::Permission { "Allowed" } else { "Accepted" };
    view.line(format!("{verb} item {}: {}", item.id, item.title));
    if let Some((rule, version)) = item.rule.as_ref().zip(item.version) {
        view.line(format!("{rule} is on, at version {version}."));
    }
    if item.proposal.as_ref().is_some_and(|facts| facts.button == ButtonKind::Link) {
        item.url.iter().for_each(|url| view.line(url));
    }
    if item.resolution.is_none() {
        view.line(format!(
            "It stays open with {}; `--all` starts the rest.",
            count(item.count, "run")
        ));
    }
    match started[..] {
        [] => {}
        [run] => view.hint(format!("`nightdesk runs show {run}` follows its run.")),
        _ => view.hint(format!("{} go ahead; see `nightdesk runs`.", count(started.len(), "run"))),
    }
}

pub fn answered(view: &mut View, item: &Item) {
    let Item { id, title, .. } = item;
    view.line(match (item.resolution, item.snoozed_until) {
        (Some(Resolution::Dismissed), _) if item.kind == ItemKind::Permission => {
            format!("Denied item {id}: {title}")
        }
        (Some(Resolution::Dismissed), _) => format!("Dismissed item {id}: {title}"),
        (None, Some(until)) => format!("Item {id} comes back on {}.", exact(until)),
        _ => format!("Cleared item {id}: {title}"),
    });
}

fn runs_of(item: &Item) -> String {
    let oldest: Vec<_> = item.runs.iter().take(12).map(ToString::to_string).collect();
    match (item.count as usize).saturating_sub(oldest.len()) {
        more @ 1.. if !oldest.is_empty() => format!("{} and {more} more", oldest.join(", ")),
        _ => oldest.join(", "),
    }
}
