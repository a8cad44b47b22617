//! The one thread that writes.
//!
//! Whatever is queued while a commit waits for the disk goes into the next commit, so one sync
//! serves many callers. Nobody is answered, and no effect happens, before the commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use nightdesk_mobile_schema::Topic;
use nightdesk_rules::{Duration, Time};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot, watch};

use super::sql::Db;
use super::{Tally, tripwire};
use crate::changes::Changes;
use crate::clock::Clock;
use crate::effects::Effect;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::live::Live;
use crate::timers;

const QUEUE_LENGTH: usize = 1024;
const MOST_JOBS_PER_COMMIT: usize = 256;
const TIMER_RETRY: Duration = Duration::seconds(5);

/// One job's share of a commit. If the job fails, all that it changed here is undone.
pub struct Tx<'a> {
    pub db: Db<'a>,
    pub(crate) host: &'a Host,
    pub now: Time,
    pub live: Arc<Live>,
    pub(crate) tally: Tally,
    last_received: Time,
    deadline: Option<Time>,
    effects: Vec<Effect>,
}

impl Tx<'_> {
    /// The gate's clock: the wall clock, except that it never goes back.
    pub(crate) fn gate_clock(&mut self) -> Time {
        self.last_received = self.last_received.max(self.now);
        self.last_received
    }

    /// Has `effect` happen once this is on disk.
    pub(crate) fn after_commit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Has the timers looked at no later than `time`.
    pub(crate) fn wake_at(&mut self, time: Time) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }

    /// Runs `job` all or nothing.
    pub(crate) fn attempt<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (live, deadline, effects) = (self.live.clone(), self.deadline, self.effects.len());
        let tally = self.tally;
        self.db.run("SAVEPOINT job", &[])?;
        let result = without_panic(|| job(self));
        if result.is_err() {
            (self.live, self.deadline, self.tally) = (live, deadline, tally);
            self.effects.truncate(effects);
            // After a full disk SQLite has rolled back by itself, and the commit will say so.
            if self.db.0.is_autocommit() {
                return result;
            }
            self.db.run("ROLLBACK TO job", &[])?;
        }
        self.db.run("RELEASE job", &[])?;
        result
    }
}

fn without_panic<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job))
        .unwrap_or_else(|_| Err(Error::Corrupt("a change panicked and was undone".into())))
}

/// Does its work, and gives what answers the caller once the commit's fate is known.
type Job = Box<dyn FnOnce(Result<&mut Tx<'_>>) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<()>)>;

enum Message {
    Job(Job),
    Close(oneshot::Sender<()>),
}

pub(crate) struct Writer {
    messages: mpsc::Sender<Message>,
    /// As of the last commit.
    pub live: watch::Receiver<Arc<Live>>,
    pub deadline: watch::Receiver<Option<Time>>,
    pub tally: watch::Receiver<Tally>,
}

struct Thread {
    connection: Connection,
    host: Arc<Host>,
    clock: Clock,
    last_received: Time,
    live: watch::Sender<Arc<Live>>,
    deadline: watch::Sender<Option<Time>>,
    tally: watch::Sender<Tally>,
    effects: mpsc::UnboundedSender<Effect>,
    changes: Changes,
}

impl Writer {
    pub fn start(
        connection: Connection,
        host: Arc<Host>,
        clock: Clock,
        live: Live,
        effects: mpsc::UnboundedSender<Effect>,
        changes: Changes,
    ) -> Result<Self> {
        let newest = "SELECT received FROM events ORDER BY seq DESC LIMIT 1";
        let last_received = Db(&connection).cell(newest, &[])?.unwrap_or_default();
        let (messages, inbox) = mpsc::channel(QUEUE_LENGTH);
        let (live, deadline) = (watch::Sender::new(Arc::new(live)), watch::Sender::new(None));
        let (tally, counted) = watch::channel(Tally::default());
        let writer = Self {
            messages,
            live: live.subscribe(),
            deadline: deadline.subscribe(),
            tally: counted,
        };
        let thread = Thread {
            connection,
            host,
            clock,
            last_received,
            live,
            deadline,
            tally,
            effects,
            changes,
        };
        let started = std::thread::Builder::new().name("writer".into()).spawn(|| thread.run(inbox));
        started.map_err(|error| Error::Storage(error.to_string()))?;
        Ok(writer)
    }

    /// Runs `job` in a transaction, and returns once that is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_without_undo(|tx| tx.attempt(job)).await
    }

    /// The same without a savepoint, which copies each page that the job touches. A job of more
    /// than one statement must use [`Tx::attempt`] itself.
    pub async fn write_without_undo<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let job: Job = Box::new(|tx| {
            let result = tx.and_then(|tx| without_panic(|| job(tx)));
            Box::new(|committed| {
                drop(answer.send(result.and_then(|value| committed.map(|()| value))))
            })
        });
        self.messages.send(Message::Job(job)).await.map_err(|_| Error::Stopping)?;
        answered.await.map_err(|_| Error::Stopping)?
    }

    /// Finishes what is queued, and closes the database.
    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        if self.messages.send(Message::Close(done)).await.is_ok() {
            closed.await.ok();
        }
    }
}

