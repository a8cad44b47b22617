//! Changes to CI definitions, which get access to CI's secrets once they are pushed.

use serde_json::{Value, json};

use super::pull_requests::hosted;
use super::tasks::commit;
use crate::desk::{assert_contains, text};

#[test]
fn a_ci_change_is_pushed_only_after_the_user_approves_that_change() {
    let (desk, forge) = hosted("github", "");
    let task = json!({"type": "task.create", "prompt": "${prompt}", "dedupe_key": "k"});
    desk.rule(json!({"actions": [task, {"type": "pr.open"}]}));
    let change_workflow = || desk.emit(json!({"prompt": commit(&[".github/workflows/ci.yml"])}));
    let pushed = || forge.state().tip(text(&desk.get("/v1/tasks/1")["branch"]));

    change_workflow();
    desk.await_outcomes(&["failed ci_changed"]);
    let item = desk.item("failed");
    assert_contains(&item["body"], "+more");
    assert_eq!(pushed(), "");
    desk.answer(&item, "accept", Value::Null);
    desk.await_outcomes(&["ran"]);

    desk.emit(json!({"prompt": commit(&["other"])}));
    desk.await_outcomes(&["ran", "ran"]);
    let before = pushed();
    change_workflow();
    desk.await_outcomes(&["ran", "ran", "failed ci_changed"]);
    assert_eq!(pushed(), before);
}
