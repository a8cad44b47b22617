//! The briefing, as a pure function of the facts.

#[cfg(test)]
mod tests;

use nightdesk_engine::extension::RunTally;
use nightdesk_mobile_schema::{Card, Item, Resolution, Task};
use nightdesk_rules::Time;

use super::facts::{Facts, Part};
use super::files::FILE_CHARS;
use crate::advice::document::{ABOUT_DATA, Document, Exposure, Sourced, ago, local_time, one_line};
use crate::advice::surroundings::describe_ticket;
use crate::proposals::has_started_unasked;

/// The room of each section, in characters. With the orders they come to under 60,000.
pub(super) mod room {
    pub const FILE: usize = super::FILE_CHARS + 200;
    pub const OCCASION: usize = 1500;
    pub const LAST_PLAN: usize = 2500;
    pub const FEEDBACK: usize = 5000;
    pub const TODO: usize = 7000;
    pub const DOING: usize = 1500;
    pub const DONE: usize = 700;
    pub const PROJECTS: usize = 11_000;
    pub const QUIET: usize = 2000;
    pub const TICKETS: usize = 4500;
    pub const INBOX: usize = 3500;
    pub const RUNS: usize = 1500;
}

/// Below these, a card's note is shown only if it is new.
const CARDS_WITH_NOTES: usize = 8;

pub(super) fn compose(facts: &Facts) -> (String, Exposure) {
    let Facts { now, settings, stored, .. } = facts;
    let (now, exposure) = (*now, &mut Exposure::withholding(settings.autonomy > 1));
    let mut document = Document::new(&opening(facts));
    document.orders("Standing instructions", &facts.instructions, room::FILE);
    document.data("Your memory", &facts.memory, room::FILE);
    exposure.has_shown_outsiders |= facts.is_memory_doubted;
    if let Some(Sourced { what, is_outside }) = &facts.occasion {
        document.data(
            "A rule has asked for this plan",
            exposure.text(what, *is_outside),
            room::OCCASION,
        );
    }
    match &stored.last_plan {
        Some((made, Sourced { what, is_outside })) => {
            document.data(
                &format!("Your last plan, {}", ago(now, *made)),
                exposure.text(what, *is_outside),
                room::LAST_PLAN,
            );
        }
        None => document.data("Your last plan", "", room::LAST_PLAN),
    }
    let feedback: Vec<_> =
        stored.feedback.iter().map(|(item, task)| answer(item, task.as_ref(), exposure)).collect();
    document.list("Feedback since then", &feedback, feedback.len(), room::FEEDBACK);
    for (heading, column, room) in [
        ("Board: todo, top first", &stored.todo, room::TODO),
        ("Board: doing", &stored.doing, room::DOING),
        ("Board: newly done", &stored.done, room::DONE),
    ] {
        document.list(heading, &cards(column, facts.since, exposure), column.all, room);
    }
    projects(&mut document, facts, exposure);
    let outages = facts.outages.iter().map(|outage| one_line(outage, 200));
    let tickets: Vec<_> = outages
        .chain(facts.tickets.iter().map(|ticket| describe_ticket(ticket, now, exposure)))
        .collect();
    document.list("Tickets assigned to the person", &tickets, tickets.len(), room::TICKETS);
    let items: Vec<_> =
        stored.inbox.first.iter().map(|item| open_item(item, now, exposure)).collect();
    document.list("Open in the Inbox", &items, stored.inbox.all, room::INBOX);
    let runs: Vec<_> = stored.runs.iter().map(tally).collect();
    document.list("Runs of rules", &runs, runs.len(), room::RUNS);
    (document.into_text(), *exposure)
}

fn opening(Facts { now, zone, since, settings, .. }: &Facts) -> String {
    let autonomy = match settings.autonomy {
        1 => "Nothing starts until the person accepts it.",
        _ => "Those that you mark safe may start at once.",
    };
    format!(
        "{}\n{ABOUT_DATA}\n\nIt is {}. New means since {}. You may make at most {} proposals. {autonomy}",
        include_str!("orders.md"),
        local_time(zone, *now),
        local_time(zone, *since),
        settings.max_proposals
    )
}

