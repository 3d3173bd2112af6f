//! A file that a command writes, or standard output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::saved::SavedLogs;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Output {
    name: String,
    writer: BufWriter<Box<dyn Write>>,
}

impl Output {
    pub fn standard() -> Self {
        Self {
            name: "standard output".into(),
            writer: BufWriter::new(Box::new(io::stdout().lock())),
        }
    }

    /// Opens it before any reading, so that a wrong path fails at once.
    pub fn create(path: &Path, logs: &SavedLogs) -> Result<Self> {
        if path == "-" {
            return Ok(Self::standard());
        }
        let name = path.display().to_string();
        let is_input = path.canonicalize().is_ok_and(|path| logs.holds(&path));
        ensure!(
            !is_input,
            "{name} is one of the logs to read: name another file for the output"
        );
        let file = File::create(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self {
            name,
            writer: BufWriter::with_capacity(BUFFER_BYTES, Box::new(file)),
        })
    }

    pub fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>,
    ) -> Result<()> {
        write(&mut self.writer)
            .and_then(|()| self.writer.flush())
            .with_context(|| format!("cannot write {}", self.name))
    }
}
