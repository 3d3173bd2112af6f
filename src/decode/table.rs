//! Gathers the rows of a CSV table, and splits them into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr_iter;

use crate::checkpoint::CsvTable;
use crate::limits::RECORD_BYTES;

pub const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// Cells of one row. Any further ones are left out.
pub const COLUMNS: usize = 256;

/// Splits rows into cells. A reader is slow to build, so the last one is kept.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    delimiter: u8,
    reader: Option<Box<Reader>>,
}

impl Splitter {
    pub fn cells(&mut self, row: &str, delimiter: u8) -> Vec<String> {
        let reader = self.reader(delimiter);
        let mut text = vec![0; row.len() + 1];
        let mut ends = [0; COLUMNS];
        let (result, _, written, mut count) =
            reader.read_record(row.as_bytes(), &mut text, &mut ends);
        if result == ReadRecordResult::InputEmpty {
            // Empty input tells the reader that the last cell has ended.
            let (_, _, _, last) = reader.read_record(b"", &mut text[written..], &mut ends[count..]);
            count += last;
        }
        let mut cells = Vec::with_capacity(count);
        let mut start = 0;
        for &end in &ends[..count] {
            cells.push(String::from_utf8_lossy(&text[start..end]).into_owned());
            start = end;
        }
        cells
    }

    fn reader(&mut self, delimiter: u8) -> &mut Reader {
        if self.delimiter != delimiter {
            self.delimiter = delimiter;
            self.reader = None;
        }
        let build = || Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        let reader = self.reader.get_or_insert_with(build);
        reader.reset();
        reader
    }
}

/// A table whose header row has been seen.
#[derive(Clone, Debug)]
pub struct Table {
    pub delimiter: u8,
    pub columns: Vec<String>,
    /// A row whose quoted cell is still open.
    row: String,
}

impl Table {
    pub fn new(delimiter: u8, columns: Vec<String>) -> Self {
        Self {
            delimiter,
            columns,
            row: String::new(),
        }
    }

    /// Returns the row once it is whole.
    pub fn add(&mut self, line: &str) -> Option<String> {
        let was_within_quotes = !self.row.is_empty();
        let has_unpaired_quote = memchr_iter(b'"', line.as_bytes()).count() % 2 == 1;
        let is_within_quotes = was_within_quotes != has_unpaired_quote;
        self.row.push_str(line);
        self.row.push('\n');
        if is_within_quotes && self.row.len() <= RECORD_BYTES {
            return None;
        }
        Some(self.take_row())
    }

    /// Removes the unfinished row, which is empty if there is none.
    pub fn take_row(&mut self) -> String {
        std::mem::take(&mut self.row)
    }

    pub fn save(&self) -> CsvTable {
        CsvTable {
            delimiter: self.delimiter,
            columns: self.columns.clone(),
            row: self.row.clone(),
        }
    }

    pub fn restore(saved: CsvTable) -> Self {
        Self {
            delimiter: saved.delimiter,
            columns: saved.columns,
            row: saved.row,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_splitter_serves_every_delimiter() {
        let mut splitter = Splitter::default();
        assert_eq!(
            splitter.cells(r#"a,"b,""c""",d;e"#, b','),
            ["a", r#"b,"c""#, "d;e"]
        );
        assert_eq!(splitter.cells("a,b;\n", b';'), ["a,b", ""]);
    }
}
