//! Connections for reading, so that no query waits for the writer or holds it up.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;
use tokio::sync::Semaphore;

use crate::StorageError;
use crate::open::open_read_only;

const MAX_READERS: usize = 4;

pub struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    slots: Arc<Semaphore>,
}

impl Readers {
    pub fn new(path: PathBuf) -> Arc<Self> {
        let slots = Arc::new(Semaphore::new(MAX_READERS));
        Arc::new(Self { path, idle: Mutex::default(), slots })
    }

    /// Runs `query` on one snapshot of the database.
    pub async fn read<T, E>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StorageError> + Send + 'static,
    {
        let slot = self.slots.clone().acquire_owned().await.map_err(|_| StorageError::Closed)?;
        let readers = self.clone();
        let span = tracing::Span::current();
        let reading = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            let mut connection = readers.take_connection()?;
            let snapshot = connection.transaction().map_err(StorageError::from)?;
            let result = span.in_scope(|| query(&snapshot));
            drop(snapshot);
            readers.idle().push(connection);
            result
        });
        reading.await.map_err(|_| StorageError::Panicked)?
    }

    /// Lets the writer be the last connection, which moves the log into the database as it closes.
    pub fn close(&self) {
        self.slots.close();
        self.idle().clear();
    }

    fn take_connection(&self) -> Result<Connection, StorageError> {
        let idle = self.idle().pop();
        match idle {
            Some(connection) => Ok(connection),
            None => Ok(open_read_only(&self.path)?),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
