//! A database file with two tables of its own, and a writer for it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use nightdesk_store::{CommitHooks, Connection, StorageError, Writer, savepoint};
use tempfile::TempDir;

const TABLES: &str = "CREATE TABLE notes (text UNIQUE); CREATE TABLE other (text)";

pub struct Database(TempDir);

impl Database {
    pub fn create() -> Self {
        let database = Self(TempDir::new().unwrap());
        database.open();
        database
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("test.db")
    }

    pub fn open(&self) -> Connection {
        nightdesk_store::open(&self.path(), &[TABLES]).unwrap()
    }

    pub fn start_writer(&self) -> Writer<Damage> {
        Writer::start(self.open(), Hooks).unwrap()
    }

    /// Overwrites the table's first page. No connection may be open.
    pub fn damage(&self, table: &str) {
        let select =
            "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?";
        let (page, size): (u32, u32) =
            self.open().query_row(select, [table], |row| row.try_into()).unwrap();
        let file = File::options().write(true).open(self.path()).unwrap();
        file.write_all_at(&vec![0xff; size as usize], u64::from((page - 1) * size)).unwrap();
    }

    pub fn notes(&self) -> Vec<String> {
        let connection = Connection::open(self.path()).unwrap();
        let mut select = connection.prepare("SELECT text FROM notes ORDER BY text").unwrap();
        select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}

/// Whether a job of this commit has met a damaged page.
pub type Damage = bool;

/// Runs `sql` as one job, all or nothing.
pub async fn write(writer: &Writer<Damage>, sql: &'static str) -> Result<(), StorageError> {
    let job = move |connection: &Connection, damage: &mut Damage| {
        let result = savepoint(connection, || Ok(connection.execute_batch(sql)?));
        *damage |= matches!(result, Err(StorageError::Damaged(_)));
        result
    };
    writer.write(job).await
}

struct Hooks;

impl CommitHooks for Hooks {
    type State = Damage;

    fn new_state(&mut self) -> Damage {
        false
    }

    fn before_jobs(&mut self, _: &Connection, _: &mut Damage) {}

    fn after_jobs(&mut self, _: &Connection, _: &mut Damage) {}

    fn has_met_damage(damage: &Damage) -> bool {
        *damage
    }

    fn committed(&mut self, _: Damage, _: Option<Duration>) {}

    fn rolled_back(&mut self, _: Damage, _: &StorageError) {}
}
