//! Waiting for files that people edit.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// An editor may empty a file, or move it away, before it writes the new text.
const SETTLE: Duration = Duration::from_millis(200);
/// How often files are looked at while they cannot be watched.
const UNWATCHED: Duration = Duration::from_secs(2);

/// Make it before reading, so that no change falls between. Saving often replaces a file, so it
/// is good for one change.
pub(crate) struct Watch {
    watcher: Option<RecommendedWatcher>,
    touched: Arc<Notify>,
}

impl Watch {
    pub fn on(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::new(paths, |_| true)
    }

    /// Passes over whatever else happens in those folders.
    pub fn on_files_named(name: &'static str, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::new(folders, move |event| {
            event.need_rescan() || event.paths.iter().any(|path| path.ends_with(name))
        })
    }

    fn new(
        paths: impl IntoIterator<Item = PathBuf>,
        matters: impl Fn(&notify::Event) -> bool + Send + 'static,
    ) -> Self {
        let touched = Arc::new(Notify::new());
        let tell = touched.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access() || !matters(&event)) {
                tell.notify_one();
            }
        });
        let watcher = watcher.and_then(|mut watcher| {
            paths
                .into_iter()
                .try_for_each(|path| watcher.watch(&path, RecursiveMode::NonRecursive))?;
            Ok(watcher)
        });
        Self { watcher: watcher.ok(), touched }
    }

    /// Returns once something may have changed, and the writing has stopped.
    pub async fn changed(self) {
        if self.watcher.is_none() {
            return tokio::time::sleep(UNWATCHED).await;
        }
        self.touched.notified().await;
        while tokio::time::timeout(SETTLE, self.touched.notified()).await.is_ok() {}
    }
}
