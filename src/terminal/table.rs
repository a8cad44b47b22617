//! Columns that fit the terminal.

use std::fmt::Display;

use super::Tone;
use super::text::{cut, one_line, safe, width, wrap};

const GAP: &str = "  ";
/// The last column gives way first, down to this, since the others hold ids that get typed.
const USEFUL_LAST_COLUMN: usize = 24;
const NARROWEST_COLUMN: usize = 10;
/// Keeps a row a row when there is no terminal to fit.
const WIDEST_COLUMN: usize = 300;

pub struct Cell {
    text: String,
    tone: Tone,
}

pub fn cell(text: impl Display) -> Cell {
    Cell { text: text.to_string(), tone: Tone::Plain }
}

pub fn maybe(text: Option<impl Display>) -> Cell {
    text.map_or_else(|| cell(""), cell)
}

impl Cell {
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
    }
}

/// A column that is empty in every row is left out.
pub struct Table<const N: usize> {
    header: Option<[&'static str; N]>,
    rows: Vec<Row<N>>,
    wraps: bool,
}

struct Row<const N: usize> {
    cells: [Cell; N],
    preview: String,
}

impl<const N: usize> Table<N> {
    pub fn new(header: [&'static str; N], rows: impl IntoIterator<Item = [Cell; N]>) -> Self {
        Self::with_previews(header, rows.into_iter().map(|cells| (cells, String::new())))
    }

    /// Shows the first lines of a text under each row.
    pub fn with_previews(
        header: [&'static str; N],
        rows: impl IntoIterator<Item = ([Cell; N], String)>,
    ) -> Self {
        let rows = rows.into_iter().map(|(cells, preview)| Row { cells, preview }).collect();
        Self { header: Some(header), rows, wraps: false }
    }

    pub fn without_header(rows: impl IntoIterator<Item = [Cell; N]>) -> Self {
        Self { header: None, ..Self::new([""; N], rows) }
    }

    /// Shows all of the last column, on as many lines as that takes.
    pub fn wrapping(self) -> Self {
        Self { wraps: true, ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn lines(mut self, room: Option<usize>) -> Vec<String> {
        for Row { cells, .. } in &mut self.rows {
            for (column, Cell { text, .. }) in cells.iter_mut().enumerate() {
                let whole = self.wraps && column == N - 1;
                *text = if whole { safe(text.trim_end()) } else { one_line(text) };
            }
        }
        let widths = self.widths(room);
        let header = self.header.map(|names| names.map(|name| cell(name).toned(Tone::Strong)));
        let mut lines: Vec<_> = header.iter().flat_map(|h| self.row(h, &widths, room)).collect();
        for Row { cells, preview } in &self.rows {
            lines.extend(self.row(cells, &widths, room));
            let indent = " ".repeat(widths[0] + GAP.len());
            let room = room.map(|room| room.saturating_sub(indent.len()));
            let preview = super::view::quoted(preview, room, super::view::PREVIEW_LINES);
            lines.extend(preview.into_iter().map(|line| format!("{indent}{line}")));
        }
        lines
    }

    fn widths(&self, room: Option<usize>) -> [usize; N] {
        let mut widths: [usize; N] = std::array::from_fn(|column| {
            let widest = self.rows.iter().map(|row| width(&row.cells[column].text)).max();
            let name = self.header.map_or(0, |names| names[column].len());
            widest.filter(|widest| *widest > 0).map_or(0, |w| w.clamp(name, WIDEST_COLUMN))
        });
        let Some(room) = room else { return widths };
        let last = widths.iter().rposition(|width| *width > 0).unwrap_or_default();
        while widths.iter().filter(|w| **w > 0).map(|w| w + GAP.len()).sum::<usize>()
            > room + GAP.len()
        {
            let widest = (0..N).max_by_key(|column| widths[*column]).unwrap_or_default();
            let column = if widths[last] > USEFUL_LAST_COLUMN { last } else { widest };
            if widths[column] <= NARROWEST_COLUMN {
                break;
            }
            widths[column] -= 1;
        }
        widths
    }

    fn row(&self, cells: &[Cell; N], widths: &[usize; N], room: Option<usize>) -> Vec<String> {
        let (mut first, mut more, mut indent) = (String::new(), Vec::new(), 0);
        for (column, (Cell { text, tone }, &most)) in cells.iter().zip(widths).enumerate() {
            if self.wraps && column == N - 1 {
                let lines = wrap(text, room.map_or(usize::MAX, |_| most));
                let mut lines = lines.iter().map(|line| tone.paint(line));
                first.extend(lines.next());
                more.extend(lines.map(|line| format!("{}{line}", " ".repeat(indent))));
            } else if most > 0 {
                let text = cut(text, most);
                let padding = " ".repeat(most.saturating_sub(width(&text)));
                first += &format!("{}{padding}{GAP}", tone.paint(&text));
                indent += most + GAP.len();
            }
        }
        [first].into_iter().chain(more).map(|line| line.trim_end().to_owned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn<const N: usize>(table: Table<N>, room: Option<usize>) -> Vec<String> {
        let plain = |line: &String| anstream::adapter::strip_str(line).to_string();
        table.lines(room).iter().map(plain).collect()
    }

    fn runs() -> Table<4> {
        let long = "the rule may start at most 5 runs per 10m";
        let rows = [["1", "東京", "", long], ["22", "a\nb", "", ""]];
        Table::new(["ID", "RULE", "COST", "WHY"], rows.map(|row| row.map(cell)))
    }

    #[test]
    fn the_last_column_gives_way_and_an_empty_one_is_left_out() {
        let cut = ["ID  RULE  WHY", "1   東京  the rule may start at most 5 …", "22  a b"];
        assert_eq!(drawn(runs(), Some(40)), cut);
        assert!(drawn(runs(), None)[1].ends_with("per 10m"));
    }

    #[test]
    fn a_wrapping_table_loses_nothing() {
        let lines = drawn(runs().wrapping(), Some(40));
        assert_eq!(
            lines[1..3],
            ["1   東京  the rule may start at most 5", "          runs per 10m"]
        );
    }

    #[test]
    fn a_terminal_of_any_width_gets_every_row() {
        for room in 0..60 {
            let lines = drawn(runs(), Some(room));
            assert_eq!(lines.len(), 3);
            assert!(lines.iter().all(|line| width(line) <= room.max(20)), "{room}: {lines:?}");
        }
    }
}
