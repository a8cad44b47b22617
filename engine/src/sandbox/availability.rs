//! Whether the sandbox can start. While it cannot, the work that needs it waits.

use nightdesk_rules::{Duration, Reason, Why};
use nightdesk_workspace::{Backend, Sandbox};

use crate::engine::Engine;
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::store::{Db, Tx};

pub(crate) const RETRY_INTERVAL: Duration = Duration::seconds(15);
const NOTICE: &str = "sandbox";

/// Why it could not start when it was last tried.
pub(crate) fn problem(db: Db<'_>) -> Result<Option<String>> {
    db.cell("SELECT sandbox_problem FROM home", &[])
}

pub(crate) fn clear_problem(tx: &mut Tx<'_>) -> Result<()> {
    tx.db.run("UPDATE home SET sandbox_problem = NULL", &[])?;
    inbox::withdraw(tx, NOTICE, "work no longer waits for the sandbox")?;
    crate::tasks::fill_slots(tx)
}

fn record_problem(tx: &mut Tx<'_>, problem: &str) -> Result<()> {
    tx.db.run("UPDATE home SET sandbox_problem = ?", &[&problem])?;
    let body =
        format!("Nothing runs without its sandbox, and {problem}. Work then starts by itself.");
    NewItem::notice(NOTICE, "Work waits for the sandbox", body).raise(tx, Alert::Push).map(drop)
}

impl Engine {
    /// Tries the runner's sandbox. Returns why its work must wait, if it must.
    pub(crate) async fn sandbox_obstacle(&self, runner: &str) -> Result<Option<Why>> {
        let sandbox = self.live().config.sandbox_of(runner);
        let Err(error) = self.backend().check(sandbox).await else { return Ok(None) };
        let message = error.to_string();
        if self.read(problem).await?.as_ref() != Some(&message) {
            let message = message.clone();
            self.persist(move |tx| record_problem(tx, &message)).await?;
            self.sandbox_failed.notify_one();
        }
        Ok(Some(Why::new(Reason::Sandbox, message)))
    }
}

/// After a failure, tries the sandbox again until it starts or no runner has it any more.
pub(crate) async fn retry(engine: Engine) -> Result<()> {
    loop {
        engine.sandbox_failed.notified().await;
        loop {
            engine.clock.sleep_until(engine.now() + RETRY_INTERVAL).await;
            let config = engine.live().config.clone();
            let is_needed =
                config.runner_names().any(|name| config.sandbox_of(name) == Sandbox::System);
            if !is_needed || engine.backend().check(Sandbox::System).await.is_ok() {
                break;
            }
        }
        engine.persist(clear_problem).await?;
    }
}
