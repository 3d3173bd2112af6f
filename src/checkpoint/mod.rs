//! The schema of everything that survives a restart. No other type is ever stored.
//!
//! Each stage converts its memory to these types and back, so its own fields can change freely. Every
//! struct here has a default, and names and labels are stored as text. Adding a field, a metric or a
//! label value therefore needs no migration. Renaming or removing one needs the next format number.

pub mod base64;
mod cursor;
mod knowledge;
mod pending;
mod process;
mod totals;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub use cursor::{Cursor, FilePosition, FileStage, PartialLine, Position};
pub use knowledge::{Clock, Crds, Knowledge, ListingWait, Tracing};
pub use pending::{
    BlockItem, Blocks, CallKind, Claim, ClaimKind, Correlation, CsvTable, Decoding, HeldStall,
    JsonValue, OpenBlock, OrphanLines, Pending, PendingServer, PrettyJson, Quoting, RecentFailure,
    SeparateCall, SlowRate, SplitRecord, StallGroup, Stalls, UnpairedEvent,
};
pub use process::{HeldExit, Phase, Process, StepFailure};
pub use totals::{Exemplar, Metric, Series, Totals};

/// One reader's place in one log, and all that it has worked out up to there.
///
/// The fields are the sections of a state file. Each can be lost without the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    pub cursor: Cursor,
    pub totals: Vec<Totals>,
    pub knowledge: Vec<Knowledge>,
    pub pending: Pending,
}

/// Tells apart the servers of one log. Each section names its servers, so that none needs another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerKey {
    /// The pod or host as the records spell it. It is empty for records that name neither.
    pub name: CompactString,
    pub is_pod: bool,
}

/// How much of a log has been understood so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub records: u64,
    pub foreign: u64,
    pub unrecognized: u64,
    pub records_before_unrecognized: u64,
    pub first_line: Option<String>,
    /// The first format that was not read, and how to convert it.
    pub unsupported: Option<String>,
    pub damaged: u64,
    pub backward: u64,
    pub forward: u64,
    pub last_time: crate::time::Nanos,
}
