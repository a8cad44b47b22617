//! A person's answer to an item. It commits with all that it starts, so it acts once.

use nightdesk_mobile_schema::{
    Accept, Accepted, Dismiss, DismissAll, Item, ItemId, ItemKind, MarkDone, Page, Paging,
    Resolution, RunId,
};
use nightdesk_rules::{Invalid, Reason, RuleId, Why, limits, suggest};
use nightdesk_workspace::Answer;

use super::read::{Stored, load, view};
use super::{folds, proposals, resolve};
use crate::engine::Engine;
use crate::error::{Error, Result, check_text, checked_remark};
use crate::live::Versioned;
use crate::runs::{Go, RunRecord, StepEnd, StepRef, end_step};
use crate::settings::repositories;
use crate::store::Tx;
use crate::tasks;

const REMARK_CHARS: usize = 2000;

impl Engine {
    pub async fn accept(&self, id: ItemId, request: Accept) -> Result<Accepted> {
        for (name, text) in
            [("answer", &request.answer), ("brief", &request.brief), ("note", &request.note)]
        {
            text.as_ref().map_or(Ok(()), |text| check_text(name, text, limits::TEXT_CHARS))?;
        }
        if request.always || request.confirm {
            // What these do lies outside the commit, so a later refusal would not undo it.
            let stored = self.write(move |tx| open(tx, id)).await?;
            check_fit(&stored, &request)?;
            let Item { project, always, .. } = &stored.item;
            // First, since the agent may ask the same again the moment that it is answered.
            if let (true, Some(project), Some(pattern)) = (request.always, project, always) {
                match &stored.detail.host {
                    Some(request) => self.allow_host_always(project, request.host.clone()).await?,
                    None => self.allow_always(project, pattern.clone()).await?,
                }
            }
            if request.confirm {
                self.delete_as_proposed(stored).await?;
            }
        }
        self.write(move |tx| {
            let started = accept(tx, open(tx, id)?, request)?;
            Ok(Accepted { item: view(tx.db, id)?, started })
        })
        .await
    }

    pub async fn dismiss(&self, id: ItemId, Dismiss { reason }: Dismiss) -> Result<Item> {
        let reason = checked_remark("reason", reason, REMARK_CHARS)?;
        self.write(move |tx| {
            put_away(tx, open(tx, id)?, Resolution::Dismissed, reason.as_deref())?;
            view(tx.db, id)
        })
        .await
    }

    /// Gives the items that this dismissed.
    pub async fn dismiss_all(
        &self,
        DismissAll { items, reason }: DismissAll,
    ) -> Result<Page<Item>> {
        let reason = checked_remark("reason", reason, REMARK_CHARS)?;
        if items.len() > Paging::LARGEST_LIMIT as usize {
            let message = format!("`items` has over {} items", Paging::LARGEST_LIMIT);
            return Err(Invalid::new(message, "send them in parts").into());
        }
        self.write(move |tx| {
            let mut dismissed = Vec::new();
            for id in items {
                let stored = load(tx.db, id)?;
                if stored.item.resolution.is_none() {
                    put_away(tx, stored, Resolution::Dismissed, reason.as_deref())?;
                    dismissed.push(view(tx.db, id)?);
                }
            }
            Ok(Page { items: dismissed, next: None })
        })
        .await
    }

    /// For what the person has dealt with by hand.
    pub async fn mark_done(&self, id: ItemId, MarkDone { note }: MarkDone) -> Result<Item> {
        let note = checked_remark("note", note, REMARK_CHARS)?;
        self.write(move |tx| {
            let stored = open(tx, id)?;
            if matches!(
                stored.item.kind,
                ItemKind::Question | ItemKind::Permission | ItemKind::Review
            ) {
                let message = format!("something waits for your answer to item {id}");
                return Err(Error::conflict(message, "accept it or dismiss it"));
            }
            put_away(tx, stored, Resolution::Done, note.as_deref())?;
            view(tx.db, id)
        })
        .await
    }
}

pub(super) fn open(tx: &Tx<'_>, id: ItemId) -> Result<Stored> {
    let stored = load(tx.db, id)?;
    match stored.item.resolution {
        None => Ok(stored),
        Some(Resolution::Done) => Err(Error::AlreadyAnswered(format!("item {id} is already done"))),
        Some(Resolution::Expired) => Err(Error::AlreadyAnswered(format!("item {id} has expired"))),
        Some(how) => Err(Error::AlreadyAnswered(format!("item {id} was already {how}"))),
    }
}

fn is_fold(Stored { item, detail, .. }: &Stored) -> bool {
    matches!(item.kind, ItemKind::Blocked | ItemKind::Failed) && detail.prompt.is_none()
}

/// Refuses a request with a key that the item has no use for.
fn check_fit(stored: &Stored, request: &Accept) -> Result<(), Invalid> {
    let (Stored { item, detail, .. }, Accept { runs, answer, brief, note, always, .. }) =
        (stored, request);
    let takes_a_note = detail.brief.is_some() || item.kind == ItemKind::Review;
    let has_other_runs = !is_fold(stored) && runs.as_ref().is_some_and(|runs| *runs != item.runs);
    let misfits = [
        (*always && detail.always.is_none(), "always", "cannot be allowed for good"),
        (answer.is_some() && !item.needs_answer, "answer", "is no question"),
        (brief.is_some() && detail.brief.is_none(), "brief", "starts no task"),
        (note.is_some() && !takes_a_note, "note", "starts no task"),
        (has_other_runs, "runs", "has no runs to choose from"),
    ];
    misfits.into_iter().find(|(applies, ..)| *applies).map_or(Ok(()), |(_, key, lacks)| {
        Err(Invalid::new(format!("item {} {lacks}", item.id), format!("leave out `{key}`")))
    })
}

