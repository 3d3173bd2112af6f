//! Logs that a generator appends to while programs follow them.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use crate::generate::{Generator, Truth};
use crate::inputs::LogKind;

/// One plain log with 70% trace lines, in a copy for each program, so that none is woken by
/// another's reading.
pub struct GrowingLog {
    generator: Generator,
    copies: Vec<LogCopy>,
}

struct LogCopy {
    file: File,
    /// The folder is removed when this is dropped.
    _folder: TempDir,
}

impl GrowingLog {
    pub fn new(seed: u64) -> Self {
        Self {
            generator: LogKind::PLAIN_70.generator(seed),
            copies: Vec::new(),
        }
    }

    /// Hands a new, empty copy to a program.
    pub fn share<T>(
        &mut self,
        scratch: &Path,
        follow: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::tempdir_in(scratch)?;
        let path = folder.path().join("kube-apiserver.log");
        self.copies.push(LogCopy {
            file: File::create(&path)?,
            _folder: folder,
        });
        follow(&path)
    }

    pub fn truth(&self) -> &Truth {
        self.generator.truth()
    }

    /// Writes whole events, each at once, until the log is at least `bytes` longer.
    pub fn append(&mut self, bytes: u64) -> Result<()> {
        let end = self.truth().bytes + bytes;
        while self.truth().bytes < end {
            write(&mut self.copies, self.generator.next_event())?;
        }
        Ok(())
    }

    /// Writes each line by itself, at its own time.
    pub fn trickle(&mut self, lines_per_second: u32, duration: Duration) -> Result<()> {
        let start = Instant::now();
        let mut due = start;
        while due < start + duration {
            for line in self.generator.next_event().split_inclusive('\n') {
                due += Duration::from_secs(1) / lines_per_second;
                sleep(due.saturating_duration_since(Instant::now()));
                write(&mut self.copies, line)?;
            }
        }
        Ok(())
    }
}

fn write(copies: &mut [LogCopy], text: &str) -> std::io::Result<()> {
    for copy in copies {
        copy.file.write_all(text.as_bytes())?;
    }
    Ok(())
}
