use serde_json::json;

use super::installed;
use crate::fakes::model::ModelApi;

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn a_ticket_becomes_a_commit_with_claude_code() {
    let model = ModelApi::start();
    let variables = model.variables().map(|(name, value)| format!("{name} = '{value}'")).join("\n");
    let command = json!([installed("bin/claude")]);
    let runner =
        format!("[runners.claude]\ncommand = {command}\n[runners.claude.env]\n{variables}");

    let github = crate::daemon::story::a_ticket_becomes_a_commit(&runner);

    github.assert_answers_match_the_specification();
    assert!(model.requests()[0].to_string().contains("Login fails"));
}
