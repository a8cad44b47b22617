//! SQLite: one connection that writes, and a few that read.

mod listing;
mod readers;
mod sql;
mod tally;
mod tripwire;
mod writer;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

pub use self::listing::Listing;
pub(crate) use self::readers::Readers;
pub use self::sql::{Cell, Db, Json, Param, Row};
pub(crate) use self::sql::{stored_as_number, stored_as_text};
pub(crate) use self::tally::Tally;
pub use self::writer::Tx;
pub(crate) use self::writer::Writer;

/// Append only: a released step is never edited.
const MIGRATIONS: &[M<'static>] =
    &[M::up(include_str!("001_first.sql")), M::up(include_str!("002_sandbox.sql"))];

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "{path} was written by a newer Nightdesk (format {found}; this one knows {known}) and was \
         left untouched: upgrade Nightdesk"
    )]
    Newer { path: PathBuf, found: u32, known: usize },
    #[error("cannot open {path}: {cause}")]
    Unusable { path: PathBuf, cause: String },
    #[error("cannot copy {path}: {cause}")]
    Uncopied { path: PathBuf, cause: String },
}

/// Opens the write connection, and brings the database up to date, with the `extension`'s tables.
pub(crate) fn open(path: &Path, extension: &[&str]) -> Result<Connection, OpenError> {
    let unusable = |cause: &dyn Display| OpenError::Unusable {
        path: path.to_owned(),
        cause: cause.to_string(),
    };
    let newer = |found, known| OpenError::Newer { path: path.to_owned(), found, known };
    if path.exists() {
        // Read-only, since even closing a writable connection can change the file.
        let db = open_read_only(path).map_err(|error| unusable(&error))?;
        let found: u32 = db
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .map_err(|error| unusable(&error))?;
        if found as usize > MIGRATIONS.len() {
            return Err(newer(found, MIGRATIONS.len()));
        }
        if found > 0 && !extension.is_empty() {
            let found = extension_format(&db).map_err(|error| unusable(&error))?;
            if found as usize > extension.len() {
                return Err(newer(found, extension.len()));
            }
        }
    }
    let mut connection = open_for_writing(path).map_err(|error| unusable(&error))?;
    Migrations::from_slice(MIGRATIONS)
        .to_latest(&mut connection)
        .map_err(|error| unusable(&error))?;
    migrate_extension(&mut connection, extension).map_err(|error| unusable(&error))?;
    Ok(connection)
}

/// Writes the database, as of one moment, to a new file. The writer goes on meanwhile.
pub(crate) fn snapshot(database: &Path, copy: &Path) -> Result<(), OpenError> {
    let copied = open_read_only(database).and_then(|db| {
        // An empty file is a sound database too, but none of ours.
        extension_format(&db)?;
        db.execute("VACUUM INTO ?", [copy.to_string_lossy()])
    });
    copied.map(drop).map_err(|error| OpenError::Uncopied {
        path: database.to_owned(),
        cause: error.to_string(),
    })
}

fn extension_format(db: &Connection) -> rusqlite::Result<u32> {
    db.query_row("SELECT extension_format FROM home", [], |row| row.get(0))
}

fn migrate_extension(connection: &mut Connection, steps: &[&str]) -> rusqlite::Result<()> {
    let all_or_none = connection.transaction()?;
    for step in steps.iter().skip(extension_format(&all_or_none)? as usize) {
        all_or_none.execute_batch(step)?;
        all_or_none.execute("UPDATE home SET extension_format = extension_format + 1", [])?;
    }
    // After the migrations, since rebuilding a table must not take the extension's rows with it.
    all_or_none.commit()?;
    connection.pragma_update(None, "foreign_keys", true)
}

fn open_for_writing(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         -- On macOS a plain fsync leaves the data in the drive's cache.
         PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = OFF;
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
