//! The tokens by which a task's agent is known.
//!
//! They are only in memory: each is valid for one turn, and no turn outlives the daemon.

use std::collections::HashMap;
use std::sync::Mutex;

use nightdesk_core::Caller;
use nightdesk_core::tokens::random_token;

use crate::engine::lock;

#[derive(Default)]
pub(crate) struct AgentTokens(Mutex<HashMap<String, Caller>>);

/// A token that is valid until this is dropped.
pub(crate) struct IssuedToken<'a> {
    pub token: String,
    tokens: &'a AgentTokens,
}

impl AgentTokens {
    pub fn issue(&self, caller: Caller) -> IssuedToken<'_> {
        let token = random_token();
        lock(&self.0).insert(token.clone(), caller);
        IssuedToken { token, tokens: self }
    }

    pub fn find(&self, token: &str) -> Option<Caller> {
        lock(&self.0).get(token).cloned()
    }
}

impl Drop for IssuedToken<'_> {
    fn drop(&mut self) {
        lock(&self.tokens.0).remove(&self.token);
    }
}
