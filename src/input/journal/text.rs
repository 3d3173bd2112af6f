//! A unit's journal as the text of a saved log.

use std::io::{self, Write};

use super::entry::Entry;
use super::journalctl::{Entries, Journal, Start};
use crate::time::Nanos;

/// Writes the entries that the journal holds now, one JSON object a line.
pub fn write_text(journal: &Journal, since: Option<Nanos>, out: &mut impl Write) -> io::Result<()> {
    let mut start = since.map_or(Start::Oldest, Start::Time);
    loop {
        let batch = journal.batch(&start)?;
        for line in batch.entries.iter().filter_map(Entry::to_json) {
            writeln!(out, "{line}")?;
        }
        match batch.entries.back() {
            Some(last) if batch.has_more => start = Start::After(last.cursor.clone()),
            _ => return Ok(()),
        }
    }
}
