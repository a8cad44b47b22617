//! What happens after a commit. All of it can be worked out again from the database.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use nightdesk_mobile_schema::TaskId;
use nightdesk_rules::{Reason, Why};
use nightdesk_workspace::{Answer, Host, PermissionId};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::awake::Wakefulness;
use crate::engine::{Engine, blocking};
use crate::error::{Error, Result};
use crate::home::write_private;
use crate::runs::{StepRef, end_step};
use crate::store::Tx;
use crate::worktrees::WorktreeId;

/// Steps beyond this many wait their turn, so that a flood of events is no flood of processes.
const MOST_STEPS: usize = 8;

#[derive(Debug)]
pub(crate) enum Effect {
    Perform(StepRef),
    TakeTurn(TaskId),
    Tell(Worker, Order),
    Tidy(WorktreeId),
    /// The user's terminal has left the task.
    CloseTerminal(TaskId),
    /// Deletes a closed adviser's folder and conversation.
    RemoveAdviser(TaskId),
    SendPushes,
    /// A copy of what the database holds, for people to read.
    WriteFile(PathBuf, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Worker {
    Step(StepRef),
    Turn(TaskId),
}

impl Worker {
    /// Frees its place and tells the person, after a fault of the daemon's own.
    fn give_up(self, tx: &mut Tx<'_>, error: &Error) -> Result<()> {
        let why = Why::new(Reason::Interrupted, format!("it broke off, since {error}"));
        match self {
            Self::Step(step) => end_step(tx, step, why.into()).map(drop),
            Self::Turn(task) => crate::tasks::fail_turn(tx, task, why),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Order {
    Stop,
    Answer(PermissionId, Answer),
    AllowHost(Host),
}

/// What a worker is told while it works.
pub(crate) struct Orders {
    told: mpsc::UnboundedReceiver<Order>,
    stopping: CancellationToken,
}

impl Orders {
    /// Once the daemon is stopping, this is always `Stop`.
    pub async fn next(&mut self) -> Order {
        let told = self.stopping.run_until_cancelled(self.told.recv()).await;
        told.flatten().unwrap_or(Order::Stop)
    }

    pub async fn stop(&mut self) {
        while !matches!(self.next().await, Order::Stop) {}
    }
}

/// Starts the workers that commits ask for. When the daemon stops, it waits for them to end.
pub(crate) async fn carry_out(engine: Engine, mut effects: mpsc::UnboundedReceiver<Effect>) {
    let mut workers = Workers {
        engine: engine.clone(),
        jobs: JoinSet::new(),
        ears: HashMap::new(),
        waiting: VecDeque::new(),
        slots: Arc::new(Semaphore::new(MOST_STEPS)),
    };
    let mut awake = Wakefulness::default();
    loop {
        workers.start_waiting_steps();
        awake.follow(!workers.ears.is_empty() && engine.live().config.keep_awake);
        tokio::select! {
            biased;
            () = engine.stopping.cancelled() => break,
            Some(ended) = workers.jobs.join_next() => workers.forget(ended.ok().flatten()),
            Some(effect) = effects.recv() => workers.start(effect),
            () = awake.hold_when_due(&engine.host) => {}
        }
    }
    while workers.jobs.join_next().await.is_some() {}
}

struct Workers {
    engine: Engine,
    jobs: JoinSet<Option<Worker>>,
    ears: HashMap<Worker, mpsc::UnboundedSender<Order>>,
    /// Only ids, so that a long line costs little.
    waiting: VecDeque<StepRef>,
    slots: Arc<Semaphore>,
}

impl Workers {
    fn start(&mut self, effect: Effect) {
        let engine = self.engine.clone();
        match effect {
            Effect::Perform(step) => self.waiting.push_back(step),
            Effect::TakeTurn(task) => {
                let orders = self.listen(Worker::Turn(task));
                let turn = crate::tasks::take_turn(engine, task, orders);
                self.spawn(Some(Worker::Turn(task)), turn);
            }
            Effect::Tell(worker, order) => drop(self.ears.get(&worker).map(|ear| ear.send(order))),
            Effect::Tidy(worktree) => {
                self.spawn(None, async move { engine.tidy_worktree(worktree).await })
            }
            Effect::CloseTerminal(task) => {
                self.spawn(None, async move { engine.close_terminal(task).await })
            }
            Effect::RemoveAdviser(task) => {
                self.spawn(None, async move { engine.remove_adviser_workspace(task).await })
            }
            Effect::SendPushes => engine.outbox.due.notify_one(),
            Effect::WriteFile(path, text) => {
                self.spawn(None, blocking(move || Ok(write_private(&path, &text)?)))
            }
        }
    }

    fn start_waiting_steps(&mut self) {
        while let Ok(slot) = self.slots.clone().try_acquire_owned()
            && let Some(step) = self.waiting.pop_front()
        {
            let (engine, orders) = (self.engine.clone(), self.listen(Worker::Step(step)));
            self.spawn(Some(Worker::Step(step)), async move {
                let _slot = slot;
                crate::actions::perform(engine, step, orders).await
            });
        }
        self.engine.steps_waiting.store(self.waiting.len(), Ordering::Relaxed);
    }

    fn listen(&mut self, worker: Worker) -> Orders {
        let (ear, told) = mpsc::unbounded_channel();
        self.ears.insert(worker, ear);
        Orders { told, stopping: self.engine.stopping.clone() }
    }

    fn spawn(
        &mut self,
        worker: Option<Worker>,
        job: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        let engine = self.engine.clone();
        self.jobs.spawn(async move {
            let ended = match (job.await, worker) {
                (Err(error), Some(worker)) if !engine.stopping.is_cancelled() => {
                    tracing::error!(?worker, %error, "work broke off");
                    engine.persist(move |tx| worker.give_up(tx, &error)).await
                }
                (ended, _) => ended,
            };
            match ended {
                Ok(()) | Err(Error::Stopping) => {}
                Err(error) => tracing::error!(?worker, %error, "work was left for the next start"),
            }
            worker
        });
    }

    /// A task's next turn may have begun already, and then the ear is that turn's.
    fn forget(&mut self, worker: Option<Worker>) {
        if let Some(worker) = worker.filter(|w| self.ears.get(w).is_some_and(|ear| ear.is_closed()))
        {
            self.ears.remove(&worker);
        }
    }
}
