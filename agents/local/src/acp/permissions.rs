//! An agent's tool calls, and its requests to make them: refused, let through, or put to the person.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use uuid::Uuid;

use super::calls::Call;
use super::wire;
use crate::TurnSpec;
use crate::guard::{Allowance, Guard};
use crate::turn::{Outbox, denial, items};
use nightdesk_workspace::{Answer, PermissionId, TurnEvent};

const MAX_REMEMBERED_CALLS: usize = 256;

struct Request {
    rpc_id: Value,
    call: String,
    options: Value,
    /// Set once the person has been asked.
    asked: Option<(PermissionId, String)>,
}

impl Request {
    /// Never an option that the agent would remember, since the guard would not see the next call.
    fn reply(&self, kind: &str) -> Value {
        let option = items(&self.options).find(|option| option["kind"] == kind);
        wire::choose(&self.rpc_id, option.map(|option| &option["optionId"]))
    }
}

pub(super) struct Permissions {
    folder: PathBuf,
    guard: Guard,
    allowance: Allowance,
    /// False if a sandbox holds the agent, or if the guard lets through only what it may do.
    asks_user: bool,
    servers: Vec<String>,
    calls: HashMap<String, Call>,
    /// How many calls have been dropped from `calls`.
    forgotten_calls: usize,
    open: Vec<Request>,
    /// Why calls were refused. A reply has no place for that, so it goes into the next prompt.
    pub untold: Vec<String>,
}

impl Permissions {
    pub fn new(spec: &TurnSpec) -> Self {
        let own = spec.tools.iter().map(|tools| &tools.name);
        Self {
            folder: spec.folder.clone(),
            guard: Guard::for_turn(spec),
            allowance: Allowance::for_turn(spec),
            asks_user: spec.sandbox.is_none() && spec.only_reads.is_none(),
            servers: own.chain(spec.servers.keys()).cloned().collect(),
            calls: HashMap::new(),
            forgotten_calls: 0,
            open: Vec::new(),
            untold: Vec::new(),
        }
    }

    pub fn call_count(&self) -> usize {
        self.calls.len() + self.forgotten_calls
    }

    pub fn awaits_input(&self) -> bool {
        self.open.iter().any(|request| request.asked.is_none())
    }

    pub fn hear_update(&mut self, update: &Value, outbox: &mut Outbox) {
        if self.calls.len() >= MAX_REMEMBERED_CALLS {
            self.forget_calls();
        }
        let call = self.calls.entry(call_id(update)).or_default();
        call.update(update);
        call.news(&self.servers).into_iter().for_each(|entry| outbox.say(entry));
        self.decide(false, outbox);
    }

    /// Drops the calls that have ended, or all if the agent ends none.
    fn forget_calls(&mut self) {
        let before = self.calls.len();
        self.calls.retain(|_, call| !call.has_ended());
        if self.calls.len() == before {
            self.calls.clear();
        }
        self.forgotten_calls += before - self.calls.len();
    }

    pub fn hear_request(&mut self, rpc_id: Value, params: &Value, outbox: &mut Outbox) {
        let (call, options) = (call_id(&params["toolCall"]), params["options"].clone());
        self.open.push(Request { rpc_id, call, options, asked: None });
        self.hear_update(&params["toolCall"], outbox);
    }

    /// Decides the requests whose input is known, or all.
    pub fn decide(&mut self, all: bool, outbox: &mut Outbox) {
        for mut request in std::mem::take(&mut self.open) {
            let call = self.calls.entry(request.call.clone()).or_default();
            if request.asked.is_some() || call.awaits_input() && !all {
                self.open.push(request);
                continue;
            }
            call.show(&self.servers).into_iter().for_each(|entry| outbox.say(entry));
            let tool_call = call.as_tool_call(&self.servers);
            // The agent's own ids begin again with each process.
            let id = PermissionId(Uuid::new_v4().to_string());
            let mut question = tool_call.permission_request(id.clone());
            let cwd = tool_call.input["cwd"].as_str().map(|cwd| self.folder.join(cwd));
            if let Some(elsewhere) = cwd.filter(|cwd| *cwd != self.folder) {
                question.summary += &format!("\nin {}", elsewhere.display());
                question.standing =
                    question.standing.filter(|_| self.allowance.holds_folder(&elsewhere));
            }
            let summary = question.summary.clone();
            if let Some(objection) = self.guard.objection(&tool_call, None) {
                self.refuse(&request, &summary, &objection.to_string(), outbox);
            } else if !self.asks_user
                || call.allowed.as_ref() == Some(&summary)
                || self.allowance.covers(&tool_call)
            {
                outbox.to_agent.push(request.reply("allow_once"));
            } else {
                outbox.events.push(TurnEvent::Permission(question));
                request.asked = Some((id, summary));
                self.open.push(request);
            }
        }
    }

    pub fn answer(&mut self, id: &PermissionId, answer: Answer, outbox: &mut Outbox) {
        let is_meant =
            |request: &mut Request| request.asked.as_ref().is_some_and(|(asked, _)| asked == id);
        let Some(mut request) = self.open.extract_if(.., is_meant).next() else { return };
        let summary = request.asked.take().map(|(_, summary)| summary).unwrap_or_default();
        match answer {
            Answer::Deny { reason } => self.refuse(&request, &summary, denial(&reason), outbox),
            Answer::Allow { .. } => {
                outbox.to_agent.push(request.reply("allow_once"));
                self.calls.entry(request.call).or_default().allowed = Some(summary);
            }
        }
    }

    pub fn withdraw_all(&mut self, outbox: &mut Outbox) {
        for request in self.open.drain(..) {
            outbox.to_agent.push(wire::choose(&request.rpc_id, None));
            outbox.events.extend(request.asked.map(|(id, _)| TurnEvent::PermissionWithdrawn(id)));
        }
    }

    fn refuse(&mut self, request: &Request, summary: &str, reason: &str, outbox: &mut Outbox) {
        outbox.to_agent.push(request.reply("reject_once"));
        let call = self.calls.entry(request.call.clone()).or_default();
        call.show_result(reason, true).into_iter().for_each(|entry| outbox.say(entry));
        self.untold.push(format!("This was not allowed: {summary}\nThe reason: {reason}"));
    }
}

fn call_id(update: &Value) -> String {
    update["toolCallId"].as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_command_inside_the_worktree_can_be_allowed_for_good() {
        let worktree = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("..", worktree.path().join("link")).unwrap();
        for (cwd, standing) in
            [("src", Some("make")), ("/", None), ("src/../../other", None), ("link", None)]
        {
            let mut permissions = Permissions {
                folder: worktree.path().to_owned(),
                guard: Guard::default(),
                allowance: Allowance::new(worktree.path(), &[], &[]),
                asks_user: true,
                servers: Vec::new(),
                calls: HashMap::new(),
                forgotten_calls: 0,
                open: Vec::new(),
                untold: Vec::new(),
            };
            let call = json!({"kind": "execute", "rawInput": {"command": "make", "workdir": cwd}});
            let mut outbox = Outbox::default();
            permissions.hear_request(json!(1), &json!({"toolCall": call}), &mut outbox);
            let Some(TurnEvent::Permission(asked)) = outbox.events.last() else { panic!("{cwd}") };
            assert_eq!(asked.standing.as_deref(), standing, "{cwd}");
        }
    }
}
