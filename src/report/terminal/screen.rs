//! Lays text out for a terminal. All text passes through here, and is made harmless.

use std::fmt::Write;

use anstyle::Style;
use comfy_table::{CellAlignment, presets};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::text::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

const GLUE: char = '\u{a0}';
const INDENT: &str = "  ";
const NARROWEST_CUT: usize = 16;

pub struct Screen {
    pub text: String,
    pub width: usize,
}

impl Screen {
    pub fn new(width: usize) -> Self {
        Self {
            text: String::new(),
            width,
        }
    }

    pub fn line(&mut self, parts: &[(Style, &str)]) {
        for (style, text) in parts {
            let _ = write!(self.text, "{style}{}{style:#}", printable(text));
        }
        self.text.push('\n');
    }

    pub fn heading(&mut self, title: &str, note: &str) {
        self.line(&[]);
        self.line(&[
            (BOLD, title),
            (DIM, if note.is_empty() { "" } else { "  " }),
            (DIM, note),
        ]);
    }

    /// Wraps `text` to the right of `lead`. Names and flags are never split.
    pub fn paragraph(&mut self, lead: (Style, &str), style: Style, text: &str) {
        let hang = " ".repeat(display_width(lead.1));
        let options = Options::new(self.width.saturating_sub(hang.len()))
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        for (index, line) in textwrap::wrap(&with_units_glued(&printable(text)), options)
            .iter()
            .enumerate()
        {
            self.line(&[
                if index == 0 { lead } else { (PLAIN, &hang) },
                (style, &line.replace(GLUE, " ")),
            ]);
        }
    }

    /// The first row is the header. A column whose header begins with `>` is aligned right.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let widest = rows
            .iter()
            .flatten()
            .map(|cell| display_width(cell))
            .max()
            .unwrap_or(0)
            .min(self.width);
        let fits = |lines: &Vec<String>| {
            lines
                .iter()
                .all(|line| INDENT.len() + display_width(line) <= self.width)
        };
        let lines = (NARROWEST_CUT..=widest)
            .rev()
            .map(|cut| lay_out(rows, cut))
            .find(fits);
        for (index, line) in lines
            .unwrap_or_else(|| lay_out(rows, NARROWEST_CUT))
            .iter()
            .enumerate()
        {
            self.line(&[
                (PLAIN, INDENT),
                (if index == 0 { DIM } else { PLAIN }, line),
            ]);
        }
    }
}

/// Keeps a number on one line with the word after it.
fn with_units_glued(text: &str) -> String {
    let before = std::iter::once(' ').chain(text.chars());
    text.chars()
        .zip(before)
        .map(|(own, before)| {
            if own == ' ' && before.is_ascii_digit() {
                GLUE
            } else {
                own
            }
        })
        .collect()
}

fn lay_out(rows: &[Vec<String>], cut: usize) -> Vec<String> {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    for (index, row) in rows.iter().enumerate() {
        table.add_row(row.iter().map(|cell| {
            shorten(
                &printable(if index == 0 {
                    cell.trim_start_matches('>')
                } else {
                    cell
                }),
                cut,
            )
        }));
    }
    for (column, header) in table.column_iter_mut().zip(&rows[0]) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if header.starts_with('>') {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect()
}

/// Cuts the middle out, as names differ at both ends. A trace id is of use only whole.
fn shorten(text: &str, most: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= most
        || (text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        return text.into();
    }
    let (head, tail) = (most / 2, (most - 1) / 2);
    characters[..head]
        .iter()
        .chain(&['…'])
        .chain(&characters[characters.len() - tail..])
        .collect()
}
