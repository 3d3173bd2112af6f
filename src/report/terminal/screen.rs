//! Lays text out for a terminal. All text passes through here, and loses its control characters.

use anstyle::Style;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::text_table::TextTable;
use crate::text::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

const NO_BREAK_SPACE: char = '\u{a0}';
const INDENT: &str = "  ";

/// A piece of text and how it looks.
pub type Styled<'a> = (Style, &'a str);

pub struct Screen {
    text: String,
    pub width: usize,
}

impl Screen {
    pub fn new(width: usize) -> Self {
        Self {
            text: String::new(),
            width,
        }
    }

    pub fn line_count(&self) -> usize {
        self.text.lines().count()
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn line(&mut self, parts: &[Styled<'_>]) {
        for (style, text) in parts {
            self.text += &format!("{style}{}{style:#}", printable(text));
        }
        self.text.push('\n');
    }

    pub fn blank_line(&mut self) {
        self.line(&[]);
    }

    pub fn heading(&mut self, title: &str, note: &str) {
        let gap = if note.is_empty() { "" } else { "  " };
        self.blank_line();
        self.line(&[(BOLD, title), (DIM, gap), (DIM, note)]);
    }

    /// Wraps `text` to the right of `lead`. Names and flags are never split.
    pub fn paragraph(&mut self, lead: Styled<'_>, style: Style, text: &str) {
        let (_, lead_text) = lead;
        let indent = " ".repeat(display_width(lead_text));
        let options = Options::new(self.width.saturating_sub(indent.len()))
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        let text = keep_units_with_numbers(&printable(text));
        for (index, line) in textwrap::wrap(&text, options).iter().enumerate() {
            let margin = if index == 0 { lead } else { (PLAIN, &*indent) };
            self.line(&[margin, (style, &line.replace(NO_BREAK_SPACE, " "))]);
        }
    }

    pub fn table(&mut self, table: &TextTable) {
        let lines = table.lines(self.width.saturating_sub(INDENT.len()));
        for (index, line) in lines.iter().enumerate() {
            let style = if index == 0 { DIM } else { PLAIN };
            self.line(&[(PLAIN, INDENT), (style, line)]);
        }
    }
}

/// Makes the space after each number one at which no line is broken.
fn keep_units_with_numbers(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut follows_digit = false;
    for character in text.chars() {
        if character == ' ' && follows_digit {
            result.push(NO_BREAK_SPACE);
        } else {
            result.push(character);
        }
        follows_digit = character.is_ascii_digit();
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_indented_and_keeps_a_number_with_its_unit() {
        let mut screen = Screen::new(14);
        screen.paragraph((PLAIN, "- "), PLAIN, "it took 500 ms --a-very-long-flag");
        assert_eq!(
            screen.into_text(),
            "- it took\n  500 ms\n  --a-very-long-flag\n"
        );
    }
}
