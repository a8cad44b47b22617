//! How what asks a model to think joins the engine, which runs whole without it.
//!
//! An extension keeps its state in tables of its own, and changes them in the engine's commits.

pub use nightdesk_connectors::{Comment, Pull, PullState, Ticket, check_query};
pub use nightdesk_local::{BranchFacts, Commit, Landed};
use nightdesk_mobile_schema::{CardId, Item, ItemId, RunId, Task, TaskId, Topic};
use nightdesk_rules::gate::History;
use nightdesk_rules::{Action, ProjectName, Rule, RuleId, Why};

pub use crate::actions::{Begun, Executor, Performance};
use crate::board::Origin;
pub use crate::config::StewardSettings;
use crate::effects::Effect;
pub use crate::engine::blocking;
pub use crate::error::{Result, check_length, check_text};
pub use crate::inbox::{
    Alert, Deed, Deletion, Doomed, NewItem, NewProposal, STARTED_UNASKED, Start,
};
pub use crate::live::Live;
pub use crate::outbox::NewPush;
pub use crate::reading::{BranchEvidence, ListedTicket, PullStanding, RunTally, WITHHELD};
pub use crate::runs::{RunRecord, StepEnd, StepRef};
pub use crate::store::{Db, Json, Listing, Row, Tx};
pub use crate::tasks::{AdviserTurn, NewAdviser, PromptId, Remit};

/// Each method that takes a [`Tx`] runs in the commit of what it tells of.
pub trait Extension: Sync {
    /// The SQL that makes its tables. Append only: a released step is never edited.
    fn migrations(&self) -> &'static [&'static str] {
        &[]
    }

    /// What clients should read again after a change to `table`, beside the engine's own topics.
    fn topics_of(&self, _table: &str) -> &'static [Topic] {
        &[]
    }

    /// For the actions `steward`, `playbook` and `review`.
    fn executor(&self, _: &Rule, _: &Action) -> Option<&'static dyn Executor> {
        None
    }

    /// Also at each start.
    fn settings_changed(&self, _: &mut Tx<'_>) -> Result<()> {
        Ok(())
    }

    /// An adviser's turn has ended, with its last message or with a failure.
    fn advised(&self, _: &mut Tx<'_>, _: AdviserTurn, _said: Result<String, Why>) -> Result<()> {
        Ok(())
    }

    /// A rule's task has finished the turn that `step` gave it, and `item` holds its last message.
    fn task_finished(
        &self,
        _: &mut Tx<'_>,
        _: TaskId,
        _step: StepRef,
        _item: ItemId,
    ) -> Result<()> {
        Ok(())
    }

    /// A person has accepted or dismissed an item of the kind `review`.
    fn answered(&self, _: &mut Tx<'_>, _: &Item) -> Result<()> {
        Ok(())
    }
}

/// None at all.
impl Extension for () {}

impl Tx<'_> {
    /// Ends a step that is under way. Gives the item that its run then waits in, if it does.
    pub fn end_step(&mut self, step: StepRef, end: StepEnd) -> Result<Option<ItemId>> {
        Ok(crate::runs::end_step(self, step, end)?.and_then(|run| run.item))
    }

    /// Lets a step that is under way say anew what it does or waits for.
    pub fn begin_again(
        &mut self,
        step: StepRef,
        begin: impl FnOnce(&mut Tx<'_>, &mut RunRecord) -> Result<Begun>,
    ) -> Result<()> {
        crate::runs::begin_again(self, step, begin)
    }

    pub fn push(&mut self, push: NewPush) -> Result<()> {
        crate::outbox::add(self, push).map(drop)
    }

    pub fn add_card(
        &mut self,
        title: &str,
        note: &str,
        project: Option<&ProjectName>,
        rule: RuleId,
        run: RunId,
    ) -> Result<CardId> {
        crate::board::add(self, title, note, project, Origin::Run(rule, run))
    }

    /// Switches the run's rule off, and says why in the Inbox.
    pub fn switch_off(&mut self, run: &RunRecord, why: &Why) -> Result<()> {
        crate::guardrails::switch_off(self, run, why)
    }

    /// Why the rule cannot have another run now: one is at work, or the day's budget is spent.
    pub fn why_busy(&self, rule: &RuleId) -> Result<Option<String>> {
        let (is_working, spent) = (self.db.is_working(rule)?, crate::spend::over_budget(self)?);
        Ok(is_working.then(|| "a run of it is at work".into()).or(spent.map(|why| why.message)))
    }

    /// Once this is on disk.
    pub fn write_file(&mut self, path: std::path::PathBuf, text: String) {
        self.after_commit(Effect::WriteFile(path, text));
    }

    pub fn home(&self) -> &crate::Home {
        &self.host.home
    }
}

impl RunRecord {
    /// From now on, nothing that it proposes starts unasked.
    pub fn note_outsiders(&mut self, tx: &Tx<'_>) -> Result<()> {
        self.progress.has_read_outsiders = true;
        self.save(tx)
    }
}

impl Db<'_> {
    /// `None` once it has been pruned.
    pub fn task(self, id: TaskId) -> Result<Option<Task>> {
        crate::tasks::find(self, id)?.map(|_| crate::tasks::view(self, id)).transpose()
    }

    /// Those that work, as opposed to advisers, newest first.
    pub fn open_tasks(self) -> Result<Vec<Task>> {
        let open = "SELECT id FROM tasks INDEXED BY tasks_open WHERE state != 'closed' AND project NOT NULL ORDER BY id DESC";
        self.cells(open, &[])?.into_iter().map(|id| crate::tasks::view(self, id)).collect()
    }

    /// What a task's agent has been told, oldest first.
    pub fn prompts_of(self, task: TaskId) -> Result<Vec<String>> {
        self.cells("SELECT text FROM prompts WHERE task = ? AND delivered ORDER BY id", &[&task])
    }

    pub fn has_rule(self, id: &RuleId) -> Result<bool> {
        Ok(crate::rules::find(self, id)?.is_some())
    }
}
