//! Writes the logs of a busy kube-apiserver 1.34 at `-v=2`, the same for the same seed, and counts
//! what it wrote.
//!
//! The shapes and proportions follow real logs. Nearly half of the slow requests are on leases, and
//! the rest thin out over three dozen resources and as many clients. About half are released
//! together by a stall of storage. No two blocks share ids or times. The server writes about 100
//! lines, or serves about 500 requests, a second of log time.

mod access;
mod blocks;
mod chatter;
mod cluster;
mod datastore;
mod dice;
mod errors;
mod log;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::access::AuditLevel;
use self::cluster::Cluster;
use self::dice::Dice;
pub use self::log::Format;
use self::log::Log;

/// What a log is made of.
#[derive(Clone, Copy)]
pub enum Mix {
    /// This percentage of the lines belongs to `Trace[…]` blocks.
    Traces(u64),
    /// `-v=3`: a line for each request, and 1% trace lines.
    Verbose,
    Audit(AuditLevel),
    /// Not the apiserver's log, but etcd's.
    Datastore,
    /// Storms of errors, with a lull after each.
    Storms,
    /// Errors that are all different.
    DistinctErrors,
}

/// What was written, which is what a reader must find.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Truth {
    /// Before compression.
    pub bytes: u64,
    /// Lines of messages, however the format packs them, so that every format gets the same mix.
    pub lines: u64,
    pub trace_lines: u64,
    /// Those with a severity, which audit events lack.
    pub records: u64,
    pub error_records: u64,
    pub traces: u64,
    pub trace_time: Duration,
    /// The sum of the durations in the blocks' first lines, which are cut to whole milliseconds.
    pub trace_millis: u64,
    pub nested_traces: u64,
    pub steps: u64,
    pub webhook_failures: u64,
    pub group_versions: u64,
    pub crd_registrations: u64,
    pub requests: u64,
    pub datastore_records: u64,
    pub datastore_calls: u64,
}

pub struct Generator {
    mix: Mix,
    dice: Dice,
    cluster: Cluster,
    log: Log,
}

impl Generator {
    pub fn new(seed: u64, mix: Mix, format: Format) -> Self {
        let mut dice = Dice::new(seed);
        Self {
            mix,
            cluster: Cluster::new(&mut dice),
            dice,
            log: Log::new(format),
        }
    }

    pub fn truth(&self) -> &Truth {
        &self.log.truth
    }

    /// The whole lines of the next thing that happens on the server.
    pub fn next_event(&mut self) -> &str {
        self.log.text.clear();
        let Truth {
            lines, trace_lines, ..
        } = self.log.truth;
        let (trace_percent, longest_gap) = match self.mix {
            Mix::Traces(percent) => (percent, 20.0),
            Mix::Verbose | Mix::Audit(_) => (1, 4.0),
            Mix::Datastore | Mix::DistinctErrors => (0, 20.0),
            Mix::Storms => (0, 0.07),
        };
        self.log.now += self.dice.millis(0.0..longest_gap);
        match self.mix {
            Mix::Audit(level) => self.audit_event(level),
            Mix::Datastore => self.datastore_event(),
            _ if lines == 0 => self.start_up(),
            Mix::Storms => self.storm_line(),
            Mix::DistinctErrors => self.distinct_error(),
            _ if trace_lines * 100 < lines * trace_percent && self.dice.percent(50) => {
                self.slow_work()
            }
            Mix::Verbose if self.dice.percent(93) => self.httplog_line(),
            _ => self.chatter(),
        }
        &self.log.text
    }
}
