//! The order of cards, and tasks that start from them.

use serde_json::{Value, json};

use crate::desk::{Desk, text};

fn titles(desk: &Desk, column: &str) -> String {
    let mut cards = desk.list(&format!("/v1/board?column={column}"));
    cards.sort_by_key(|card| card["rank"].as_i64());
    cards.iter().map(|card| text(&card["title"])).collect()
}

#[test]
fn a_move_based_on_a_stale_board_changes_nothing() {
    let desk = Desk::with_clock("");
    for title in ["a", "b"] {
        desk.cli(&["board", "add", title]);
    }
    let stale = json!({"title": "c", "column": "done", "before": 1});
    desk.refused("PATCH", "/v1/board/2", stale, (409, "conflict"));
    desk.cli(&["board", "move", "2", "todo", "--before", "1"]);
    assert_eq!(titles(&desk, "todo"), "ba");
}

#[test]
fn a_card_starts_one_task_and_follows_it() {
    let desk = Desk::with_clock("");
    desk.post("/v1/board", json!({"title": "Mend ${rule}", "note": "With care."}));
    desk.refused("POST", "/v1/board/1/start", Value::Null, (409, "conflict"));
    desk.cli(&["board", "edit", "1", "--project", "app"]);
    desk.cli(&["board", "start", "1"]);
    desk.refused("POST", "/v1/board/1/start", Value::Null, (409, "conflict"));
    desk.await_tasks(&["idle"]);
    assert_eq!(desk.prompts(), ["Mend ${rule}\n\nWith care."]);
    let card = &desk.list("/v1/board")[0];
    assert_eq!([&card["column"], &card["task_state"]], ["doing", "idle"]);
    desk.post("/v1/tasks/1/close", Value::Null);
    assert_eq!(desk.post("/v1/board/1/start", Value::Null)["id"], 2);
}
