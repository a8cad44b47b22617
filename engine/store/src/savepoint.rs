//! Running part of a transaction all or nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::Connection;

use crate::StorageError;

/// Undoes all that `job` wrote if it fails or panics.
pub fn savepoint<T, E: From<StorageError>>(
    connection: &Connection,
    job: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    execute(connection, "SAVEPOINT job")?;
    let result = catch_panic(job);
    if result.is_err() {
        // After a full disk SQLite has rolled back by itself, and the commit will say so.
        if connection.is_autocommit() {
            return result;
        }
        execute(connection, "ROLLBACK TO job")?;
    }
    execute(connection, "RELEASE job")?;
    result
}

pub(crate) fn catch_panic<T, E: From<StorageError>>(
    job: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| Err(StorageError::Panicked.into()))
}

pub(crate) fn execute(connection: &Connection, sql: &str) -> Result<(), StorageError> {
    connection.prepare_cached(sql)?.execute([])?;
    Ok(())
}
