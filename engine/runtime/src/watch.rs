//! Waiting for changes to files that users edit.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// An editor may empty a file, or move it away, before it writes the new text.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// For files that cannot be watched.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Create it before reading the files, so that no change is missed. Saving often replaces a file, so
/// a watch is good for one change only.
pub(crate) struct Watch {
    watcher: Option<RecommendedWatcher>,
    changed: Arc<Notify>,
}

impl Watch {
    pub fn on(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::new(paths, |_| true)
    }

    /// Ignores everything else that happens in these folders.
    pub fn on_files_named(
        names: &'static [&'static str],
        folders: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self::new(folders, move |event| {
            event.need_rescan()
                || event.paths.iter().any(|path| names.iter().any(|name| path.ends_with(name)))
        })
    }

    fn new(
        paths: impl IntoIterator<Item = PathBuf>,
        is_relevant: impl Fn(&notify::Event) -> bool + Send + 'static,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        let notifier = changed.clone();
        let watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
                Ok(event) if event.kind.is_access() || !is_relevant(&event) => {}
                _ => notifier.notify_one(),
            });
        let watcher = watcher.and_then(|mut watcher| {
            for path in paths {
                watcher.watch(&path, RecursiveMode::NonRecursive)?;
            }
            Ok(watcher)
        });
        Self { watcher: watcher.ok(), changed }
    }

    /// Returns once something may have changed, and the writing has stopped.
    pub async fn changed(self) {
        if self.watcher.is_none() {
            return tokio::time::sleep(POLL_INTERVAL).await;
        }
        self.changed.notified().await;
        while tokio::time::timeout(DEBOUNCE, self.changed.notified()).await.is_ok() {}
    }
}
