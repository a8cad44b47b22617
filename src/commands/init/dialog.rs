//! The prompts of `init`. Without a terminal, every question is skipped or answered with no.

use std::fmt::Display;

use crate::failure::{Failure, Result};
use crate::terminal::{self, Output, View};

const SKIP: &str = "skip";

#[derive(Clone, Copy)]
pub(super) struct Dialog {
    out: Output,
    is_interactive: bool,
}

impl Dialog {
    pub fn new(out: Output) -> Self {
        Self { out, is_interactive: out.is_interactive() }
    }

    pub fn output(self) -> Output {
        self.out
    }

    pub fn is_interactive(self) -> bool {
        self.is_interactive
    }

    /// Prints nothing with `--json`, which outputs one document at the end.
    pub fn draw(self, draw: impl FnOnce(&mut View)) -> Result {
        self.out.draw(draw)
    }

    pub fn heading(self, title: &str) -> Result {
        self.draw(|view| {
            view.line("");
            view.heading(title);
        })
    }

    pub fn print(self, text: impl Display) -> Result {
        self.draw(|view| view.line(text))
    }

    pub fn print_skipped(self, how_to_do_later: &str) -> Result {
        self.draw(|view| view.hint(format!("Skipped. {how_to_do_later}")))
    }

    pub fn confirm(self, question: &str) -> Result<bool> {
        Ok(self.is_interactive && terminal::confirm(question).map_err(Failure::Output)?)
    }

    /// Like [`Self::confirm`], but Enter means no, for changes that need an explicit yes.
    pub fn confirm_default_no(self, question: &str) -> Result<bool> {
        Ok(self.is_interactive
            && terminal::confirm_default_no(question).map_err(Failure::Output)?)
    }

    /// Returns `None` if the user skips the question. Without a default, Enter skips.
    pub fn ask(self, question: &str, default: Option<&str>) -> Result<Option<String>> {
        if !self.is_interactive {
            return Ok(None);
        }
        let answer = terminal::ask_or(question, default.unwrap_or(SKIP));
        Ok(answer.map_err(Failure::Output)?.filter(|answer| answer != SKIP))
    }

    /// Applies the answer `given` by an option. Without that, asks until an answer works or the
    /// user skips.
    pub fn apply_answer<T>(
        self,
        given: Option<&str>,
        question: &str,
        default: Option<&str>,
        mut apply: impl FnMut(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        if let Some(given) = given {
            return apply(given).map(Some);
        }
        while let Some(answer) = self.ask(question, default)? {
            if let Some(value) = self.continue_on_error(apply(&answer))? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// At a terminal, prints an error and returns `None` so that setup continues. In a script,
    /// returns the error.
    pub fn continue_on_error<T>(self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(failure) if self.is_interactive => {
                self.out.print_error(&failure.into());
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
