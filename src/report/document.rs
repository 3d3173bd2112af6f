//! The report. `--json` prints it as it stands, and `docs/report.md` describes that.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::Serialize;

use super::Window;
use super::blind_spots::BlindSpot;
use super::collect::events::{KeptStall, Work};
use super::collect::rows::{Conversions, Failures, Served, Slow, Stalled, Timed};
use super::collect::table::Named;
use super::collect::timeline::Layer;
use super::findings::Finding;
use super::units::{Length, Period, Seen, Time};
use super::words::Clock;
use crate::model::{Cause, RequestLog, Severity};

#[derive(Debug, Serialize)]
pub struct Report {
    pub(super) version: &'static str,
    pub(super) timezone: String,
    #[serde(flatten)]
    pub(super) window: Window,
    /// Of the records in the window.
    pub(super) period: Option<Period>,
    pub(super) findings: Vec<Finding>,
    pub(super) cannot_show: Vec<BlindSpot>,
    pub(super) apiservers: Vec<Apiserver>,
    pub(super) flaws: Flaws,
    pub(super) left_out: LeftOut,
    /// These three have the longest first.
    pub(super) stalls: Vec<KeptStall>,
    pub(super) requests: Vec<Work>,
    pub(super) other_traces: Vec<Work>,
    #[serde(skip)]
    pub(super) timeline: Timeline,
    #[serde(skip)]
    pub(super) clock: Clock,
}

#[derive(Debug, Serialize)]
pub struct Apiserver {
    pub name: CompactString,
    pub version: Option<CompactString>,
    pub traces_enabled: Option<bool>,
    pub period: Option<Period>,
    pub whole_log: Option<Period>,
    /// It is not known by an audit log alone.
    pub has_own_log: bool,
    pub lines: BTreeMap<Severity, Seen>,
    pub slow_requests: Slow,
    pub slow_clients: Vec<Named<Slow>>,
    pub slow_resources: Vec<Named<Slow>>,
    pub other_traces: Seen,
    pub stalls: BTreeMap<Cause, Stalled>,
    pub webhooks: Webhooks,
    #[serde(serialize_with = "in_declared_order")]
    pub problems: BTreeMap<CompactString, Seen>,
    pub crds: Crds,
    pub starts: Seen,
    /// Starts other than one with which the log begins.
    pub restarts: u64,
    pub last_starts: Vec<Start>,
    pub traffic: Option<Traffic>,
}

impl Apiserver {
    pub fn has_traces(&self) -> bool {
        self.slow_requests.timed.seen.count + self.other_traces.count > 0
    }

    pub fn minor(&self) -> Option<u16> {
        self.version
            .as_ref()?
            .split(|c: char| !c.is_ascii_digit())
            .filter(|part| !part.is_empty())
            .nth(1)?
            .parse()
            .ok()
    }
}

#[derive(Debug, Serialize)]
pub struct Webhooks {
    pub failed_closed: Vec<Named<Failures>>,
    pub failed_open: Vec<Named<Failures>>,
    pub slow_calls: Vec<Named<Timed>>,
    pub failed_conversions: Vec<Named<Conversions>>,
}

#[derive(Debug, Serialize)]
pub struct Crds {
    /// `None` where the log names no CRD.
    pub count: Option<u64>,
    pub is_complete: bool,
    pub groups: Vec<Named<CrdGroup>>,
}

#[derive(Debug, Default, Serialize)]
pub struct CrdGroup {
    pub count: Option<u64>,
    pub registrations: Seen,
}

#[derive(Debug, Serialize)]
pub struct Start {
    pub time: Time,
    pub version: CompactString,
    pub seconds_to_serve: Option<Length>,
}

/// Every request, from one request log.
#[derive(Debug, Serialize)]
pub struct Traffic {
    pub log: RequestLog,
    #[serde(flatten)]
    pub all: Served,
    /// How many requests the `"HTTP"` lines have, where the audit log is used in their place.
    pub httplog_count: Option<u64>,
    pub error_codes: Vec<Named<Seen>>,
    pub clients: Vec<Named<Served>>,
    pub resources: Vec<Named<Served>>,
}

/// Of the whole logs, whatever the window.
#[derive(Debug, Default, Serialize)]
pub struct Flaws {
    pub cut_blocks: u64,
    pub malformed_blocks: u64,
    pub oversized_records: u64,
    pub unrecognized_lines: u64,
    /// Files in which no line was understood. Their lines are not counted.
    pub other_files: u64,
}

/// What is in the totals, but not listed.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub traced_requests: u64,
    pub other_traces: u64,
    pub stalls: u64,
    pub logged_requests: bool,
    pub table_rows: bool,
}

#[derive(Debug, Serialize)]
pub struct Timeline {
    pub density: Layer,
    pub marks: Layer,
}

fn in_declared_order<S: serde::Serializer>(
    problems: &BTreeMap<CompactString, Seen>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        crate::parse::problems().filter_map(|problem| problems.get_key_value(problem.label)),
    )
}
