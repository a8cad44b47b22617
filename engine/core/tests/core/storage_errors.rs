//! A statement that fails undoes its own job, and all other work goes on.

use nightdesk_core::Error;
use nightdesk_core::error::StorageError;
use nightdesk_rules::Duration;
use serde_json::json;

use crate::harness::Daemon;

#[test]
fn a_timer_that_keeps_failing_stops_no_other_timer_and_is_retried() {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"id": "broken", "debounce": {"for": "1m"}}));
    let trigger = json!({"type": "cron.tick", "schedule": "every 10 minutes"});
    daemon.add_rule(json!({"id": "scheduled", "trigger": trigger}));
    daemon.execute(
        "CREATE TRIGGER refuse BEFORE INSERT ON cards WHEN new.rule = 'broken'
         BEGIN SELECT RAISE(ABORT, 'refused'); END",
    );
    daemon.emit_empty(1);
    daemon.advance(Duration::minutes(10));
    assert_eq!(daemon.outcomes(), ["waiting debounce", "ran"]);

    daemon.execute("DROP TRIGGER refuse");
    daemon.advance(Duration::minutes(1));
    assert_eq!(daemon.outcomes(), ["ran", "ran"]);
}

#[test]
fn a_full_disk_stores_none_of_a_batch_and_starts_nothing() {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"actions": [{"type": "run", "shell": "make"}]}));
    let batch = [json!({}), json!({"text": "x".repeat(100_000)})];
    // SQLite raises a limit below the current size to that size.
    daemon.execute("PRAGMA max_page_count = 1");
    let refused = daemon.try_emit_all(batch.clone());
    assert!(matches!(refused, Err(Error::Storage(StorageError::DiskFull))), "{refused:?}");
    assert!(daemon.runs().is_empty() && daemon.workspace.commands.is_empty());

    daemon.execute("PRAGMA max_page_count = 100000");
    daemon.try_emit_all(batch).unwrap();
    assert_eq!(daemon.outcomes(), ["ran", "ran"]);
}
