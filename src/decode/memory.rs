//! All that the forms keep from one line to the next.

use super::pieces::Pieces;
use super::pretty::Pretty;
use super::table::{Splitter, Table};
use crate::checkpoint::Decoding;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub pieces: Pieces,
    pub pretty: Pretty,
    /// The CSV table whose header row has been seen.
    pub table: Option<Table>,
    /// The last record opened a `key=<` value, whose lines start with a tab and may quote anything.
    pub is_within_value: bool,
    /// Every line starts with a tab, so there a tab marks nothing.
    pub is_tab_indented: bool,
    /// Kept only because it is slow to build.
    pub splitter: Splitter,
    /// Scratch space for the text of one message.
    pub buffer: String,
}

impl Memory {
    /// Whether the next line goes on with a document, whatever it looks like.
    pub fn is_within_document(&self) -> bool {
        self.pretty.is_open() || self.table.is_some()
    }

    pub fn save(&self) -> Decoding {
        Decoding {
            split_records: self.pieces.save(),
            pretty_json: self.pretty.save(),
            csv: self.table.as_ref().map(Table::save),
            is_within_value: self.is_within_value,
            is_tab_indented: self.is_tab_indented,
        }
    }

    pub fn restore(saved: Decoding) -> Self {
        Self {
            pieces: Pieces::restore(saved.split_records),
            pretty: saved.pretty_json.map(Pretty::restore).unwrap_or_default(),
            table: saved.csv.map(Table::restore),
            is_within_value: saved.is_within_value,
            is_tab_indented: saved.is_tab_indented,
            ..Self::default()
        }
    }
}
