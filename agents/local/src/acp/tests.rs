//! Unknown and slightly invalid messages from an agent must not fail or block a turn.

use nightdesk_workspace::{AgentError, Session, SessionId, TurnEnd, TurnEvent};
use serde_json::{Value, json};

use super::AcpConversation;
use crate::turn::{Conversation, Phase};
use crate::{Environment, ProcessTag, Protocol, TurnSpec};

/// Returns a client that has sent its prompt, to an agent that omits all display names.
fn prompted_client() -> AcpConversation {
    let spec = TurnSpec {
        protocol: Protocol::Acp,
        command: vec!["agent".into()],
        environment: Environment::empty(),
        folder: "/worktree".into(),
        tag: ProcessTag::new("test"),
        session: Session::New(SessionId::random()),
        prompt: "Hello".into(),
        model: Some("large".into()),
        effort: None,
        allow: Vec::new(),
        commands: Vec::new(),
        tools: None,
        servers: Default::default(),
        sandbox: None,
        adviser_folders: None,
        instructions: None,
        spent_before_usd: 0.0,
    };
    let mut client = AcpConversation::open(&spec, "");
    let models = json!([7, {"value": "small"}, {"options": [{"value": "large"}]}]);
    let session = json!({
        "sessionId": "s",
        "modes": {"availableModes": [{"id": "default"}]},
        "configOptions": [null, {"id": "model", "category": "model", "options": models}],
    });
    for (id, result, next_method) in [
        (1, json!({"protocolVersion": 1, "agentCapabilities": 7}), "session/new"),
        (2, session, "session/set_mode"),
        (3, Value::Null, "session/set_config_option"),
        (4, json!({}), "session/prompt"),
    ] {
        let sent = receive(&mut client, json!({"id": id, "result": result}));
        assert_eq!(sent[0]["method"], next_method);
    }
    client
}

/// Returns the messages that the client sends in response.
fn receive(client: &mut AcpConversation, message: Value) -> Vec<Value> {
    client.outbox().to_agent.clear();
    client.handle_line(message.to_string().as_bytes()).unwrap();
    client.outbox().to_agent.clone()
}

#[test]
fn invalid_updates_are_skipped_and_their_cost_still_counts() {
    let mut client = prompted_client();
    for update in [
        Value::Null,
        json!({"sessionUpdate": "new_kind"}),
        json!({"sessionUpdate": "agent_message_chunk", "content": 7}),
        json!({"sessionUpdate": "tool_call", "kind": 7, "status": "new", "content": {}}),
        json!({"sessionUpdate": "usage_update", "cost": {"amount": 2, "currency": "USD"}}),
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "ok"}}),
    ] {
        receive(&mut client, json!({"method": "session/update", "params": {"update": update}}));
    }
    receive(&mut client, json!({"id": 5, "result": {"stopReason": "end_turn", "_meta": 7}}));
    assert!(client.outbox().events.contains(&TurnEvent::Usage { turns: 0, cost_usd: Some(2.0) }));
    assert_eq!(client.close(""), Some(TurnEnd::Finished { last_message: "ok".into() }));
}

#[test]
fn an_unknown_request_gets_an_error_response() {
    let sent = receive(&mut prompted_client(), json!({"id": 1.5, "method": "new/method"}));
    assert_eq!((&sent[0]["id"], &sent[0]["error"]["code"]), (&json!(1.5), &json!(-32601)));
}

#[test]
fn an_invalid_diff_cannot_hide_a_path_from_the_permission_check() {
    for (path, is_allowed) in [("/worktree/b", true), ("/other/b", false)] {
        let call = json!({
            "kind": "edit",
            "locations": [{"path": "/worktree/a"}],
            "content": [{"type": "diff", "path": path}],
        });
        let options = json!([{"kind": "new_kind"}, {"kind": "allow_once", "optionId": "yes"}]);
        let params = json!({"toolCall": call, "options": options});
        let request = json!({"id": "r", "method": "session/request_permission", "params": params});
        let mut client = prompted_client();
        let sent = receive(&mut client, request);
        if is_allowed {
            assert_eq!(sent[0]["result"]["outcome"]["optionId"], "yes");
        } else {
            assert!(sent.is_empty());
            assert!(matches!(client.outbox().events.last(), Some(TurnEvent::Permission(_))));
        }
    }
}

#[test]
fn an_invalid_error_ends_the_turn() {
    for error in [json!({}), json!("failed"), json!({"code": "E1"})] {
        let mut client = prompted_client();
        receive(&mut client, json!({"id": 5, "error": error}));
        assert_eq!(client.phase(), Phase::Over);
        assert!(matches!(client.close(""), Some(TurnEnd::Failed(AgentError::Api { .. }))));
    }
}
