//! Lending a task's conversation to a person in a terminal. The loan lapses unless it is renewed,
//! so a terminal that is closed holds nothing up.

use nightdesk_agents::interactive_command;
use nightdesk_mobile_schema::{Attachment, TaskId};
use nightdesk_rules::Duration;

use super::control::open_task;
use super::{add_note, fill_slots, prompts, queue, view};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::Tx;

const LOAN: Duration = Duration::minutes(1);

impl Engine {
    pub async fn attach(&self, id: TaskId) -> Result<Attachment> {
        self.write(move |tx| {
            let (task, config) = (open_task(tx.db, id)?, tx.live.config.clone());
            let folder = view(tx.db, id)?.worktree.ok_or_else(|| {
                Error::conflict(
                    format!("task {id} is an adviser, and a terminal would let it act"),
                    "send it a follow-up",
                )
            })?;
            let is_renewal = tx
                .db
                .exists("SELECT 1 FROM tasks WHERE id = ? AND attached > ?", &[&id, &tx.now])?;
            if !is_renewal && queue::is_worktree_busy(tx.db, &task)? {
                let fix = format!("wait, or end its turn with `nightdesk task stop {id}`");
                return Err(Error::conflict(
                    format!("an agent or a command is at work in the folder of task {id}"),
                    fix,
                ));
            }
            if !prompts::any_delivered(tx.db, id)? {
                return Err(Error::conflict(
                    format!("task {id} has no conversation yet"),
                    "wait for its first turn",
                ));
            }
            let runner = crate::runners::named(&config, &task.setup.runner)
                .map_err(|why| Error::conflict(why.message, "then try again"))?;
            let command =
                interactive_command(runner.protocol.into(), &runner.command, &task.session)
                    .ok_or_else(|| {
                        let message = format!(
                            "it is not known how `{}` resumes in a terminal",
                            runner.command.join(" ")
                        );
                        Error::conflict(
                            message,
                            format!("resume its session {} yourself, in {folder}", task.session),
                        )
                    })?;
            let account = runner
                .accounts()
                .into_iter()
                .find(|account| Some(&account.name) == task.account.as_ref());
            let env = runner
                .env
                .clone()
                .into_iter()
                .chain(account.into_iter().flat_map(|account| account.env))
                .collect();
            let until = tx.now + LOAN;
            tx.db.run(
                "UPDATE tasks SET attached = ?, updated = ? WHERE id = ?",
                &[&until, &tx.now, &id],
            )?;
            tx.wake_at(until);
            if !is_renewal {
                add_note(
                    tx,
                    id,
                    "you went on in a terminal; what was said and spent there is not recorded",
                )?;
            }
            Ok(Attachment { command, folder, env, until })
        })
        .await
    }

    pub async fn detach(&self, id: TaskId) -> Result<()> {
        self.write(move |tx| {
            view(tx.db, id)?;
            tx.db.run("UPDATE tasks SET attached = NULL WHERE id = ?", &[&id])?;
            fill_slots(tx)
        })
        .await
    }
}

pub(super) fn end_lapsed(tx: &mut Tx<'_>) -> Result<()> {
    tx.db.run("UPDATE tasks SET attached = NULL WHERE attached <= ?", &[&tx.now])?;
    let next = tx.db.cell("SELECT min(attached) FROM tasks WHERE attached NOT NULL", &[])?;
    next.into_iter().for_each(|until| tx.wake_at(until));
    Ok(())
}
