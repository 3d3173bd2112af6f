//! CSV exports. A header row names the columns, and a quoted cell may span lines.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use serde::{Deserialize, Serialize};

use super::export::{Part, part};
use crate::limits::RECORD_BYTES;

pub const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
const COLUMNS: usize = 256;

/// Splits rows. A reader is slow to build, so the last one is kept.
#[derive(Clone, Debug, Default)]
pub struct Splitter(Option<Box<(u8, Reader)>>);

impl Splitter {
    pub fn cells(&mut self, row: &str, delimiter: u8) -> Vec<String> {
        self.0.take_if(|kept| kept.0 != delimiter);
        let build = || Box::new((delimiter, ReaderBuilder::new().delimiter(delimiter).build()));
        let reader = &mut self.0.get_or_insert_with(build).1;
        reader.reset();
        let (mut text, mut ends) = (vec![0; row.len() + 1], [0; COLUMNS]);
        let (result, _, written, mut count) =
            reader.read_record(row.as_bytes(), &mut text, &mut ends);
        if result == ReadRecordResult::InputEmpty {
            count += reader
                .read_record(b"", &mut text[written..], &mut ends[count..])
                .3;
        }
        let starts = [0].into_iter().chain(ends);
        starts
            .zip(&ends[..count])
            .map(|(start, &end)| String::from_utf8_lossy(&text[start..end]).into())
            .collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub delimiter: u8,
    pub columns: Vec<String>,
    /// A row whose quoted cell is still open.
    row: String,
}

impl Table {
    /// A header row names at least a message and a time.
    pub fn from_header(line: &str, splitter: &mut Splitter) -> Option<Self> {
        let delimiter = DELIMITERS
            .into_iter()
            .max_by_key(|&byte| line.bytes().filter(|&other| other == byte).count())?;
        let names = || {
            line.split(char::from(delimiter))
                .take(COLUMNS)
                .filter_map(part)
                .map(|(part, _)| part)
        };
        (names().any(|part| part == Part::Message) && names().any(|part| part == Part::Time)).then(
            || Self {
                delimiter,
                columns: splitter.cells(line, delimiter),
                row: String::new(),
            },
        )
    }

    pub fn is_within_row(&self) -> bool {
        !self.row.is_empty()
    }

    /// Returns the row once it is whole.
    pub fn add(&mut self, line: &str) -> Option<String> {
        let toggles_quote = line.bytes().filter(|&byte| byte == b'"').count() % 2 == 1;
        let is_open = self.is_within_row() != toggles_quote;
        self.row.extend([line, "\n"]);
        (!is_open || self.row.len() > RECORD_BYTES).then(|| self.take())
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.row)
    }
}
