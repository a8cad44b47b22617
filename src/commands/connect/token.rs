//! Reading a token that is typed or piped in.

use std::io::{self, IsTerminal};

use nightdesk_engine::files::read_text;
use nightdesk_rules::Invalid;

use crate::terminal::ask_secret;

pub(super) fn read_token(service: &str) -> Result<String, Invalid> {
    if io::stdin().is_terminal() {
        return ask_secret(&format!("Token for {service} (not shown)")).map_err(unasked);
    }
    read_text(Ok(io::stdin()), 1).map_err(|e| {
        Invalid::new(format!("standard input: {}", e.message), "pipe only the token in")
    })
}

pub(super) fn unasked(error: io::Error) -> Invalid {
    Invalid::new(format!("cannot ask at this terminal ({error})"), "pipe the token in")
}

pub(super) fn filled(token: &str) -> Result<String, Invalid> {
    match token.trim() {
        "" => Err(Invalid::new("the token is empty", "pipe one in, or run this at a terminal")),
        token => Ok(token.to_owned()),
    }
}
