//! Connections for reading, so that no query waits for the writer or holds it up.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::sql::Db;
use crate::error::{Error, Result};

const MOST_READERS: usize = 4;

pub(crate) struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    slots: Arc<Semaphore>,
}

impl Readers {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            path,
            idle: Mutex::default(),
            slots: Arc::new(Semaphore::new(MOST_READERS)),
        })
    }

    /// Runs `query` on one snapshot of the database.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = self.slots.clone().acquire_owned().await.map_err(|_| Error::Stopping)?;
        let readers = self.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            let idle = || readers.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let mut connection = spare.map_or_else(|| super::open_read_only(&readers.path), Ok)?;
            let snapshot = connection.transaction()?;
            let answer = query(Db(&snapshot));
            drop(snapshot);
            idle().push(connection);
            answer
        });
        reading.await.map_err(|error| Error::Corrupt(error.to_string()))?
    }

    /// Lets the writer be the last connection, which folds the log into the database as it closes.
    pub fn close(&self) {
        self.slots.close();
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
