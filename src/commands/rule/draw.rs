//! How rules are shown.

use std::collections::BTreeMap;

use nightdesk_mobile_schema::{
    Author, BrokenFile, Diagnosis, FindingKind, LastRun, Page, RuleFilter, RuleVersion, SavedRule,
    TurnedAway,
};
use nightdesk_rules::{Description, RuleId, shorten};

use super::Sound;
use crate::terminal::{Cell, Table, Tone, View, cell, count, exact, maybe, relative};

pub fn list(view: &mut View, rules: &Page<SavedRule>, filter: &RuleFilter) {
    let mut by_id: Vec<&SavedRule> = rules.items.iter().collect();
    by_id.sort_by_key(|saved| &saved.id);
    let rows = by_id.iter().map(|saved| {
        let last_run = saved.last_run.as_ref();
        let about = saved.off_reason.as_deref().or(saved.rule["name"].as_str());
        [
            cell(&saved.id),
            switch(saved),
            maybe(saved.rule["trigger"]["type"].as_str()),
            last_run.map_or(cell(""), |run| cell(outcome_of(run)).toned(run.outcome.into())),
            maybe(saved.next_fires.first().filter(|_| saved.enabled).map(|f| relative(f.time))),
            maybe(about),
        ]
    });
    let header = ["ID", "SWITCH", "TRIGGER", "LAST RUN", "NEXT", "ABOUT"];
    let empty = match filter {
        RuleFilter { project: None, removed: None | Some(false) } => {
            "No rules yet. Add one with `nightdesk rule add FILE --enable`."
        }
        _ => "No rule fits. `nightdesk rule` lists all.",
    };
    view.list(Table::new(header, rows), empty);
    // One cause, like the master switch, often troubles every rule.
    let mut troubled = BTreeMap::<&str, Vec<&str>>::new();
    for saved in by_id.iter().filter(|saved| saved.enabled) {
        // A broken file is listed by itself.
        let in_file = |warning: &&String| {
            saved.file.as_ref().is_some_and(|file| warning.contains(&format!(": {file}")))
        };
        for warning in saved.warnings.iter().filter(|warning| !in_file(warning)) {
            troubled.entry(warning).or_default().push(&saved.id);
        }
    }
    for (warning, ids) in troubled {
        view.gap();
        view.warning(format!("{}: {warning}", shorten(&ids.join(", "), 200)));
    }
}

pub fn one(view: &mut View, saved: &SavedRule) {
    let SavedRule { id, version, .. } = saved;
    let author = writer(saved.author);
    let last_run = saved.last_run.as_ref().map(|run| format!("{}: {}", run.id, outcome_of(run)));
    let fires = saved.next_fires.iter().map(|fire| exact(fire.time) + "\n");
    view.heading(
        saved.rule["name"].as_str().map_or(id.to_string(), |name| format!("{id}: {name}")),
    );
    view.facts([
        ("Switch", switch(saved)),
        ("Because", maybe(saved.off_reason.as_ref())),
        ("Version", cell(format!("{version}, saved by {author} {}", relative(saved.updated)))),
        ("File", maybe(saved.file.as_ref().map(|file| format!("rules/{file}")))),
        ("Last run", maybe(last_run)),
        ("Next", cell(fires.collect::<String>())),
    ]);
    describe(view, &saved.description);
    if !saved.warnings.is_empty() || !saved.enabled {
        view.gap();
    }
    warnings(view, saved);
    if !saved.enabled {
        view.hint(format!("`nightdesk rule enable {id} --version {version}` switches this on."));
    }
}

pub fn describe(view: &mut View, description: &Description) {
    let marked = |mark: &dyn Fn(usize) -> String, texts: &[String]| -> Vec<[Cell; 2]> {
        (1..).zip(texts).map(|(number, text)| [cell(mark(number)), cell(text)]).collect()
    };
    let rows = [
        marked(&|n| if n == 1 { "if" } else { "and" }.into(), &description.conditions),
        marked(&|n| format!("{n}."), &description.steps),
        marked(&|_| "-".into(), &description.notes),
    ];
    view.heading(&description.trigger);
    view.table(Table::without_header(rows.into_iter().flatten()).wrapping());
}

pub fn checked(view: &mut View, rules: &Page<Sound>) {
    if let [only] = &rules.items[..] {
        view.line(format!("No problems in the rule {}.", only.id));
        return describe(view, &only.description);
    }
    view.line(format!("No problems in {}.", count(rules.items.len(), "rule")));
    view.gap();
    let rows = rules.items.iter().map(|rule| [cell(&rule.id), cell(&rule.file)]);
    view.table(Table::new(["ID", "FILE"], rows));
}

