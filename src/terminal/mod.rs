//! All that a command prints. Text passes through here, so none of it can drive the terminal.

mod table;
mod text;
mod time;
mod tone;
mod view;

use std::collections::HashSet;
use std::io::{self, ErrorKind, IsTerminal, Write};

use nightdesk_mobile_schema::Refusal;
use serde::Serialize;

pub use self::table::{Cell, Table, cell, maybe};
pub use self::text::{count, dollars, listed, shell_word, usage};
pub use self::time::{clock, exact, length, now, relative};
pub use self::tone::{Tone, state};
pub use self::view::View;
use crate::failure::{Failure, Result};

#[derive(Debug, Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// Whether a person is there to be asked, and no program reads the output.
    pub fn is_interactive(self) -> bool {
        !self.json && is_attended()
    }

    /// Prints `value` for a program, or what `draw` makes of it for a person.
    pub fn show<T: Serialize>(self, value: &T, draw: impl FnOnce(&mut View, &T)) -> Result {
        self.show_each(std::slice::from_ref(value), |view| draw(view, value))
    }

    /// Like [`Self::show`], but a program gets JSON Lines.
    pub fn show_each<T: Serialize>(self, values: &[T], draw: impl FnOnce(&mut View)) -> Result {
        let written = if self.json {
            write_json(io::stdout().lock(), values)
        } else {
            let size = terminal_size::terminal_size_of(io::stdout());
            let mut view = View::new(size.map(|(width, _)| usize::from(width.0)));
            draw(&mut view);
            anstream::stdout().write_all(view.finish().as_bytes())
        };
        match written {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Failure::Output),
        }
    }

    /// Prints for a person, and nothing for a program.
    pub fn draw(self, draw: impl FnOnce(&mut View)) -> Result {
        self.show_each::<()>(&[], draw)
    }

    /// For a call that the API answers with no body.
    pub fn done(self, sentence: &str) -> Result {
        self.show(&serde_json::Map::new(), |view, _| view.line(sentence))
    }

    pub fn refuse(self, refusal: &Refusal) {
        // With stderr gone there is nowhere left to report anything.
        let _ = if self.json {
            write_json(io::stderr().lock(), &[refusal])
        } else {
            let mut view = View::new(None);
            let problems: Vec<_> = refusal.problems.iter().map(ToString::to_string).collect();
            let told: HashSet<&str> = refusal.detail.lines().collect();
            let untold = problems
                .iter()
                .map(String::as_str)
                .filter(|p| !p.lines().all(|line| told.contains(line)));
            let lines: Vec<&str> = refusal.detail.lines().chain(untold).collect();
            view.labelled("error", Tone::Bad, lines.join("\n  "));
            anstream::stderr().write_all(view.finish().as_bytes())
        };
    }
}

/// Whether a person is there to be asked.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// A word on progress, for a person who watches.
pub fn tell(line: &str) {
    if io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{}", text::one_line(line));
    }
}

/// Asks the person at the terminal. Enter alone means yes.
pub fn confirm(question: &str) -> io::Result<bool> {
    Ok(reply(question, "Y/n")?.is_some_and(|answer| answer.is_empty() || is_yes(&answer)))
}

/// Like [`confirm`], but Enter alone means no.
pub fn confirm_in_words(question: &str) -> io::Result<bool> {
    Ok(reply(question, "y/N")?.is_some_and(|answer| is_yes(&answer)))
}

fn is_yes(answer: &str) -> bool {
    matches!(&*answer.to_lowercase(), "y" | "yes")
}

/// `None` at the end of the input.
fn reply(question: &str, offer: &str) -> io::Result<Option<String>> {
    write!(io::stderr(), "{} [{}] ", text::one_line(question), text::one_line(offer))?;
    Ok(io::stdin().lines().next().transpose()?.map(|answer| answer.trim().to_owned()))
}

/// Asks the person at the terminal for a line of text.
pub fn ask(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{}: ", text::one_line(question))?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_owned())
}

/// Like [`ask`], but Enter alone means `default`. The end of the input gives `None`.
pub fn ask_or(question: &str, default: &str) -> io::Result<Option<String>> {
    let answer = reply(question, default)?;
    Ok(answer.map(|answer| if answer.is_empty() { default.into() } else { answer }))
}

/// Asks the person at the terminal, without showing what they type.
pub fn ask_secret(question: &str) -> io::Result<String> {
    rpassword::prompt_password(format!("{}: ", text::one_line(question)))
}

fn write_json<T: Serialize>(to: impl Write, values: &[T]) -> io::Result<()> {
    let mut to = io::BufWriter::new(to);
    for value in values {
        writeln!(to, "{}", text::json_line(&serde_json::to_string(value)?))?;
    }
    to.flush()
}
