//! Starting and stopping, and what every part of the engine shares.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use nightdesk_local::{Environment, ProcessTag, Repositories, end_tagged};
use nightdesk_mobile_schema::BrokenFile;
use nightdesk_rules::Time;
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::callers::{Door, TaskTokens};
use crate::changes::Changes;
use crate::clock::Clock;
use crate::config::{Config, ConfigError, TRACKERS};
use crate::desk::Desk;
use crate::devices::Pairings;
use crate::error::{Error, Result};
use crate::extension::Extension;
use crate::home::{Home, HomeError};
use crate::hooks::Hooks;
use crate::host::Host;
use crate::live::Live;
use crate::sources::Sources;
use crate::store::{self, Db, OpenError, Readers, Tx, Writer};
use crate::{
    effects, outbox, retention, runs, sandbox, settings, sources, tasks, timers, worktrees,
};

const WRITE_RETRY: std::time::Duration = std::time::Duration::from_secs(2);

/// A running engine. Clones are handles to the same one.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    pub(crate) host: Arc<Host>,
    pub(crate) clock: Clock,
    pub(crate) started: Time,
    pub(crate) writer: Writer,
    readers: Arc<Readers>,
    pub(crate) sources: Sources,
    pub(crate) hooks: Hooks,
    pub(crate) desk: Desk,
    pub(crate) slack: watch::Sender<crate::slack::Standing>,
    pub(crate) repositories: Repositories,
    pub(crate) worktree_locks: worktrees::WorktreeLocks,
    pub(crate) terminals: tasks::Terminals,
    /// Notified when the sandbox is found not to start.
    pub(crate) sandbox_failed: Notify,
    /// How many steps wait for their turn to be performed.
    pub(crate) steps_waiting: AtomicUsize,
    pub(crate) outbox: outbox::Outbox,
    /// The text of the settings in force. Whoever changes them holds this.
    pub(crate) config_text: tokio::sync::Mutex<String>,
    pub(crate) config_problem: watch::Sender<Option<String>>,
    /// Counts changes to stored tokens.
    pub(crate) secrets_changed: watch::Sender<u64>,
    pub(crate) broken_files: watch::Sender<Vec<BrokenFile>>,
    pub(crate) task_tokens: TaskTokens,
    pub(crate) pairings: Pairings,
    pub(crate) changes: Changes,
    pub(crate) is_demo: AtomicBool,
    pub(crate) door: OnceLock<Door>,
    pub(crate) stopping: CancellationToken,
    background: TaskTracker,
    home_lock: File,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Database(#[from] OpenError),
    #[error(transparent)]
    Engine(#[from] Error),
}

/// An engine that holds its home and its database, and has not done anything yet.
pub struct Opened {
    pub(crate) engine: Engine,
    effects: mpsc::UnboundedReceiver<effects::Effect>,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// `variables` is the environment that tokens are read from, and that agents get a part of.
    /// `worker` is the `nightdesk` program.
    pub fn open(
        home: Home,
        worker: PathBuf,
        clock: Clock,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        extension: &'static dyn Extension,
    ) -> Result<Opened, StartError> {
        let home_lock = home.claim()?;
        let path = home.config();
        let text = settings::read_or_create(&home)
            .map_err(|source| ConfigError::Unreadable { path: path.clone(), source })?;
        let config = Config::parse(&text, &path)
            .map_err(|problems| ConfigError::Invalid { path, problems })?;

        let mut connection = store::open(&home.database(), extension.migrations())?;
        let db = Db::new(&connection);
        let id = db
            .cell("SELECT id FROM home", &[])?
            .ok_or(Error::Corrupt("the home has no id".into()))?;
        let live = Live::load(db, config, extension)?;
        let host = Arc::new(Host { home, id, worker, variables: variables.into_iter().collect() });
        let (to_do, effects) = mpsc::unbounded_channel();
        let changes = Changes::of(&mut connection, extension)?;
        let shared = Shared {
            started: clock.now(),
            writer: Writer::start(
                connection,
                host.clone(),
                clock.clone(),
                live,
                to_do,
                changes.clone(),
            )?,
            readers: Readers::new(host.home.database()),
            sources: Sources::default(),
            hooks: Hooks::default(),
            desk: Desk::default(),
            slack: watch::Sender::default(),
            repositories: Repositories::new(Environment::for_git(&host.variables), host.tag("git")),
            worktree_locks: worktrees::WorktreeLocks::default(),
            terminals: tasks::Terminals::default(),
            sandbox_failed: Notify::new(),
            steps_waiting: AtomicUsize::new(0),
            outbox: outbox::Outbox::default(),
            config_text: text.into(),
            config_problem: watch::Sender::new(None),
            secrets_changed: watch::Sender::new(0),
            broken_files: watch::Sender::default(),
            task_tokens: TaskTokens::default(),
            pairings: Pairings::default(),
            is_demo: AtomicBool::new(false),
            changes,
            door: OnceLock::new(),
            stopping: CancellationToken::new(),
            background: TaskTracker::new(),
            home_lock,
            host,
            clock,
        };
        Ok(Opened { engine: Self(Arc::new(shared)), effects })
    }

    /// Ends commands and agents, records where they were, and lets go of the home.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.background.close();
        self.background.wait().await;
        self.readers.close();
        self.writer.close().await;
        // Closing the file is not enough while a child that is just starting has a copy of it.
        self.home_lock.unlock().ok();
    }

    pub fn home(&self) -> &Home {
        &self.host.home
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn live(&self) -> Arc<Live> {
        self.writer.live.borrow().clone()
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.readers.read(query).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.writer.write(job).await
    }

    /// A write that waits out a full disk, for work that has no caller to try again.
    pub async fn persist<T: Send + 'static>(
        &self,
        job: impl Fn(&mut Tx<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let job = Arc::new(job);
        loop {
            let job = job.clone();
            match self.write(move |tx| job(tx)).await {
                Err(Error::Storage(cause)) if !self.stopping.is_cancelled() => {
                    tracing::error!(cause, "a write failed, and will be tried again");
                    tokio::time::sleep(WRITE_RETRY).await;
                }
                result => return result,
            }
        }
    }

    /// Runs a loop until the engine stops, and starts it again if it fails.
    fn keep_running<F>(&self, name: &'static str, start: impl Fn(Self) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send,
    {
        let (engine, stopping) = (self.clone(), self.stopping.clone());
        self.background.spawn(stopping.run_until_cancelled_owned(async move {
            while let Err(error) = start(engine.clone()).await {
                tracing::error!(%error, "{name} failed, and will start again");
                tokio::time::sleep(WRITE_RETRY).await;
            }
        }));
    }
}

impl Opened {
    pub fn home(&self) -> &Home {
        self.engine.home()
    }

    pub fn config(&self) -> Arc<Config> {
        self.engine.live().config.clone()
    }

    /// Has the status say that all it holds are samples.
    pub fn mark_as_demo(&self) {
        self.engine.is_demo.store(true, Ordering::Relaxed);
    }

    /// Takes up what the last daemon left, and starts polling, keeping time and sending.
    pub async fn start(self, door: Door) -> Result<Engine, StartError> {
        let Self { engine, effects } = self;
        engine.door.get_or_init(|| door);
        let orphans = end_tagged(&ProcessTag::new(&engine.host.id)).await;
        if orphans > 0 {
            tracing::warn!(orphans, "ended processes that the last daemon left behind");
        }
        engine
            .write(|tx| {
                // Both are found first, so that what recovery starts is not taken for cut short.
                let (steps, turns) = (runs::cut_short(tx)?, tasks::cut_short(tx.db)?);
                runs::recover(tx, steps)?;
                tasks::recover(tx, turns)?;
                worktrees::recover(tx)?;
                sandbox::clear_problem(tx)?;
                settings::put_in_force(tx, tx.live.config.clone())?;
                tx.wake_at(tx.now);
                Ok(())
            })
            .await?;

        engine.background.spawn(effects::carry_out(engine.clone(), effects));
        engine.keep_running("the clock", timers::keep_time);
        engine.keep_running("the outbox", outbox::deliver);
        engine.keep_running("watching the desk", crate::desk::watch);
        engine.keep_running("pruning", retention::prune);
        engine.keep_running("following config.toml", settings::follow_file);
        engine
            .keep_running("following repositories' settings", settings::repositories::follow_files);
        engine.keep_running("converting old worktrees", worktrees::convert_all);
        engine.keep_running("trying the sandbox again", sandbox::retry);
        engine.keep_running("following pull requests", worktrees::follow_pulls);
        engine.keep_running("following rule files", crate::rules::follow_files);
        engine.keep_running("listening to Slack", crate::slack::supervise);
        for tracker in TRACKERS {
            engine.keep_running("polling", move |engine| sources::supervise(engine, tracker));
        }
        Ok(engine)
    }
}

/// Runs work that waits for the disk or for git on a thread of its own.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Corrupt(error.to_string()))?
}
