//! Pruning history that is older than `history_days`.

use nightdesk_core::retention;
use nightdesk_mobile_schema::{ItemKind, TaskId};
use nightdesk_rules::Duration;
use serde_json::json;

use crate::harness::Daemon;

fn prune(daemon: &mut Daemon) {
    for table in retention::TABLES {
        let mut position = Some(0);
        while let Some(after) = position {
            position = daemon.write(|tx| retention::prune_batch(tx, table, after)).unwrap();
        }
    }
}

#[test]
fn pruning_keeps_what_an_open_item_or_a_dedupe_key_needs() {
    let mut daemon = Daemon::start("history_days = 7\nproposal_days = 0");
    daemon.add_rule(json!({"id": "once", "when": {"n": 1}, "dedupe": {"key": "k", "for": "60d"}}));
    let card = json!({"type": "board.add", "title": "accepted ${n}"});
    let proposal = json!({"type": "inbox.propose", "title": "Later", "actions": [card]});
    daemon.add_rule(json!({"id": "proposes", "when": {"n": 2}, "actions": [proposal]}));
    for n in 0..3 {
        daemon.emit(json!({"n": n}));
    }
    daemon.advance(Duration::days(30));
    prune(&mut daemon);
    assert_eq!(daemon.count("SELECT count(*) FROM events"), 1);

    daemon.accept(daemon.open_item(ItemKind::Proposal).id).unwrap();
    daemon.emit(json!({"n": 1}));
    assert_eq!(daemon.outcomes(), ["ran", "ran", "skipped duplicate"]);
    assert_eq!(daemon.card_titles(), ["card once", "accepted 2"]);
}

#[test]
fn a_closed_task_is_pruned_with_everything_that_belongs_to_it() {
    let mut daemon = Daemon::start("history_days = 7");
    daemon.add_task_rule(json!({}));
    daemon.emit(json!({"prompt": "work"}));
    daemon.close_task(TaskId(1));
    daemon.advance(Duration::days(8));
    prune(&mut daemon);
    for table in ["tasks", "prompts", "transcript", "items", "runs", "events"] {
        assert_eq!(daemon.count(&format!("SELECT count(*) FROM {table}")), 0, "{table}");
    }
}
