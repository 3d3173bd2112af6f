//! Reads the followed logs once more, for the live page.
//!
//! They are read as the daemon reads them, so the page agrees with the metrics and needs no
//! temporary file.

use std::convert::Infallible;

use crate::engine::Engine;
use crate::input::bundle::SavedSource;
use crate::input::{Input, cannot_read};
use crate::model::{Identity, LogId};
use crate::parse::TimeDefaults;
use crate::summary::Summary;
use crate::time::Nanos;

pub struct PageLogs {
    engine: Engine,
    /// Each log, and what messages call it.
    names: Vec<(LogId, String)>,
}

impl PageLogs {
    pub fn new(time_defaults: TimeDefaults) -> Self {
        Self {
            engine: Engine::new(time_defaults),
            names: Vec::new(),
        }
    }

    pub fn add(&mut self, identity: Identity, name: String, input: impl Input + 'static) {
        self.names.push((self.engine.add(identity, input), name));
    }

    pub fn add_saved(&mut self, source: &SavedSource) {
        self.add(source.identity.clone(), source.name.clone(), source.open());
    }

    /// Also notes in the summary what could not be read.
    pub fn summarize(mut self, summary: &mut Summary, now: Nanos) {
        let Ok(()) = self
            .engine
            .read_to_end(now, summary, |_, _| Ok::<_, Infallible>(()));
        for (id, name) in self.names {
            let log = self.engine.log_mut(id);
            let coverage = log.coverage();
            if coverage.records == 0 {
                summary.skip_file(coverage.unrecognized);
            } else {
                for remark in coverage.remarks() {
                    summary.remark(format!("{name}: {remark}"));
                }
            }
            for (path, error) in log.input.files().unreadable {
                summary.remark(cannot_read(path, error));
            }
            for loss in log.input.take_losses() {
                summary.remark(loss);
            }
        }
    }
}