/// Gives the runs that it started or let go on.
pub(super) fn accept(tx: &mut Tx<'_>, stored: Stored, request: Accept) -> Result<Vec<RunId>> {
    check_fit(&stored, &request)?;
    let Accept { runs, answer, brief, note, confirm, .. } = request;
    let (asks, go) = (stored.item.needs_answer, Go { brief, note, step: None });
    if is_fold(&stored) {
        let project = asks.then(|| choose(&stored.item, answer)?.parse()).transpose()?;
        return folds::accept(tx, &stored.item, runs, go, project);
    }
    if stored.detail.deed.is_some() {
        return proposals::accept(tx, stored, go, confirm);
    }
    let Stored { item, detail, run } = stored;
    if item.kind == ItemKind::Review {
        resolve(tx, item.id, Resolution::Accepted, go.note.as_deref())?;
        return tx.live.extension.answered(tx, &view(tx.db, item.id)?).map(|()| item.runs);
    }

    let answer = asks.then(|| choose(&item, answer)).transpose()?;
    resolve(tx, item.id, Resolution::Accepted, answer.as_deref())?;
    if let Some((rule, version)) = item.rule.as_ref().zip(item.version) {
        crate::rules::enable(tx, rule, Some(version))?;
    }
    if let Some(prompt) = detail.prompt {
        tasks::queue_again(tx, prompt, item.reason)?;
    }
    if let Some((project, digest)) = item.project.as_ref().zip(detail.commands) {
        repositories::answer(tx, project, &digest, true)?;
    }
    if let Some(request) = detail.host {
        crate::sandbox::grant(tx, request)?;
    }
    if let Some((task, request)) = item.task.zip(detail.request) {
        tasks::answer_permission(tx, task, request, Answer::Allow { answer: answer.clone() })?;
    }
    let Some((run, position)) = run.zip(detail.step) else { return Ok(Vec::new()) };
    if let Some(answer) = answer {
        let end =
            StepEnd { message: Some(format!("you answered: {answer}")), ..StepEnd::giving(answer) };
        return end_step(tx, StepRef { run, position }, end).map(|_| vec![run]);
    }

    let parent = tx.run(run)?;
    if parent
        .rule
        .actions
        .get(position as usize)
        .is_none_or(|step| step.action.proposed().is_empty())
    {
        return Ok(Vec::new());
    }
    let version = Versioned { rule: parent.rule, version: parent.version };
    let mut child = RunRecord::create(tx, version, parent.event, Some(run))?;
    child.worktree = parent.worktree;
    child.progress.project = parent.progress.project;
    child.progress.proposal = Some(position);
    child.progress.given = detail.given;
    child.progress.go = Some(go);
    child.start(tx).map(|()| vec![child.id])
}

/// Checks an answer, and gives it as the question spelled it.
fn choose(item: &Item, answer: Option<String>) -> Result<String, Invalid> {
    let options = || item.options.iter().map(String::as_str);
    let Some(answer) = answer else {
        let fix = if item.options.is_empty() { "give one".into() } else { suggest("", options()) };
        return Err(Invalid::new(format!("item {} needs an `answer`", item.id), fix));
    };
    let exact = options().find(|option| *option == answer);
    let alike = || options().find(|option| option.to_lowercase() == answer.trim().to_lowercase());
    match exact.or_else(alike) {
        Some(option) => Ok(option.to_owned()),
        // An agent can make sense of an answer that it did not offer. A rule cannot.
        None if item.options.is_empty() || item.kind == ItemKind::Permission => Ok(answer),
        None => Err(Invalid::new("that is not one of the options", suggest(&answer, options()))),
    }
}

/// Resolves an item without running it.
pub(super) fn put_away(
    tx: &mut Tx<'_>,
    stored: Stored,
    how: Resolution,
    reason: Option<&str>,
) -> Result<()> {
    let Stored { item, detail, run } = stored;
    resolve(tx, item.id, how, reason)?;
    if item.kind == ItemKind::Review {
        return tx.live.extension.answered(tx, &view(tx.db, item.id)?);
    }
    let because = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    if let Some((project, digest)) = item.project.as_ref().zip(detail.commands) {
        return repositories::answer(tx, project, &digest, false);
    }
    if let Some((task, request)) = item.task.zip(detail.request) {
        let reason = reason.unwrap_or("Do not do this. Carry on without it if you can.").to_owned();
        return tasks::answer_permission(tx, task, request, Answer::Deny { reason });
    }
    if let Some((rule, version)) = item.rule.as_ref().zip(item.version) {
        return crate::rules::disable(
            tx,
            rule,
            Some(&format!("you turned down version {version}{because}")),
        );
    }
    if let Some(run) = run.filter(|_| item.kind == ItemKind::Question) {
        let why = Why::new(Reason::Dismissed, format!("you dismissed its question{because}"));
        return tx.run(run)?.cancel(tx, why);
    }
    let did = if how == Resolution::Done { "marked it as done" } else { "dismissed it" };
    tx.db.run(
        "UPDATE runs SET item = NULL, ended = coalesce(ended, ?),
                         message = iif(outcome = 'blocked', message || ?, message)
         WHERE item = ?",
        &[&tx.now, &format!("; you {did}{because}"), &item.id],
    )?;
    Ok(())
}

pub(crate) fn dismiss_all_of(tx: &mut Tx<'_>, rule: &RuleId, reason: &str) -> Result<()> {
    let open = "SELECT id FROM items INDEXED BY items_open WHERE resolution IS NULL AND rule = ?";
    for id in tx.db.cells(open, &[rule])? {
        put_away(tx, load(tx.db, id)?, Resolution::Dismissed, Some(reason))?;
    }
    Ok(())
}
