//! The report, and the types that define its JSON, which `docs/report.md` describes.
//!
//! Each field of these types is a public key. They borrow from the finished summary, whose own
//! fields can change without changing the JSON.

mod apiserver;
mod calls;
mod datastores;
mod errors;
mod events;
mod incidents;
mod listing;
mod rows;
mod timeline;

use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};

pub use self::listing::Listing;
pub use self::timeline::Timeline;
use super::blind_spots::{self, BlindSpot};
use super::clock::Clock;
use super::findings::{self, Finding};
use super::narrowing::Narrowing;
use crate::summary::{FinishedSummary, Period, Summary, Time};

#[derive(Debug)]
pub struct Report {
    pub(super) summary: FinishedSummary,
    /// The worst first.
    pub(super) findings: Vec<Finding>,
    pub(super) blind_spots: Vec<BlindSpot>,
    pub(super) narrowing: Option<Narrowing>,
    pub(super) clock: Clock,
}

impl Report {
    /// The report's sentences tell their times in `zone`.
    pub fn new(summary: Summary, zone: TimeZone) -> Self {
        let summary = summary.finish();
        let clock = Clock::new(zone, summary.period);
        Self {
            findings: findings::find(&summary, &clock),
            blind_spots: blind_spots::find(&summary, &clock),
            narrowing: Narrowing::of(&summary),
            summary,
            clock,
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Document::new(self).serialize(serializer)
    }
}

#[derive(Serialize)]
struct Document<'a> {
    version: &'static str,
    timezone: String,
    since: Option<Time>,
    until: Option<Time>,
    narrowed_to: Option<&'a Narrowing>,
    period: Option<Period>,
    incidents: Vec<incidents::Incident<'a>>,
    findings: &'a [Finding],
    cannot_show: &'a [BlindSpot],
    apiservers: Vec<apiserver::Apiserver<'a>>,
    datastores: Vec<datastores::Datastore<'a>>,
    flaws: Flaws,
    left_out: LeftOut,
    stalls: Vec<events::Stall<'a>>,
    requests: Vec<events::Work<'a>>,
    other_traces: Vec<events::Work<'a>>,
}

#[derive(Serialize)]
struct Flaws {
    cut_blocks: u64,
    malformed_blocks: u64,
    oversized_records: u64,
    unrecognized_lines: u64,
    other_files: u64,
}

#[derive(Serialize)]
struct LeftOut {
    traced_requests: u64,
    other_traces: u64,
    stalls: u64,
    incidents: u64,
    logged_requests: bool,
    table_rows: bool,
}

impl<'a> Document<'a> {
    fn new(report: &'a Report) -> Self {
        let summary = &report.summary;
        Self {
            version: env!("CARGO_PKG_VERSION"),
            timezone: report.clock.zone_name(),
            since: summary.window.since,
            until: summary.window.until,
            narrowed_to: report.narrowing.as_ref(),
            period: summary.period,
            incidents: (summary.incidents.all())
                .map(|incident| incidents::Incident::new(incident, &report.clock))
                .collect(),
            findings: &report.findings,
            cannot_show: &report.blind_spots,
            apiservers: summary.apiservers.iter().map(Into::into).collect(),
            datastores: summary.datastores.iter().map(Into::into).collect(),
            flaws: Flaws {
                cut_blocks: summary.flaws.cut_blocks,
                malformed_blocks: summary.flaws.malformed_blocks,
                oversized_records: summary.flaws.oversized_records,
                unrecognized_lines: summary.flaws.unrecognized_lines,
                other_files: summary.flaws.skipped_files,
            },
            left_out: LeftOut {
                traced_requests: summary.left_out.traced_requests,
                other_traces: summary.left_out.other_traces,
                stalls: summary.left_out.stalls,
                incidents: summary.incidents.left_out,
                logged_requests: summary.left_out.logged_requests,
                table_rows: summary.left_out.table_rows,
            },
            stalls: summary.stalls.iter().map(Into::into).collect(),
            requests: summary.requests.iter().map(Into::into).collect(),
            other_traces: summary.other_traces.iter().map(Into::into).collect(),
        }
    }
}
