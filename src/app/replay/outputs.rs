//! The files of a replay.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::app::cli::Replay;
use crate::app::output::{Kind, Output};

pub struct Outputs {
    pub metrics: Option<Output>,
    pub spans: Option<Output>,
    pub backfill: Option<Output>,
}

impl Outputs {
    pub fn create(flags: &Replay) -> Result<Self> {
        let create = |path: &Option<PathBuf>, kind| {
            let output = path
                .as_ref()
                .map(|path| Output::create(path, kind, &flags.paths));
            output.transpose()
        };
        let mut outputs = Self {
            metrics: create(&flags.metrics, Kind::Metrics)?,
            spans: create(&flags.spans, Kind::Spans)?,
            backfill: create(&flags.backfill, Kind::Backfill)?,
        };
        let mut targets = HashSet::new();
        for target in outputs.all().filter_map(Output::target) {
            ensure!(
                targets.insert(target),
                "{} is named for two outputs: give each a file of its own",
                target.display()
            );
        }
        if outputs.all().count() == 0 && flags.otlp.endpoint.is_none() {
            outputs.metrics = Some(Output::standard());
        }
        Ok(outputs)
    }

    fn all(&self) -> impl Iterator<Item = &Output> {
        [&self.metrics, &self.spans, &self.backfill]
            .into_iter()
            .flatten()
    }

    /// It lies beside the output if it can, as a container may have no other place to write.
    pub fn temporary_file_for_backfill(&self) -> Result<Option<File>> {
        let Some(output) = &self.backfill else {
            return Ok(None);
        };
        let folder = output.target().and_then(Path::parent);
        let file = match folder.map(tempfile::tempfile_in) {
            Some(Ok(file)) => file,
            _ => tempfile::tempfile().context("cannot create a temporary file for --backfill")?,
        };
        Ok(Some(file))
    }
}
