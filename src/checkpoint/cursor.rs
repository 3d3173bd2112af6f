//! The `cursor` section: how far a log has been read.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Coverage;
use crate::time::Nanos;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// The log's `apiserver` label, which must not change when a log of the same name appears.
    pub name: String,
    pub position: Position,
    pub coverage: Coverage,
}

/// Where an input goes on. Only the input that made it looks inside.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    #[default]
    Beginning,
    /// The files of a rotating log, oldest first.
    Files(Vec<FilePosition>),
    Journal(JournalPosition),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JournalPosition {
    /// journald's cursor of the last entry that was read.
    pub cursor: Option<String>,
    /// The time of that entry.
    pub written: Nanos,
    /// Every entry of the unit from before this time has been read.
    pub read_until: Nanos,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FilePosition {
    /// Where the file was last seen.
    #[serde(with = "super::base64::path")]
    pub path: PathBuf,
    pub device: u64,
    pub inode: u64,
    /// The first bytes of the text. With `tail` they are its fingerprint.
    #[serde(with = "super::base64")]
    pub head: Vec<u8>,
    /// The bytes just before `offset`.
    #[serde(with = "super::base64")]
    pub tail: Vec<u8>,
    /// Lines that were read, 16 big-endian bytes each: offset (8), length (4) and XXH3 (the low 4).
    #[serde(with = "super::base64")]
    pub landmarks: Vec<u8>,
    /// How many bytes of the text have been read, after decompression.
    pub offset: u64,
    /// The size on disk of a compressed file that was read to its end.
    pub finished_size: Option<u64>,
    pub stage: FileStage,
    /// The file is a copy that was made before the last bytes that were read from the original.
    pub is_short_copy: bool,
    /// No file holds the text any more, and any loss has been reported.
    pub is_gone: bool,
    pub line: PartialLine,
}

/// Whether more text is expected in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStage {
    /// It is the newest file, or has not been read to its end.
    #[default]
    Active,
    /// It was read to its end and a newer file exists, so losing it would lose nothing.
    Finished,
    /// It grew after it was finished, so it counts as finished only once it has been quiet for a while.
    WrittenLate,
    /// It was written late, and has been quiet since.
    FinishedLate,
}

/// The line in which a file's position lies, and what is known of the file's line breaks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartialLine {
    /// The first bytes of the text, which show a format that cannot be read.
    #[serde(with = "super::base64")]
    pub head: Vec<u8>,
    #[serde(with = "super::base64")]
    pub bytes: Vec<u8>,
    /// The line is over the size limit, and its start has been handed on.
    pub is_skipping: bool,
    /// A record has had a line to itself, so lines are no longer searched for several records.
    pub has_line_breaks: bool,
    /// Whether the first line ended with a carriage return.
    pub breaks_at_return: Option<bool>,
    /// How many records have been seen in the line.
    pub records: u64,
    /// How far `bytes` has been searched for the start of a record.
    pub searched: usize,
    /// The last of those records is JSON.
    pub is_in_json: bool,
}
