//! How further actions and Inbox items join the daemon, which also runs without any.

use nightdesk_config::SettingsFormat;
use nightdesk_core::context::NoExtension;
use nightdesk_core::{Result, StepEnd};
use nightdesk_mobile_schema::{Accept, Item, Topic};
use nightdesk_workspace::BoxFuture;
use serde_json::Value;

use crate::{Engine, StepContext};

/// What an extension adds outside transactions. The core's trait has what it does inside them.
pub trait Extension: nightdesk_core::Extension {
    /// The SQL that creates its tables. Append only: a released migration is never edited.
    fn migrations(&self) -> &'static [&'static str] {
        &[]
    }

    /// What clients should read again after a change to `table`, besides the engine's own topics.
    fn topics_of(&self, _table: &str) -> &'static [Topic] {
        &[]
    }

    fn settings_format(&self) -> SettingsFormat {
        SettingsFormat::default()
    }

    /// The names of its folders in the home. Backups hold them.
    fn folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// Does the work of a step that `start_step` has queued. After a crash it is called again.
    /// Returns how the step ends, or `None` if it has ended the step itself or has it wait.
    fn run_step<'a>(&'a self, _: &'a mut StepContext) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async { Ok(None) })
    }

    /// Runs before the commit that accepts one of its items, which has this `data`. An error refuses
    /// the answer.
    fn before_accept<'a>(
        &'a self,
        _: &'a Engine,
        _: &'a Item,
        _data: &'a Value,
        _: &'a Accept,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

impl Extension for NoExtension {}
