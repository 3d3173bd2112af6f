//! How much of a log was understood, and what to tell its reader.

use serde::{Deserialize, Serialize};

use crate::limits::RECORD_BYTES;
use crate::model::{Event, Flaw};
use crate::text::{clip, printable, without_queries};
use crate::time::Nanos;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    pub records: u64,
    /// Records of other programs that share the log.
    pub foreign: u64,
    pub unrecognized: u64,
    /// How many records stand above the first line that was not understood.
    first_unrecognized: u64,
    /// The start of the first line, fit to print, while nothing has been understood.
    first_line: Option<String>,
    /// Blocks that were cut or malformed, and records that were too long.
    damaged: u64,
    /// Records that are older, and newer, than the one above them.
    backward: u64,
    forward: u64,
    last_time: Nanos,
}

impl Coverage {
    #[inline(always)]
    pub(super) fn note(&mut self, time: Nanos, event: &Event<'_>) {
        if matches!(event, Event::Line(_)) {
            self.backward += u64::from(time < self.last_time);
            self.forward += u64::from(time > self.last_time);
            self.last_time = time;
        }
        if matches!(event, Event::Flaw(flaw) if *flaw != Flaw::UnrecognizedLine) {
            self.damaged += 1;
        }
    }

    #[cold]
    pub(super) fn add_unrecognized(&mut self, line: &str) {
        if self.unrecognized == 0 {
            self.first_unrecognized = self.records;
            self.first_line = (self.records == 0)
                .then(|| printable(&without_queries(clip(line, 120))).into_owned());
        }
        self.unrecognized += 1;
    }

    /// Why the log gave nothing, if it did not.
    pub fn complaint(&self) -> Option<String> {
        let fix = "give it kube-apiserver's own output or its audit log";
        (self.records == 0).then(|| match &self.first_line {
            Some(line) => format!("holds no kube-apiserver log: {fix}. Its first line is: {line}"),
            None if self.foreign > 0 => format!("holds only the logs of other programs: {fix}"),
            None => "is empty".into(),
        })
    }

    /// What a reader of the results should know about the log.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let Self {
            records,
            unrecognized,
            first_unrecognized,
            ..
        } = self;
        // The line is not quoted: it may be part of a request's or a response's body.
        let partly = (*unrecognized > 0).then(|| {
            let total = records + unrecognized + self.foreign;
            let percent = 100.0 * *unrecognized as f64 / total as f64;
            format!("{unrecognized} of {total} lines ({percent:.1}%) were not understood, the first after {first_unrecognized} records")
        });
        let backwards = (self.backward > 2 * self.forward + 2).then(|| {
            "the log runs newest first, so its stalls, causes and CRD counts may be wrong. Export it oldest first"
                .into()
        });
        let damaged = (self.damaged > 0).then(|| {
            format!(
                "{} of its records or Trace blocks are cut short, malformed or over {} MiB, and only their readable part is counted",
                self.damaged, RECORD_BYTES >> 20
            )
        });
        [partly, damaged, backwards].into_iter().flatten()
    }
}
