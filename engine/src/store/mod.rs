//! SQLite: one connection that writes, and a few that read.

mod listing;
mod readers;
mod sql;
mod writer;

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

pub(crate) use self::listing::Listing;
pub(crate) use self::readers::Readers;
pub(crate) use self::sql::{Cell, Param};
pub(crate) use self::sql::{Db, Json, Row, stored_as_number, stored_as_text};
pub(crate) use self::writer::{Tx, Writer};

/// Append only: a released step is never edited.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("001_first.sql"))];

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "{path} was written by a newer Nightdesk (format {found}; this one knows {known}) and was \
         left untouched: upgrade Nightdesk"
    )]
    Newer { path: PathBuf, found: u32, known: usize },
    #[error("cannot open {path}: {cause}")]
    Unusable { path: PathBuf, cause: String },
}

/// Opens the write connection, and brings the database up to date.
pub(crate) fn open(path: &Path) -> Result<Connection, OpenError> {
    let unusable = |cause: String| OpenError::Unusable { path: path.to_owned(), cause };
    if path.exists() {
        // Read-only, since even closing a writable connection can change the file.
        let found = open_read_only(path)
            .and_then(|db| db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)))
            .map_err(|error| unusable(error.to_string()))?;
        if found as usize > MIGRATIONS.len() {
            return Err(OpenError::Newer { path: path.to_owned(), found, known: MIGRATIONS.len() });
        }
    }
    let mut connection = open_for_writing(path).map_err(|error| unusable(error.to_string()))?;
    let migrated = Migrations::from_slice(MIGRATIONS).to_latest(&mut connection);
    migrated.map_err(|error| unusable(error.to_string()))?;
    Ok(connection)
}

fn open_for_writing(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         -- On macOS a plain fsync leaves the data in the drive's cache.
         PRAGMA fullfsync = ON;
         PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -16000;
         PRAGMA wal_autocheckpoint = 4000;
         PRAGMA journal_size_limit = 67108864;",
    )?;
    connection.set_prepared_statement_cache_capacity(200);
    Ok(connection)
}

fn open_read_only(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.set_prepared_statement_cache_capacity(50);
    Ok(connection)
}
