//! What a person is shown, gathered line by line.

use std::fmt::Display;

use super::text::{cut, one_line, safe, wrap};
use super::{Cell, Table, Tone, cell};

pub(super) const PREVIEW_LINES: usize = 3;
/// The width of a preview when there is no terminal to fit.
const PREVIEW_COLUMNS: usize = 200;

pub struct View {
    lines: Vec<String>,
    /// The terminal's width, if the output goes to one.
    room: Option<usize>,
}

impl View {
    pub(super) fn new(room: Option<usize>) -> Self {
        Self { lines: Vec::new(), room }
    }

    pub(super) fn finish(self) -> String {
        self.lines.into_iter().map(|line| line + "\n").collect()
    }

    pub fn line(&mut self, text: impl Display) {
        self.lines.push(safe(&text.to_string()));
    }

    /// Like `warning: …`.
    pub fn labelled(&mut self, label: &str, tone: Tone, text: impl Display) {
        self.lines.push(format!("{}: {}", tone.paint(label), safe(&text.to_string())));
    }

    pub fn warning(&mut self, text: impl Display) {
        self.labelled("warning", Tone::Notable, text);
    }

    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        self.lines.push(Tone::Strong.paint(&one_line(&text.to_string())));
    }

    /// What to do next.
    pub fn hint(&mut self, text: impl Display) {
        let text = safe(&text.to_string());
        let lines = wrap(&text, self.room.unwrap_or(usize::MAX));
        self.lines.extend(lines.iter().map(|line| Tone::Faint.paint(line)));
    }

    /// Somebody else's text, marked so that it cannot pass for the command's own.
    pub fn quote(&mut self, text: &str) {
        self.lines.extend(quoted(text, self.room, usize::MAX));
    }

    /// The first lines of such a text.
    pub fn preview(&mut self, text: &str) {
        self.lines.extend(quoted(text, self.room, PREVIEW_LINES));
    }

    /// Black on white whatever the terminal's colours, as a camera expects.
    pub fn picture(&mut self, blocks: &str) {
        let ink = anstyle::Ansi256Color(16).on(anstyle::Ansi256Color(231));
        self.lines.extend(blocks.lines().map(|line| format!("{ink}{line}{ink:#}")));
    }

    pub fn table<const N: usize>(&mut self, table: Table<N>) {
        self.lines.extend(table.lines(self.room));
    }

    /// A table, or if it has no rows, a sentence that says how it gets some.
    pub fn list<const N: usize>(&mut self, table: Table<N>, when_empty: &str) {
        if table.is_empty() { self.line(when_empty) } else { self.table(table) }
    }

    /// Named values, less those that are empty.
    pub fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Cell)>) {
        let given = facts.into_iter().filter(|(_, value)| !value.is_empty());
        let rows = given.map(|(name, value)| [cell(name).toned(Tone::Faint), value]);
        self.table(Table::without_header(rows).wrapping());
    }

    /// Says so if a list goes on.
    pub fn more(&mut self, next: Option<&String>) {
        if next.is_some() {
            self.hint("There are older ones: add `--limit N` or `--all`.");
        }
    }
}

pub(super) fn quoted(text: &str, room: Option<usize>, most_lines: usize) -> Vec<String> {
    let is_whole = most_lines == usize::MAX;
    let room = room.unwrap_or(if is_whole { usize::MAX } else { PREVIEW_COLUMNS });
    let room = room.saturating_sub(2).max(10);
    let text = safe(text.trim_end().trim_start_matches(['\r', '\n']));
    let wanted = text.lines().filter(|line| is_whole || !line.trim().is_empty());
    let mut wrapped = wanted.flat_map(|line| wrap(line, room));
    let mut lines: Vec<String> = wrapped.by_ref().take(most_lines).map(String::from).collect();
    if let Some(last) = lines.last_mut().filter(|_| wrapped.next().is_some()) {
        last.push_str(" …");
    }
    let bar = Tone::Faint.paint("│");
    let fitted = lines.iter().map(|line| if is_whole { line.into() } else { cut(line, room) });
    fitted.map(|line| format!("{bar} {line}").trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preview_says_that_it_is_cut_and_a_quote_is_whole() {
        let mut view = View::new(Some(20));
        let text = "\nDone.\n\n  indented\nthree\nfour";
        view.preview(text);
        view.quote(text);
        assert_eq!(
            anstream::adapter::strip_str(&view.finish()).to_string(),
            "│ Done.\n│   indented\n│ three …\n│ Done.\n│\n│   indented\n│ three\n│ four\n"
        );
    }
}