pub fn added(view: &mut View, rules: &[SavedRule], asked_to_enable: bool) {
    for saved in rules {
        let SavedRule { id, version, .. } = saved;
        view.line(format!("Saved {id} as version {version}. It is {}.", on_or_off(saved)));
        next_fire(view, saved);
        // Of a rule that was refused, the refusal says the same.
        if saved.enabled || !asked_to_enable {
            warnings(view, saved);
        }
    }
    match rules.iter().filter(|saved| !saved.enabled && !asked_to_enable).collect::<Vec<_>>()[..] {
        [] => {}
        [off] => view.hint(format!("`nightdesk rule enable {}` switches it on.", off.id)),
        _ => view.hint("`nightdesk rule enable ID` switches one on."),
    }
}

pub fn switched(view: &mut View, saved: &SavedRule) {
    view.line(format!("{} is {}, at version {}.", saved.id, on_or_off(saved), saved.version));
    if saved.enabled {
        next_fire(view, saved);
        warnings(view, saved);
    }
}

pub fn skipped(view: &mut View, id: &RuleId, events: &Page<TurnedAway>) {
    let empty = format!(
        "{id} has turned no event away. `nightdesk runs --rule {id}` shows its runs, \
         and `nightdesk events` what has arrived."
    );
    view.list(turned_away(&events.items), &empty);
    view.more(events.next.as_ref());
}

fn turned_away(events: &[TurnedAway]) -> Table<3> {
    let rows = events.iter().map(|event| {
        (
            [cell(relative(event.received)), cell(event.reason), cell(&event.event)],
            event.message.clone(),
        )
    });
    Table::with_previews(["WHEN", "REASON", "EVENT"], rows)
}

pub fn diagnosis(
    view: &mut View,
    id: &RuleId,
    Diagnosis { findings, turned_away: events }: &Diagnosis,
) {
    for finding in findings.iter().filter(|finding| finding.kind != FindingKind::TurnedAway) {
        let tone = if finding.kind == FindingKind::LastRun { Tone::Plain } else { Tone::Notable };
        view.labelled(id, tone, &finding.message);
    }
    if !events.is_empty() {
        view.heading("It turned these away");
        view.table(turned_away(events));
        view.gap();
        view.hint(format!(
            "`nightdesk rule test {id} --event EVENT` tries one on the rule as it is now."
        ));
    }
}

pub fn versions(view: &mut View, versions: &Page<RuleVersion>) {
    let rows = versions.items.iter().map(|one| {
        let changes: String = one.changes.iter().map(|change| format!("{change}\n")).collect();
        [
            cell(one.version),
            cell(relative(one.created)),
            cell(writer(one.author)),
            maybe(one.was_on.then_some("yes")),
            cell(changes),
        ]
    });
    view.table(Table::new(["VERSION", "SAVED", "BY", "WAS ON", "CHANGES"], rows).wrapping());
    view.more(versions.next.as_ref());
}

pub fn for_approval(view: &mut View, saved: &SavedRule) {
    view.line(format!("Version {} of {}, by {}:", saved.version, saved.id, writer(saved.author)));
    describe(view, &saved.description);
    view.gap();
}

pub fn broken_files(view: &mut View, files: &[BrokenFile]) {
    for BrokenFile { file, problems } in files {
        let problems: String = problems.iter().map(|problem| format!("\n  {problem}")).collect();
        view.gap();
        view.warning(format!(
            "rules/{file} has problems, so what it says now is not in force:{problems}"
        ));
    }
}

fn writer(author: Author) -> &'static str {
    match author {
        Author::Person => "you",
        Author::Agent => "an agent",
        Author::File => "a file",
    }
}

fn next_fire(view: &mut View, saved: &SavedRule) {
    if let Some(fire) = saved.next_fires.first().filter(|_| saved.enabled) {
        view.line(format!("It fires next on {}.", exact(fire.time)));
    }
}

fn warnings(view: &mut View, saved: &SavedRule) {
    for warning in &saved.warnings {
        view.warning(format!("{}: {warning}", saved.id));
    }
}

fn outcome_of(run: &LastRun) -> String {
    format!("{}, {}", run.outcome, relative(run.created))
}

fn on_or_off(saved: &SavedRule) -> &'static str {
    if saved.enabled { "on" } else { "off" }
}

fn switch(saved: &SavedRule) -> Cell {
    cell(on_or_off(saved)).toned(if saved.enabled { Tone::Good } else { Tone::Faint })
}
