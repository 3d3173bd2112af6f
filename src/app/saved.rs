//! Reads logs once, to their end: for `replay`, `report` and the live page.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tracing::warn;

use crate::engine::{Coverage, Engine};
use crate::input::{self, Candidate, FileId, SavedFiles, SavedStream};
use crate::model::{Identity, LogId, Sink};
use crate::parse::Dating;
use crate::time;

/// A bundle may hold hundreds of other files, so only this many are named.
const SKIPPED_NAMED: usize = 3;

pub struct SavedLogs {
    engine: Engine,
    logs: Vec<SavedLog>,
    claimed: HashSet<FileId>,
    paths: HashSet<PathBuf>,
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
    pub fn new(dating: Dating) -> Self {
        Self {
            engine: Engine::new(dating),
            logs: Vec::new(),
            claimed: HashSet::new(),
            paths: HashSet::new(),
            size: Some(0),
        }
    }

    /// Opens the logs that the command line names.
    pub fn open(paths: &[PathBuf], apiserver: Option<&str>, dating: Dating) -> Result<Self> {
        let found = input::discover(paths, apiserver);
        if let Some(path) = found.missing.first() {
            let what = if path.is_dir() {
                "holds no log file"
            } else {
                "does not exist, and matches no file"
            };
            bail!("{} {what}: check the path", path.display());
        }
        if let Some((path, error)) = found.unreadable.first() {
            bail!(input::cannot_read(path, error));
        }
        let mut logs = Self::new(dating);
        for source in found.sources {
            logs.add_files(
                source.identity.clone(),
                &source.named_files(),
                source.is_explicit,
            )?;
        }
        for path in found.pipes {
            let pipe = input::open_pipe(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            logs.add_stream(
                input::pipe_identity(&path, apiserver),
                input::pipe_name(&path),
                pipe,
            );
        }
        Ok(logs)
    }

    pub fn add_files(
        &mut self,
        identity: Identity,
        files: &[Candidate],
        is_explicit: bool,
    ) -> Result<()> {
        let Some(input) = SavedFiles::open(files, &mut self.claimed)? else {
            return Ok(());
        };
        self.paths
            .extend(files.iter().map(|file| file.path.clone()));
        self.size = self.size.zip(input.size()).map(|(all, own)| all + own);
        self.logs.push(SavedLog {
            name: input.name.clone(),
            id: self.engine.add(identity, input),
            is_explicit,
        });
        Ok(())
    }

    pub fn add_stream(
        &mut self,
        identity: Identity,
        name: String,
        bytes: impl Read + Send + 'static,
    ) {
        self.size = None;
        self.logs.push(SavedLog {
            id: self.engine.add(identity, SavedStream::new(&name, bytes)),
            name,
            is_explicit: true,
        });
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.paths.contains(path)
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
