//! Says each thing about the input once, however often it is found again.

use std::collections::HashSet;

use tracing::warn;

use super::shared::Shared;
use crate::app::logging::explain_missing_traces;
use crate::engine::Log;
use crate::metrics::MissingTraces;

/// Past this many, old notices are forgotten and may be said again.
const KEPT: usize = 10_000;
/// A stray line now and then is normal, and shows in the metrics. One in this many records is not.
const RECORDS_PER_STRAY_LINE: u64 = 10;

#[derive(Default)]
pub struct Notices {
    said: HashSet<String>,
}

impl Notices {
    pub fn warn(&mut self, text: String) {
        if self.is_new(text.clone()) {
            warn!("{text}");
        }
    }

    /// Looks at a log that has had new text. `name` is what messages call it.
    pub fn review(&mut self, name: &str, log: &Log, shared: &Shared) {
        let coverage = log.coverage();
        if let Some(complaint) = coverage.complaint() {
            if coverage.unrecognized + coverage.foreign > 0 {
                self.warn(format!("{name} {complaint}"));
            }
        } else if coverage.unrecognized > coverage.records / RECORDS_PER_STRAY_LINE
            && self.is_new(format!("coverage of {name}"))
        {
            for remark in coverage.remarks() {
                warn!("{name}: {remark}");
            }
        }
        for (apiserver, why) in servers_without_traces(log, shared) {
            if self.is_new(format!("traces of {apiserver}: {why:?}")) {
                explain_missing_traces(&apiserver, why);
            }
        }
    }

    fn is_new(&mut self, subject: String) -> bool {
        if self.said.len() >= KEPT {
            self.said.clear();
        }
        self.said.insert(subject)
    }
}

fn servers_without_traces(log: &Log, shared: &Shared) -> Vec<(String, MissingTraces)> {
    let totals = shared.totals.lock();
    let servers = log.servers().filter_map(|(server, _)| totals.get(server));
    servers
        .filter_map(|totals| Some((totals.server.name.to_string(), totals.missing_traces()?)))
        .collect()
}
