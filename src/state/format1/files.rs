//! Positions in format 1.

use std::path::PathBuf;

use serde::Deserialize;

use crate::checkpoint::{FilePosition, FileStage, PartialLine, Position, base64};

#[derive(Deserialize)]
pub struct Files {
    tracked: Vec<Tracked>,
}

#[derive(Deserialize)]
struct Tracked {
    #[serde(with = "base64::path")]
    path: PathBuf,
    /// The device and the inode.
    id: (u64, u64),
    #[serde(with = "base64")]
    head: Vec<u8>,
    offset: u64,
    #[serde(with = "base64")]
    tail: Vec<u8>,
    lines: Lines,
    unpacked_size: Option<u64>,
    is_short_copy: bool,
    is_sealed: bool,
    was_written_late: bool,
    is_mourned: bool,
}

#[derive(Deserialize)]
struct Lines {
    #[serde(with = "base64")]
    pending: Vec<u8>,
    /// The other fields kept their names.
    #[serde(flatten)]
    line: PartialLine,
}

impl From<Files> for Position {
    fn from(old: Files) -> Self {
        Self::Files(old.tracked.into_iter().map(FilePosition::from).collect())
    }
}

impl From<Tracked> for FilePosition {
    fn from(old: Tracked) -> Self {
        let stage = match (old.is_sealed, old.was_written_late) {
            (false, false) => FileStage::Active,
            (true, false) => FileStage::Finished,
            (false, true) => FileStage::WrittenLate,
            (true, true) => FileStage::FinishedLate,
        };
        Self {
            path: old.path,
            device: old.id.0,
            inode: old.id.1,
            head: old.head,
            tail: old.tail,
            landmarks: Vec::new(),
            offset: old.offset,
            finished_size: old.unpacked_size,
            stage,
            is_short_copy: old.is_short_copy,
            is_gone: old.is_mourned,
            line: PartialLine {
                bytes: old.lines.pending,
                ..old.lines.line
            },
        }
    }
}
