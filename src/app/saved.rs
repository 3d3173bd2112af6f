//! Reads logs once, to their end: for `replay`, `report` and the live page.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tracing::warn;

use crate::engine::{Coverage, Engine};
use crate::input::Journal;
use crate::input::bundle::{self, SavedSource};
use crate::model::{LogId, Sink};
use crate::parse::TimeDefaults;
use crate::time;

/// A bundle may hold hundreds of other files, so only this many are named.
const SKIPPED_NAMED: usize = 3;

pub struct SavedLogs {
    engine: Engine,
    logs: Vec<SavedLog>,
    /// The bytes of all logs, unless a pipe or compression hides them.
    pub size: Option<u64>,
}

struct SavedLog {
    id: LogId,
    /// For messages.
    name: String,
    /// It was asked for by name, so it is a fault if it gives nothing.
    is_explicit: bool,
}

/// How the reading of one log went.
pub struct Outcome {
    pub id: LogId,
    pub name: String,
    pub coverage: Coverage,
    /// Why a part of it could not be read.
    pub damage: Vec<String>,
    is_explicit: bool,
}

impl SavedLogs {
    pub fn new(time_defaults: TimeDefaults) -> Self {
        Self {
            engine: Engine::new(time_defaults),
            logs: Vec::new(),
            size: Some(0),
        }
    }

    /// Opens the logs that the command line names.
    pub fn open(
        paths: &[PathBuf],
        journals: &[Journal],
        apiserver: Option<&str>,
        time_defaults: TimeDefaults,
    ) -> Result<Self> {
        let bundle = bundle::find(paths, apiserver)?;
        for message in &bundle.unreadable {
            warn!("{message}");
        }
        if bundle.logs.is_empty() && journals.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            bail!("{} holds no log file: check the path", names.join(", "));
        }
        let mut logs = Self::new(time_defaults);
        for source in name_apart(bundle.logs) {
            logs.add(source);
        }
        for journal in journals {
            logs.add(SavedSource::of_journal(journal, None)?);
        }
        Ok(logs)
    }

    pub fn add(&mut self, source: SavedSource) {
        self.size = self.size.zip(source.size()).map(|(all, own)| all + own);
        let input = source.open();
        self.logs.push(SavedLog {
            id: self.engine.add(source.identity, input),
            name: source.name,
            is_explicit: source.is_explicit,
        });
    }

    /// Calls `after_chunk` with the number of bytes that each chunk had.
    pub fn read<S: Sink>(
        mut self,
        sink: &mut S,
        after_chunk: impl FnMut(&mut S, usize) -> Result<()>,
    ) -> Result<Vec<Outcome>> {
        self.engine.read_to_end(time::now(), sink, after_chunk)?;
        let mut outcomes = Vec::new();
        for saved in self.logs {
            let log = self.engine.log_mut(saved.id);
            outcomes.push(Outcome {
                id: saved.id,
                name: saved.name,
                coverage: log.coverage().clone(),
                damage: log.input.take_losses(),
                is_explicit: saved.is_explicit,
            });
        }
        Ok(outcomes)
    }
}

/// Puts the folder before each name that files in several folders have.
fn name_apart(mut sources: Vec<SavedSource>) -> Vec<SavedSource> {
    let mut folders = HashMap::<String, HashSet<_>>::new();
    for SavedSource { identity, .. } in &sources {
        let folder = identity.path.parent().map(Path::to_owned);
        let users = folders.entry(identity.name.clone()).or_default();
        users.insert(folder);
    }
    for SavedSource { identity, .. } in &mut sources {
        if identity.pod.is_none()
            && folders[&identity.name].len() > 1
            && let Some(folder) = identity.path.parent().and_then(Path::file_name)
        {
            identity.name = format!("{}/{}", folder.display(), identity.name);
        }
    }
    sources
}

pub fn has_records(outcomes: &[Outcome]) -> bool {
    outcomes.iter().any(|outcome| outcome.coverage.records > 0)
}

/// Says what was not understood. Fails for damage, and for a log that was asked for and gave nothing.
pub fn judge(outcomes: &[Outcome]) -> Result<()> {
    let mut faults = Vec::new();
    let mut skipped = Vec::new();
    for outcome in outcomes {
        let name = &outcome.name;
        faults.extend(outcome.damage.iter().cloned());
        match outcome.coverage.complaint() {
            Some(_) if !outcome.damage.is_empty() => {}
            Some(complaint) if outcome.is_explicit => faults.push(format!("{name} {complaint}")),
            Some(complaint) => skipped.push(format!("{name} {complaint}")),
            None => {
                for remark in outcome.coverage.remarks() {
                    warn!("{name}: {remark}");
                }
            }
        }
    }
    if skipped.len() > SKIPPED_NAMED {
        let more = skipped.split_off(SKIPPED_NAMED).len();
        skipped.push(format!("{more} more files hold no kube-apiserver log"));
    }
    if has_records(outcomes) {
        for complaint in skipped {
            warn!("{complaint}");
        }
    } else {
        faults.append(&mut skipped);
    }
    if !faults.is_empty() {
        bail!(faults.join("\n"));
    }
    Ok(())
}
