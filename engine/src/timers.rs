//! Everything that happens because time has passed. Nothing polls: each part says when it is due.

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::Tx;

/// Does what is due, and asks to be woken for what comes next.
pub(crate) fn run_due(tx: &mut Tx<'_>) -> Result<()> {
    crate::holds::release_due(tx)?;
    crate::scheduler::fire_due(tx)?;
    crate::inbox::wake_and_expire(tx)?;
    crate::runs::resume_due(tx)?;
    crate::tasks::run_due(tx)
}

/// Wakes the writer at each deadline. It runs the timers before any commit for which they are due.
pub(crate) async fn keep_time(engine: Engine) -> Result<()> {
    let mut deadline = engine.writer.deadline.clone();
    loop {
        let due = *deadline.borrow_and_update();
        tokio::select! {
            () = engine.clock.sleep_until_any(due) => drop(engine.write(|_| Ok(())).await),
            changed = deadline.changed() => changed.map_err(|_| Error::Stopping)?,
        }
    }
}