impl Thread {
    fn run(mut self, mut inbox: mpsc::Receiver<Message>) {
        let (mut messages, mut closing) = (Vec::new(), None);
        while closing.is_none() && inbox.blocking_recv_many(&mut messages, MOST_JOBS_PER_COMMIT) > 0
        {
            let jobs = messages.drain(..).filter_map(|message| match message {
                Message::Job(job) => Some(job),
                Message::Close(done) => {
                    closing = Some(done);
                    None
                }
            });
            self.commit(jobs.collect());
        }
        drop(self);
        drop(closing);
    }

    fn commit(&mut self, jobs: Vec<Job>) {
        let (db, began, rows_before) =
            (Db(&self.connection), Instant::now(), self.connection.total_changes());
        let mut tx = Tx {
            db,
            host: &self.host,
            now: self.clock.now(),
            live: self.live.borrow().clone(),
            tally: *self.tally.borrow(),
            last_received: self.last_received,
            deadline: *self.deadline.borrow(),
            effects: Vec::new(),
        };
        let begun = db.run("BEGIN IMMEDIATE", &[]).map(drop);
        let intact = || {
            let lost = || Error::Storage("the transaction was rolled back".into());
            begun.clone().and_then(|()| if db.0.is_autocommit() { Err(lost()) } else { Ok(()) })
        };

        // What is due happens before what arrives, as it does in a replay.
        let timers_due = tx.deadline.is_some_and(|deadline| deadline <= tx.now);
        if timers_due && intact().is_ok() {
            tx.deadline = None;
            if let Err(error) = tx.attempt(timers::run_due) {
                tracing::error!(%error, "what is due could not be done, and will be tried again");
                tx.wake_at(tx.now + TIMER_RETRY);
            }
        }
        let answers: Vec<Answer> =
            jobs.into_iter().map(|job| job(intact().map(|()| &mut tx))).collect();

        let has_written = self.connection.total_changes() > rows_before;
        let pass_a_point = || has_written.then(tripwire::pass);
        pass_a_point();
        let committed = intact().and_then(|()| db.run("COMMIT", &[]).map(drop));
        pass_a_point();
        match &committed {
            Ok(()) => {
                self.last_received = tx.last_received;
                if has_written {
                    tx.tally.commits += 1;
                    tx.tally.commit_seconds += began.elapsed().as_secs_f64();
                }
                self.tally.send_replace(tx.tally);
                let has_new_settings = !Arc::ptr_eq(&self.live.borrow().config, &tx.live.config);
                self.live.send_if_modified(|live| {
                    !Arc::ptr_eq(&std::mem::replace(live, tx.live.clone()), &tx.live)
                });
                self.deadline
                    .send_if_modified(|due| std::mem::replace(due, tx.deadline) != tx.deadline);
                if has_new_settings {
                    self.changes.announce(&[Topic::Settings, Topic::Status, Topic::Rules]);
                }
                self.changes.committed();
                // The receiver is gone only while stopping; the next start picks the work up.
                tx.effects.into_iter().for_each(|effect| drop(self.effects.send(effect)));
            }
            Err(error) => {
                tracing::error!(%error, "a commit failed");
                db.run("ROLLBACK", &[]).ok();
                self.tally.send_modify(|tally| tally.failed_commits += 1);
                if timers_due {
                    self.deadline.send_replace(Some(tx.now + TIMER_RETRY));
                }
            }
        }
        answers.into_iter().for_each(|answer| answer(committed.clone()));
        pass_a_point();
    }
}
