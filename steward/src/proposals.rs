//! What the Steward and playbooks have proposed, so that neither proposes it twice.

use std::collections::BTreeSet;

use nightdesk_engine::Error;
use nightdesk_engine::extension::{
    Alert, Db, NewItem, NewProposal, Result, RunRecord, STARTED_UNASKED, Tx,
};
use nightdesk_mobile_schema::{
    ButtonKind, Item, ItemId, Proposal, Resolution, Risk, Task, TaskId, TaskState,
};
use nightdesk_rules::ProjectName;

use crate::advice::document::Sourced;
use crate::advice::surroundings::sourced;

const MOST_REMEMBERED: u32 = 500;
/// Of the words in either title, how many both must have.
const ALIKE: f64 = 0.75;

pub(crate) struct Earlier {
    pub item: Item,
    pub facts: Proposal,
    /// Without what the daemon added.
    pub title: String,
    /// The one that it started.
    pub task: Option<Task>,
}

impl Earlier {
    pub fn is_open(&self) -> bool {
        self.item.resolution.is_none()
    }

    pub fn is_under_way(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.state != TaskState::Closed)
    }

    pub fn has_ticket(&self, key: Option<&str>) -> bool {
        key.zip(self.facts.ticket.as_ref())
            .is_some_and(|(key, its)| key.trim().eq_ignore_ascii_case(its.trim()))
    }

    pub fn is_like(&self, project: Option<&ProjectName>, title: &str) -> bool {
        self.item.project.as_ref() == project && are_alike(&self.title, title)
    }

    /// The refusal of a proposal that says the same. `how` is what has become of this one.
    pub fn refuse_repeat(&self, how: &str, fix: &str) -> Error {
        Error::conflict(format!("that repeats proposal {}, which {how}", self.item.id), fix)
    }

    pub fn sourced(self, db: Db<'_>) -> Result<Sourced<Self>> {
        let run = self.item.runs.first().copied();
        sourced(db, self, run)
    }
}

/// Newest first.
pub(crate) fn of_owner(db: Db<'_>, owner: &str) -> Result<Vec<Earlier>> {
    let select = "SELECT item, title FROM proposals WHERE owner = ? ORDER BY item DESC LIMIT ?";
    let earlier = db.rows(select, &[&owner, &MOST_REMEMBERED], |row| {
        let (item, title) = (db.item(row.get(0)?)?, row.get(1)?);
        let task = item.task.map(|task| db.task(task)).transpose()?.flatten();
        Ok(item.proposal.clone().map(|facts| Earlier { item, facts, title, task }))
    })?;
    Ok(earlier.into_iter().flatten().collect())
}

pub(crate) fn of_adviser(db: Db<'_>, task: Option<TaskId>) -> Result<Vec<Item>> {
    db.rows("SELECT item FROM proposals WHERE task = ? ORDER BY item", &[&task], |row| {
        db.item(row.get(0)?)
    })
}

pub(crate) fn has_started_unasked(item: &Item) -> bool {
    item.resolution == Some(Resolution::Accepted) && item.remark.as_deref() == Some(STARTED_UNASKED)
}

/// Those of a proposal that starts a task, with nothing else said.
pub(crate) fn plain_facts(rationale: String) -> Proposal {
    Proposal {
        rationale,
        confidence: None,
        button: ButtonKind::Start,
        label: "Start".into(),
        confirmation: None,
        risks: Vec::new(),
        waits_because: None,
        card: None,
        ticket: None,
        repeats: None,
        can_ask_for_better: false,
        note: None,
        superseded_by: None,
    }
}

pub(crate) fn raise(
    tx: &mut Tx<'_>,
    proposal: NewProposal,
    title: &str,
    owner: &str,
    adviser: TaskId,
) -> Result<ItemId> {
    let item = proposal.raise(tx)?;
    tx.db.run("INSERT INTO proposals VALUES (?, ?, ?, ?)", &[&item, &owner, &adviser, &title])?;
    Ok(item)
}

/// Starts a proposal unless something `holds` it or the gate does, and says which to the model.
pub(crate) fn start_or_wait(
    tx: &mut Tx<'_>,
    id: ItemId,
    holds: Option<String>,
    by: &str,
) -> Result<String> {
    let started = holds.map_or_else(|| tx.start_unasked(id), |why| Ok(Err(why)))?;
    let Item { title, rule, project, task, .. } = tx.db.item(id)?;
    match (started, task) {
        (Ok(run), Some(task)) => {
            let (title, body) =
                (format!("Started by {by}: {title}"), format!("Task {task} has it."));
            let mut notice = NewItem::notice(&format!("started {id}"), title, body);
            (notice.rule, notice.project) = (rule, project);
            (notice.run, notice.task) = (Some(run), Some(task));
            notice.raise(tx, Alert::Silent)?;
            Ok(format!("Proposal {id} has started, in task {task}."))
        }
        (Ok(run), None) => Ok(format!(
            "Proposal {id} was to start, but run {run} failed. The person has been told."
        )),
        (Err(why), _) => {
            let answer = format!("Proposal {id} waits for the person, since {why}.");
            tx.amend_proposal(id, |facts| facts.waits_because = Some(why)).map(|()| answer)
        }
    }
}

pub(crate) fn held_by_floor(risks: &[Risk]) -> Option<String> {
    (!risks.is_empty()).then(|| format!("it may involve {}", crate::risk::named(risks)))
}

pub(crate) fn held_by_outsiders(
    db: Db<'_>,
    run: &RunRecord,
    owner: &str,
) -> Result<Option<String>> {
    let hint = match crate::advice::doubts::exist(db, owner)? {
        true => ", or a memory that was written after such text: read its memory, and save it",
        false => "",
    };
    Ok(run.is_from_outside().then(|| format!("the model has read outsiders' text{hint}")))
}

/// Whether two titles say much the same. Different numbers mean different things.
pub(crate) fn are_alike(one: &str, other: &str) -> bool {
    if one.trim() == other.trim() {
        return true;
    }
    let (one, other) = (words(one), words(other));
    let differs_in_a_number =
        one.symmetric_difference(&other).any(|word| word.contains(|c: char| c.is_ascii_digit()));
    let (shared, all) = (one.intersection(&other).count(), one.union(&other).count());
    !differs_in_a_number && all > 0 && shared as f64 >= ALIKE * all as f64
}

fn words(title: &str) -> BTreeSet<String> {
    const FILLERS: [&str; 10] = ["", "a", "an", "the", "to", "of", "in", "on", "for", "and"];
    let title = title.to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !FILLERS.contains(word));
    words.map(|word| word.strip_suffix('s').unwrap_or(word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::are_alike;

    #[test]
    fn titles_are_alike_in_spite_of_small_words() {
        assert!(are_alike("Fix the flaky login test", "fix flaky login tests."));
        assert!(are_alike("Fix the flaky login test", "Fix the flaky login test again"));
        assert!(are_alike("🔥", "🔥") && !are_alike("🔥", "🧹"));
        assert!(!are_alike("Fix the flaky login test", "Fix the flaky export test"));
        assert!(!are_alike(
            "Fix the red checks of pull request 12 in app",
            "Fix the red checks of pull request 13 in app"
        ));
    }
}