fn projects(
    document: &mut Document,
    Facts { projects, stored, now, .. }: &Facts,
    exposure: &mut Exposure,
) {
    let cards = || stored.todo.first.iter().chain(&stored.doing.first);
    let (quiet, busy): (Vec<_>, Vec<_>) = projects.iter().partition(|project| {
        project.is_quiet() && cards().all(|card| card.what.project.as_ref() != Some(&project.name))
    });
    // Each gets its share, and what one leaves goes to those after it.
    let (mut left, mut lines) = (room::PROJECTS - 200, Vec::new());
    for (done, project) in busy.iter().enumerate() {
        let line = project.describe(*now, exposure, left / (busy.len() - done));
        left = left.saturating_sub(line.chars().count() + 3);
        lines.push(line);
    }
    document.list("Projects", &lines, lines.len(), room::PROJECTS);
    let quiet: Vec<&str> = quiet.iter().map(|project| &*project.name).collect();
    document.orders(
        "Quiet projects, which you may propose for too",
        &quiet.join(", "),
        room::QUIET,
    );
}

fn cards(column: &Part<Card>, since: Time, exposure: &mut Exposure) -> Vec<String> {
    let lines =
        column.first.iter().enumerate().map(|(place, Sourced { what: card, is_outside })| {
            let task = card
                .task
                .zip(card.task_state)
                .map(|(task, state)| format!("; task {task} is {state}"));
            let has_note =
                !card.note.trim().is_empty() && (place < CARDS_WITH_NOTES || card.updated >= since);
            let note = has_note.then(|| {
                format!(
                    " — {}",
                    exposure.line(
                        &card.note,
                        if place < CARDS_WITH_NOTES { 400 } else { 100 },
                        *is_outside
                    )
                )
            });
            let (project, title) = (
                card.project.as_deref().unwrap_or("no project"),
                exposure.line(&card.title, 150, *is_outside),
            );
            format!(
                "card {} ({project}{}): {title}{}",
                card.id,
                task.unwrap_or_default(),
                note.unwrap_or_default()
            )
        });
    lines.collect()
}

fn named(Sourced { what: item, is_outside }: &Sourced<Item>, exposure: &mut Exposure) -> String {
    let whose = if item.rule.as_deref() == Some(super::RULE) { "your " } else { "" };
    let ticket =
        item.proposal.as_ref().and_then(|facts| facts.ticket.as_deref()).filter(|_| !is_outside);
    let about: Vec<_> = item.project.as_deref().into_iter().chain(ticket).collect();
    let about = if about.is_empty() {
        String::new()
    } else {
        format!(" ({})", one_line(&about.join(", "), 150))
    };
    format!(
        "{whose}{} {}{about} “{}”",
        item.kind,
        item.id,
        exposure.line(&item.title, 150, *is_outside)
    )
}

fn open_item(item: &Sourced<Item>, now: Time, exposure: &mut Exposure) -> String {
    let snoozed =
        item.what.snoozed_until.filter(|until| *until > now).map(|_| ", put off on purpose");
    format!(
        "{}, from {}{}",
        named(item, exposure),
        ago(now, item.what.created),
        snoozed.unwrap_or_default()
    )
}

fn answer(sourced: &Sourced<Item>, task: Option<&Task>, exposure: &mut Exposure) -> String {
    let item = &sourced.what;
    let remark = |label: &str| {
        item.remark
            .as_ref()
            .map(|remark| format!(", {label}: {}", one_line(remark, 300)))
            .unwrap_or_default()
    };
    let did = match item.resolution {
        _ if has_started_unasked(item) => "started by itself".into(),
        Some(Resolution::Accepted) => format!("accepted{}", remark("with the note")),
        Some(Resolution::Dismissed) => format!("dismissed{}", remark("with the reason")),
        Some(Resolution::Done) => format!("marked as done{}", remark("with the note")),
        Some(Resolution::Expired) => "expired, so unanswered".into(),
        Some(Resolution::Withdrawn) | None => format!("withdrawn{}", remark("since")),
    };
    let task = task.map(|task| format!("; task {} is {}", task.id, task.state));
    format!("{}: {did}{}", named(sourced, exposure), task.unwrap_or_default())
}

fn tally(RunTally { rule, outcome, reason, count }: &RunTally) -> String {
    format!(
        "{rule}: {count} {outcome}{}",
        reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
    )
}
