//! Tracking untrusted text, which is text that an outsider wrote, on its way into a prompt.

use nightdesk_core::{Db, Result, runs};
use nightdesk_mobile_schema::{Item, RunId};
use nightdesk_runtime::reading::WITHHELD;

use super::find_task;
use super::text::one_line;

/// Either withholds untrusted text, or records that the model was shown some.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TrustFilter {
    pub withholds: bool,
    pub has_shown_untrusted: bool,
}

impl TrustFilter {
    pub fn new(withholds: bool) -> Self {
        Self { withholds, has_shown_untrusted: false }
    }

    /// Returns `text`, or a placeholder if it is withheld.
    pub fn text<'a>(&mut self, text: &'a str, is_untrusted: bool) -> &'a str {
        if is_untrusted && self.withholds {
            return WITHHELD;
        }
        self.has_shown_untrusted |= is_untrusted;
        text
    }

    /// The same, on one line of at most `max_chars`.
    pub fn line(&mut self, text: &str, max_chars: usize, is_untrusted: bool) -> String {
        one_line(self.text(text, is_untrusted), max_chars)
    }
}

/// A value, and whether it may contain untrusted text.
#[derive(Debug, Clone)]
pub(crate) struct WithTrust<T> {
    pub value: T,
    pub is_untrusted: bool,
}

impl<T> WithTrust<T> {
    /// The value is untrusted if the run that created it is.
    pub fn from_run(db: Db<'_>, value: T, run: Option<RunId>) -> Result<Self> {
        let is_untrusted = match run {
            Some(run) => runs::is_untrusted(db, run)?,
            None => false,
        };
        Ok(Self { value, is_untrusted })
    }
}

impl WithTrust<Item> {
    pub fn from_item(db: Db<'_>, item: Item) -> Result<Self> {
        let task = find_task(db, item.task)?;
        let run = item.runs.first().copied();
        let mut item = Self::from_run(db, item, run)?;
        // An item about a task has that task's title, whichever run raised the item.
        if let Some(task) = task {
            item.is_untrusted |= runs::is_untrusted(db, task.run)?;
        }
        Ok(item)
    }
}
