//! Telling clients what to read again.
//!
//! Only each topic's newest change is kept. So a client that is slow, or has been away, costs no
//! memory, holds up nothing and misses nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use nightdesk_mobile_schema::Topic;
use rusqlite::Connection;
use strum::VariantArray;
use tokio::sync::watch;

use crate::engine::Engine;
use crate::error::Result;
use crate::extension::Extension;

const TOPICS: usize = Topic::VARIANTS.len();

#[derive(Clone)]
pub(crate) struct Changes {
    /// Tells these numbers from those of an earlier start.
    start: u32,
    /// The number of each topic's newest change.
    newest: watch::Sender<[u64; TOPICS]>,
    /// A bit for each topic that the open transaction has touched.
    touched: Arc<AtomicU32>,
}

/// One client's place among the changes.
pub struct Following {
    start: u32,
    newest: watch::Receiver<[u64; TOPICS]>,
    /// `None` if it may have missed anything.
    seen: Option<u64>,
}

fn topics_of(table: &str) -> &'static [Topic] {
    use Topic::*;
    match table {
        "items" => &[Inbox, Status],
        "cards" => &[Board],
        "rules" => &[Rules, Status],
        "runs" => &[Runs, Rules],
        "tasks" => &[Tasks, Board, Status],
        "transcript" => &[Tasks],
        "spend" => &[Tasks, Runs, Status],
        "events" => &[Events],
        "pushes" => &[Pushes],
        "devices" => &[Devices],
        _ => &[],
    }
}

fn bits(topics: &[Topic]) -> u32 {
    topics.iter().fold(0, |bits, topic| bits | 1 << *topic as u32)
}

impl Changes {
    /// SQLite reports the rows that are written, so no writer can forget to. It does not for a table
    /// `WITHOUT ROWID`.
    pub fn of(connection: &mut Connection, extension: &'static dyn Extension) -> Result<Self> {
        let changes = Self {
            start: rand::random(),
            newest: watch::Sender::default(),
            touched: Arc::default(),
        };
        let touched = changes.touched.clone();
        connection.update_hook(Some(move |_, _: &str, table: &str, _| {
            touched.fetch_or(
                bits(topics_of(table)) | bits(extension.topics_of(table)),
                Ordering::Relaxed,
            );
        }))?;
        Ok(changes)
    }

    pub fn committed(&self) {
        self.announce_bits(self.touched.swap(0, Ordering::Relaxed));
    }

    /// For what is not in the database.
    pub fn announce(&self, topics: &[Topic]) {
        self.announce_bits(bits(topics));
    }

    fn announce_bits(&self, bits: u32) {
        self.newest.send_if_modified(|newest| {
            let number = latest(newest) + 1;
            (0..TOPICS).filter(|at| bits & 1 << at != 0).for_each(|at| newest[at] = number);
            bits != 0
        });
    }
}

fn latest(newest: &[u64; TOPICS]) -> u64 {
    newest.iter().copied().max().unwrap_or_default()
}

impl Engine {
    /// From the place that [`Following::take`] gave, or with any other, from the very start.
    pub fn follow(&self, place: Option<&str>) -> Following {
        let Changes { start, newest, .. } = &self.changes;
        let seen = place.and_then(|place| place.strip_prefix(&format!("{start:x}-"))?.parse().ok());
        Following { start: *start, newest: newest.subscribe(), seen }
    }
}

impl Following {
    /// The place that it is at now, and what has changed since the last.
    pub fn take(&mut self) -> (String, Vec<Topic>) {
        let newest = *self.newest.borrow_and_update();
        let seen = self.seen.replace(latest(&newest));
        let topics = Topic::VARIANTS.iter().filter(|topic| Some(newest[**topic as usize]) > seen);
        (format!("{:x}-{}", self.start, latest(&newest)), topics.copied().collect())
    }

    /// Gives false if there will be no more changes.
    pub async fn changed(&mut self) -> bool {
        self.newest.changed().await.is_ok()
    }
}
