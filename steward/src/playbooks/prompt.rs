//! What a playbook's model is told at the start of a run.

use nightdesk_engine::Engine;
use nightdesk_engine::extension::{Result, RunRecord};
use nightdesk_rules::{Autonomy, Duration, ProjectName, Template, Time};

use super::{QUICK, memory, open_proposals, owner_of, playbook_at, record, signals};
use crate::advice::document::{ABOUT_DATA, Document, Exposure, fenced, local_time, one_line};
use crate::advice::surroundings;

const SIGNALS_ROOM: usize = 40_000;
const PROJECTS_ROOM: usize = 16_000;

#[derive(Clone)]
pub(super) struct Briefed {
    pub text: String,
    pub exposure: Exposure,
    pub projects: Vec<ProjectName>,
    /// The signals that dropped out, each with the reason.
    pub dropped: Vec<String>,
}

pub(super) async fn brief(engine: &Engine, run: &RunRecord, position: u32) -> Result<Briefed> {
    let (playbook, live, now, owner) =
        (playbook_at(run, position)?, engine.live(), engine.now(), owner_of(run));
    let chosen: Vec<&ProjectName> = match playbook.projects.as_slice() {
        [] => run.rule.known_project().into_iter().collect(),
        named => named.iter().collect(),
    };
    let projects: Vec<ProjectName> = live
        .config
        .project_names()
        .filter(|name| chosen.is_empty() || chosen.contains(name))
        .cloned()
        .collect();
    let (last, of) =
        ("SELECT max(created) FROM reports WHERE owner = ? AND state = 'done'", owner.clone());
    let last_run: Option<Time> = engine.read(move |db| db.cell(last, &[&of])).await?;
    let since = last_run.into_iter().fold(now - Duration::days(1), Ord::min);
    let mut exposure = Exposure::withholding(run.rule.playbook_rung() > Autonomy::Propose);

    let time = local_time(&live.policy.zone, now);
    let mut document =
        Document::new(&format!("{}\n{ABOUT_DATA}\n\nIt is {time}.", include_str!("orders.md")));
    let stock = playbook.template.map(|stock| stock.instructions().to_owned());
    document.orders(
        "The playbook",
        &as_orders(run, &playbook.instructions).or(stock).unwrap_or_default(),
        usize::MAX,
    );
    if let Some(extra) = as_orders(run, &playbook.extra) {
        document.orders("Extra instructions, which win over the playbook", &extra, usize::MAX);
    }
    if run.rule.trigger.schedule.is_none()
        && &*run.rule.id != QUICK
        && run.event.data != serde_json::json!({})
    {
        document.data("The event that started this run", &run.event.as_written(), 4000);
    }

    let folders = projects
        .iter()
        .filter_map(|name| Some(format!("{name}: {}", live.config.path_of(name)?.display())));
    document.orders(
        "The projects whose files you may read",
        &folders.collect::<Vec<_>>().join("\n"),
        8000,
    );
    let (facts, share) = (
        surroundings::projects(engine, projects.clone(), since).await?,
        (PROJECTS_ROOM - 1000) / projects.len().max(1),
    );
    let lines: Vec<_> =
        facts.iter().map(|project| project.describe(now, &mut exposure, share)).collect();
    document.list("Their open tasks and new commits", &lines, lines.len(), PROJECTS_ROOM);

    let scope = signals::Scope {
        engine,
        run,
        projects: &projects,
        is_narrowed: !chosen.is_empty(),
        since: last_run.unwrap_or(since),
    };
    let mut dropped = Vec::new();
    for signal in &playbook.signals {
        scope
            .add(
                signal,
                &mut document,
                &mut exposure,
                &mut dropped,
                SIGNALS_ROOM / playbook.signals.len(),
            )
            .await?;
    }
    if !dropped.is_empty() {
        let lines: Vec<_> = dropped.iter().map(|why| one_line(why, 300)).collect();
        document.list(
            "Signals that dropped out, of which you know nothing",
            &lines,
            lines.len(),
            3000,
        );
    }

    let of = owner.clone();
    let open = engine.read(move |db| open_proposals::of_owner(db, &of)).await?;
    let open: Vec<_> =
        open.iter().map(|one| open_proposals::describe(one, now, &mut exposure)).collect();
    document.list("Your open proposals", &open, open.len(), 8000);
    if &*run.rule.id != QUICK {
        document.data(
            "Your track record",
            &record::of(engine, owner, &mut exposure).await?.text,
            5000,
        );
        let mut memories = Vec::new();
        for one in memory::read_all(engine, &run.rule.id).await? {
            let slot = memory::slot(&run.rule.id, &one);
            exposure.has_shown_outsiders |= slot.doubts(engine, &one.text).await?;
            memories.push(memory::index_line(&one));
        }
        document.list(
            "Your memories, each of which `read_memory` opens",
            &memories,
            memories.len(),
            12_000,
        );
    }
    Ok(Briefed { text: document.into_text(), exposure, projects, dropped })
}

/// What an outsider's event fills in stays data, though it stands among the orders.
fn as_orders(run: &RunRecord, template: &Option<Template>) -> Option<String> {
    match run.is_from_outside() {
        true => Some(template.as_ref()?.render_with(run.rule.variables(run.scope()), fenced)),
        false => run.render_any(template),
    }
}
