//! What plans, supervision, playbooks, drafts and reviews each implement to be a step of a rule.

use futures_util::future::BoxFuture;
use nightdesk_config::Config;
use nightdesk_core::runs::RunRecord;
use nightdesk_core::{Result, StepEnd, StepRef, StepStart, Tx};
use nightdesk_rules::{Action, Problem, ReasonDetail};
use nightdesk_runtime::StepContext;

pub(crate) trait StepHandler: Sync {
    /// Returns what keeps the action from running. The problem's place is a key of the action.
    fn check(&self, _: &Action, _: &Config) -> Option<Problem> {
        None
    }

    /// Runs in the commit that reaches the step. The caller saves `run`.
    fn start(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<StepStart>;

    /// Does the I/O of a step that `start` has queued. It is called again after a crash.
    fn run<'a>(&'a self, _: &'a mut StepContext) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async { Ok(None) })
    }

    /// Runs in the commit that cancels the step.
    fn on_cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &ReasonDetail) -> Result<()>;
}
