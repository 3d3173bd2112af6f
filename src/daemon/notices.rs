//! Says each thing about the input once, however often it is found again.

use std::collections::HashSet;

use tracing::warn;

use crate::commands::warn_of_missing_traces;
use crate::pipeline::Coverage;

use super::board::Log;

/// Past this many, old notices are forgotten and may be said again.
const KEPT: usize = 10_000;

#[derive(Default)]
pub struct Notices(HashSet<String>);

impl Notices {
    fn is_new(&mut self, subject: String) -> bool {
        if self.0.len() >= KEPT {
            self.0.clear();
        }
        self.0.insert(subject)
    }

    pub fn warn(&mut self, text: String) {
        if self.is_new(text.clone()) {
            warn!("{text}");
        }
    }

    /// After lines have been read from the log that `name` stands for.
    pub fn review(&mut self, name: &str, log: &Log, coverage: &Coverage) {
        match coverage.complaint() {
            Some(complaint) if coverage.unrecognized + coverage.foreign > 0 => {
                self.warn(format!("{name} {complaint}"))
            }
            Some(_) => {}
            // A stray line now and then is normal, and shows in the metrics.
            None if coverage.unrecognized > coverage.records / 10
                && self.is_new(format!("coverage of {name}")) =>
            {
                coverage
                    .remarks()
                    .for_each(|remark| warn!("{name}: {remark}"));
            }
            None => {}
        }
        let labels: Vec<String> = log
            .totals
            .lock()
            .without_traces()
            .map(|server| log.identity.label(server).into())
            .collect();
        labels
            .iter()
            .filter(|label| self.is_new(format!("traces of {label}")))
            .for_each(|label| warn_of_missing_traces(label));
    }
}
