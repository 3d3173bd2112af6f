//! A CSV export. Its header row names the columns, and a quoted cell may span lines.

use memchr::memchr_iter;

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::names::{self, Part};
use crate::decode::table::{COLUMNS, DELIMITERS, Table};
use crate::decode::unwrap::{Layer, Unwrapper};

/// Starts a table at a row that names a message and a time, or the parts of an audit event.
pub fn header(line: &str, _: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let occurrences = |&delimiter: &u8| memchr_iter(delimiter, line.as_bytes()).count();
    let Some(delimiter) = DELIMITERS.into_iter().max_by_key(occurrences) else {
        return false;
    };
    let names_part = |part: Part| {
        line.split(char::from(delimiter))
            .take(COLUMNS)
            .filter_map(|name| names::meaning("", name))
            .any(|meaning| meaning.part == part)
    };
    let has_messages = names_part(Part::Message) && names_part(Part::Time);
    let has_events =
        names_part(Part::AuditId) && (names_part(Part::Stage) || names_part(Part::Method));
    if !has_messages && !has_events {
        return false;
    }
    let columns = unwrapper.memory.splitter.cells(line, delimiter);
    unwrapper.memory.table = Some(Table::new(delimiter, columns));
    true
}

/// Takes every line after a header row.
pub fn next_line(line: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(table) = &mut unwrapper.memory.table else {
        return false;
    };
    if let Some(row) = table.add(line) {
        read_row(&row, envelope, unwrapper);
    }
    true
}

/// Decodes a row whose quoted cell was never closed.
pub fn flush(unwrapper: &mut Unwrapper<'_>) {
    if let Some(table) = &mut unwrapper.memory.table {
        let row = table.take_row();
        read_row(&row, &Envelope::NONE, unwrapper);
    }
}

fn read_row(row: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) {
    if let Some(entry) = to_entry(row, unwrapper)
        && unwrapper.open(Layer::Entry(&entry), envelope)
    {
        return;
    }
    // Another table, or text of another form, may follow in the same file.
    for line in row.lines() {
        if !unwrapper.open(Layer::Line(line), envelope) && !header(line, envelope, unwrapper) {
            unwrapper.unrecognized(line, envelope);
        }
    }
}

/// The cells of a row by their columns' names, if there is one for each column.
fn to_entry(row: &str, unwrapper: &mut Unwrapper<'_>) -> Option<Entry<'static>> {
    let memory = &mut *unwrapper.memory;
    let table = memory.table.as_ref()?;
    let cells = memory.splitter.cells(row, table.delimiter);
    if cells.len() != table.columns.len() {
        return None;
    }
    let mut entry = Entry::default();
    for (name, cell) in table.columns.iter().zip(cells) {
        entry.add(name, || cell.into());
    }
    Some(entry)
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::{UP, decode};

    #[test]
    fn a_quoted_cell_may_span_lines_or_be_cut() {
        let log = "time;message;pod\nt;\"Trace[1]: \"\"a\"\"\nTrace[1]: b\";p\nt;\"Trace[2]: c";
        assert_eq!(
            decode(log),
            ["p: Trace[1]: \"a\"", "p: Trace[1]: b", "Trace[2]: c"]
        );
    }

    #[test]
    fn another_table_or_plain_lines_may_follow() {
        let log = format!("time,message\nt,{UP}\npod,log,date\np,{UP},t\n{UP}");
        assert_eq!(
            decode(log),
            ["info a.go up", "p: info a.go up", "info a.go up"]
        );
    }
}
