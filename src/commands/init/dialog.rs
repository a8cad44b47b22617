//! The questions of `init`. With nobody to ask, each is answered with no.

use std::fmt::Display;

use crate::failure::{Failure, Result};
use crate::terminal::{self, Output, View};

const SKIP: &str = "skip";

#[derive(Clone, Copy)]
pub(super) struct Dialog {
    out: Output,
    is_attended: bool,
}

impl Dialog {
    pub fn new(out: Output) -> Self {
        Self { out, is_attended: out.is_interactive() }
    }

    pub fn output(self) -> Output {
        self.out
    }

    pub fn is_attended(self) -> bool {
        self.is_attended
    }

    /// Prints nothing for a program, which gets one document at the end.
    pub fn draw(self, draw: impl FnOnce(&mut View)) -> Result {
        self.out.draw(draw)
    }

    pub fn heading(self, title: &str) -> Result {
        self.draw(|view| {
            view.line("");
            view.heading(title);
        })
    }

    pub fn say(self, text: impl Display) -> Result {
        self.draw(|view| view.line(text))
    }

    pub fn left_out(self, later: &str) -> Result {
        self.draw(|view| view.hint(format!("Left out. {later}")))
    }

    pub fn confirm(self, question: &str) -> Result<bool> {
        Ok(self.is_attended && terminal::confirm(question).map_err(Failure::Output)?)
    }

    /// For what must not happen to somebody who only presses Enter.
    pub fn confirm_in_words(self, question: &str) -> Result<bool> {
        Ok(self.is_attended && terminal::confirm_in_words(question).map_err(Failure::Output)?)
    }

    /// `None` if the person skips it, which Enter does where there is no default.
    pub fn ask(self, question: &str, default: Option<&str>) -> Result<Option<String>> {
        if !self.is_attended {
            return Ok(None);
        }
        let answer = terminal::ask_or(question, default.unwrap_or(SKIP));
        Ok(answer.map_err(Failure::Output)?.filter(|answer| answer != SKIP))
    }

    /// Acts on the answer that an option has `given`, or else asks until an answer works or the
    /// person skips.
    pub fn settle<T>(
        self,
        given: Option<&str>,
        question: &str,
        default: Option<&str>,
        mut act: impl FnMut(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        if let Some(given) = given {
            return act(given).map(Some);
        }
        while let Some(answer) = self.ask(question, default)? {
            if let Some(done) = self.tolerate(act(&answer))? {
                return Ok(Some(done));
            }
        }
        Ok(None)
    }

    /// A person reads the failure and goes on; a script must stop at it.
    pub fn tolerate<T>(self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(failure) if self.is_attended => {
                self.out.refuse(&failure.into());
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
