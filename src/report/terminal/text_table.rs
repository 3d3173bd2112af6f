//! Rows of text in aligned columns, shortened to fit a width.

use comfy_table::{CellAlignment, presets};
use textwrap::core::display_width;

use crate::text::printable;

/// No cell is shortened to fewer characters than this.
const NARROWEST_CELL: usize = 16;
const COLUMN_GAP: u16 = 2;
const TRACE_ID_DIGITS: usize = 32;

/// A column, by its alignment and its heading.
#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

pub struct TextTable {
    alignments: Vec<CellAlignment>,
    /// The first row holds the headings.
    rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(columns: &[Column]) -> Self {
        let mut alignments = Vec::new();
        let mut headings = Vec::new();
        for column in columns {
            let (alignment, heading) = match *column {
                Column::Left(heading) => (CellAlignment::Left, heading),
                Column::Right(heading) => (CellAlignment::Right, heading),
            };
            alignments.push(alignment);
            headings.push(heading.to_owned());
        }
        Self {
            alignments,
            rows: vec![headings],
        }
    }

    pub fn add_row(&mut self, cells: Vec<String>) {
        self.rows.push(cells);
    }

    pub fn remove_column(&mut self, heading: &str) {
        let Some(index) = self.rows[0].iter().position(|own| own == heading) else {
            return;
        };
        self.alignments.remove(index);
        for row in &mut self.rows {
            row.remove(index);
        }
    }

    /// Shortens the widest cells until the lines fit, or no cell can be shorter.
    pub fn lines(&self, width: usize) -> Vec<String> {
        let cell_widths = self.rows.iter().flatten().map(|cell| display_width(cell));
        let widest = cell_widths.max().unwrap_or(0).min(width);
        for limit in (NARROWEST_CELL..=widest).rev() {
            let lines = self.lay_out(limit);
            if lines.iter().all(|line| display_width(line) <= width) {
                return lines;
            }
        }
        self.lay_out(NARROWEST_CELL)
    }

    fn lay_out(&self, cell_limit: usize) -> Vec<String> {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        for row in &self.rows {
            table.add_row(row.iter().map(|cell| shorten(&printable(cell), cell_limit)));
        }
        for (column, &alignment) in table.column_iter_mut().zip(&self.alignments) {
            column.set_padding((0, COLUMN_GAP));
            column.set_cell_alignment(alignment);
        }
        table
            .lines()
            .map(|line| line.trim_end().to_owned())
            .collect()
    }
}

/// Cuts the middle out, because names differ at both ends. A trace id is of use only whole.
fn shorten(text: &str, limit: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    let is_trace_id =
        text.len() == TRACE_ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if characters.len() <= limit || is_trace_id {
        return text.into();
    }
    let head = String::from_iter(&characters[..limit / 2]);
    let tail = String::from_iter(&characters[characters.len() - (limit - 1) / 2..]);
    format!("{head}…{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_loses_its_middle_to_fit() {
        let mut table = TextTable::new(&[Column::Left("client"), Column::Right("slow")]);
        table.add_row(vec!["kube-scheduler/leader-election".into(), "7".into()]);
        assert_eq!(
            table.lines(24),
            ["client              slow", "kube-sche…election     7"]
        );
    }

    #[test]
    fn a_trace_id_is_never_shortened() {
        let id = "0123456789abcdef0123456789abcdef";
        assert_eq!(shorten(id, NARROWEST_CELL), id);
    }
}
