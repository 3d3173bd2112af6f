//! Reads logs once, to their end: for `replay`, `report` and the live page.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tracing::warn;

use crate::decode::Lines;
use crate::input::{self, CHUNK_BYTES, Candidate, DATING_BYTES, Files};
use crate::model::{Identity, Sink};
use crate::parse::Dating;
use crate::pipeline::{Coverage, Pipeline};
use crate::time::{self, FOREVER, LATEST};

/// One log, opened.
pub struct Input {
    pub identity: Identity,
    /// For messages.
    pub name: String,
    /// It was asked for by name, so it is a fault if it gives nothing.
    is_explicit: bool,
    paths: Vec<PathBuf>,
    text: Text,
}

enum Text {
    Files(Files),
    Pipe(Box<dyn Read + Send>),
}

/// How the reading of one log went.
pub struct Outcome {
    pub name: String,
    pub coverage: Coverage,
    /// Why a part of it could not be read.
    pub damage: Vec<String>,
    is_explicit: bool,
}

/// Opens the logs that the command line names.
pub fn open(paths: &[PathBuf], apiserver: Option<&str>) -> Result<Vec<Input>> {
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
    let (mut inputs, mut taken) = (Vec::new(), HashSet::new());
    for source in found.sources {
        let input = Input::of_files(source.identity.clone(), &source.named_files(), &mut taken)?;
        inputs.extend(input.map(|input| Input {
            is_explicit: source.is_explicit,
            ..input
        }));
    }
    for path in found.pipes {
        let file =
            input::open_pipe(&path).with_context(|| format!("cannot read {}", path.display()))?;
        inputs.push(Input::of_pipe(input::pipe_identity(&path, apiserver), file));
    }
    Ok(inputs)
}

impl Input {
    /// `None` if the files are all in `taken`, and so belong to another input.
    pub fn of_files(
        identity: Identity,
        candidates: &[Candidate],
        taken: &mut HashSet<input::FileId>,
    ) -> Result<Option<Self>> {
        let mut files = Files::default();
        // At the end of time every file has settled, so nothing is waited for.
        files.scan(|| candidates.to_vec(), true, taken, LATEST);
        if let Some((path, error)) = files.unreadable.first() {
            bail!(input::cannot_read(path, error));
        }
        let Some(name) = files.newest().map(|path| path.display().to_string()) else {
            return Ok(None);
        };
        let paths = candidates
            .iter()
            .map(|candidate| candidate.path.clone())
            .collect();
        Ok(Some(Self {
            identity,
            name,
            is_explicit: false,
            paths,
            text: Text::Files(files),
        }))
    }

    pub fn of_pipe(identity: Identity, reader: impl Read + Send + 'static) -> Self {
        let name = if identity.name == "stdin" {
            "standard input".into()
        } else {
            identity.name.clone()
        };
        Self {
            identity,
            name,
            is_explicit: true,
            paths: Vec::new(),
            text: Text::Pipe(Box::new(reader)),
        }
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.paths.iter().any(|own| own == path)
    }

    /// Its bytes, where they can be known before reading.
    pub fn size(&self) -> Option<u64> {
        match &self.text {
            Text::Files(files) if !files.has_packed() => Some(files.unread()),
            _ => None,
        }
    }

    /// Calls `after_chunk` with the number of bytes that each chunk had, and with 0 after the last fact.
    pub fn read<S: Sink>(
        self,
        dating: &Dating,
        sink: &mut S,
        mut after_chunk: impl FnMut(&mut S, usize) -> Result<()>,
    ) -> Result<Outcome> {
        let (mut pipeline, mut buffer, mut damage) =
            (Pipeline::default(), vec![0; CHUNK_BYTES], Vec::new());
        let calendar =
            match self.text {
                Text::Files(mut files) => {
                    let calendar = files.beginning(Dating::shows_year).map_or_else(
                        || dating.calendar(&[], 0),
                        |(text, time)| dating.calendar(&text, time),
                    );
                    while let count @ 1.. = files.read(&mut buffer, LATEST, &mut |line| {
                        pipeline.line(line, &calendar, sink)
                    }) {
                        after_chunk(sink, count)?;
                    }
                    damage.extend(files.losses.iter().map(ToString::to_string));
                    damage.extend(
                        (files.unread() > 0 && damage.is_empty())
                            .then(|| format!("{} was truncated while it was read", self.name)),
                    );
                    calendar
                }
                Text::Pipe(reader) => {
                    let mut reader = input::unpack(reader)
                        .with_context(|| format!("cannot read {}", self.name))?;
                    let mut beginning = Vec::new();
                    let mut result = reader
                        .by_ref()
                        .take(DATING_BYTES as u64)
                        .read_to_end(&mut beginning)
                        .map(drop);
                    let calendar = dating.calendar(&beginning, time::now());
                    let rest = if result.is_ok() {
                        reader
                    } else {
                        Box::new(io::empty())
                    };
                    let (mut text, mut lines) =
                        (io::Cursor::new(beginning).chain(rest), Lines::default());
                    while let count @ 1.. = text
                        .read(&mut buffer)
                        .map_err(|error| result = Err(error))
                        .unwrap_or(0)
                    {
                        lines.feed(&buffer[..count], &mut |line| {
                            pipeline.line(line, &calendar, sink)
                        });
                        after_chunk(sink, count)?;
                    }
                    lines.end_line(&mut |line| pipeline.line(line, &calendar, sink));
                    damage.extend(result.err().map(|error| {
                        format!("{} could not be read to its end: {error}", self.name)
                    }));
                    calendar
                }
            };
        pipeline.idle(FOREVER, &calendar, sink);
        after_chunk(sink, 0)?;
        Ok(Outcome {
            name: self.name,
            coverage: pipeline.coverage,
            damage,
            is_explicit: self.is_explicit,
        })
    }
}

pub fn has_records(outcomes: &[Outcome]) -> bool {
    outcomes.iter().any(|outcome| outcome.coverage.records > 0)
}

/// Says what was not understood. Fails for damage, and for a log that was asked for and gave nothing.
pub fn judge(outcomes: &[Outcome]) -> Result<()> {
    const SKIPPED_NAMED: usize = 3;
    let (mut faults, mut skipped) = (Vec::new(), Vec::new());
    for Outcome {
        name,
        coverage,
        damage,
        is_explicit,
    } in outcomes
    {
        faults.extend(damage.iter().cloned());
        match coverage.complaint() {
            Some(_) if !damage.is_empty() => {}
            Some(complaint) if *is_explicit => faults.push(format!("{name} {complaint}")),
            Some(complaint) => skipped.push(format!("{name} {complaint}")),
            None => coverage
                .remarks()
                .for_each(|remark| warn!("{name}: {remark}")),
        }
    }
    // A bundle may hold hundreds of other files.
    if let more @ 1.. = skipped.len().saturating_sub(SKIPPED_NAMED) {
        skipped.splice(
            SKIPPED_NAMED..,
            [format!("{more} more files hold no kube-apiserver log")],
        );
    }
    if has_records(outcomes) {
        skipped.iter().for_each(|complaint| warn!("{complaint}"));
    } else {
        faults.append(&mut skipped);
    }
    if faults.is_empty() {
        Ok(())
    } else {
        bail!(faults.join("\n"))
    }
}
