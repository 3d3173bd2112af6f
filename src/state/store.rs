//! The state directory, and what to make of a damaged file in it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use prometheus::IntCounter;
use tracing::warn;
use xxhash_rust::xxh3::xxh3_64;

use super::format::{self, Decoded, Newer, Section};
use super::writer::BackgroundWriter;
use crate::checkpoint::{Checkpoint, Pending};

/// How much of a log's key is kept in its files' names, so that a person can tell them apart.
const READABLE_CHARACTERS: usize = 80;

/// Metrics and spans are read at their own pace, so each has its own checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Metrics,
    Spans,
}

impl Reader {
    pub fn name(self) -> &'static str {
        match self {
            Self::Metrics => "metrics",
            Self::Spans => "spans",
        }
    }
}

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    writer: BackgroundWriter,
    resets: IntCounter,
}

/// The right to one log's state, held until the last clone is dropped.
#[derive(Clone)]
pub struct Slot {
    store: Store,
    stem: String,
    /// `None` where the folder cannot be written.
    _lock: Option<Arc<File>>,
}

impl Store {
    /// The counters are for saves that fail, and for logs that lose their totals or their position.
    pub fn new(folder: PathBuf, save_failures: IntCounter, resets: IntCounter) -> Self {
        if let Err(error) = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
        {
            warn!(
                "cannot create the state directory {}: {error}. Name a writable one with --state-dir",
                folder.display()
            );
        }
        Self {
            folder,
            writer: BackgroundWriter::start(save_failures),
            resets,
        }
    }

    /// Fails if another exporter holds the log.
    pub fn claim(&self, key: &str) -> Result<Slot> {
        let stem = file_stem(key);
        let path = self.folder.join(format!("{stem}.lock"));
        let lock = File::options().append(true).create(true).open(&path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            bail!(
                "another exporter follows {key} and holds {}: stop it, or give this one its own --state-dir",
                path.display()
            );
        }
        Ok(Slot {
            store: self.clone(),
            stem,
            _lock: lock.map(Arc::new),
        })
    }

    /// Waits for what has been saved to reach the disk.
    pub fn flush(&self, patience: Duration) {
        self.writer.flush(patience);
    }
}

/// The last two parts of the key, the last first, and then its hash.
fn file_stem(key: &str) -> String {
    let parts = key.rsplit('/').take(2);
    let characters = parts.flat_map(|part| part.chars().chain(['-']));
    let safe = characters.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    let readable: String = safe.take(READABLE_CHARACTERS).collect();
    format!("{readable}{:016x}", xxh3_64(key.as_bytes()))
}

impl Slot {
    /// Fails if the reader's state has a newer format, and changes nothing.
    pub fn check(&self, reader: Reader) -> Result<()> {
        read(&self.path(reader)).map(drop)
    }

    /// Fails only for state of a newer format, which is left as it is. Of a damaged file, it
    /// returns what is still of use and keeps a copy.
    pub fn load(&self, reader: Reader) -> Result<Option<Checkpoint>> {
        let path = self.path(reader);
        let Some(decoded) = read(&path)? else {
            return Ok(None);
        };
        let Some((section, why)) = decoded.damaged.first() else {
            return Ok(Some(decoded.checkpoint));
        };
        let copy = path.with_extension("damaged");
        let fate = match fs::copy(&path, &copy) {
            Ok(_) => format!("A copy is kept as {}", copy.display()),
            Err(error) => format!("No copy could be kept: {error}"),
        };
        let has_totals = reader == Reader::Metrics;
        let is_reset =
            decoded.lacks(Section::Cursor) || (has_totals && decoded.lacks(Section::Totals));
        warn!(
            "the state in {} is damaged (section {}: {why}), so {}. {fate}",
            path.display(),
            section.name(),
            consequence(&decoded, has_totals)
        );
        self.store.resets.inc_by(is_reset.into());
        Ok(Some(salvage(decoded)))
    }

    pub fn save(&self, reader: Reader, checkpoint: &Checkpoint) {
        self.store
            .writer
            .write(self.path(reader), format::encode(checkpoint));
    }

    /// Marks the reader's file as holding all that was read, once that is on the disk.
    pub fn mark_final(&self, reader: Reader) {
        self.store
            .writer
            .mark(self.final_mark(reader), self.path(reader));
    }

    /// Whether the last run saved all that it read. A mark that cannot be taken away would go
    /// stale, so it does not count.
    pub fn take_final_mark(&self, reader: Reader) -> bool {
        fs::remove_file(self.final_mark(reader)).is_ok()
    }

    /// Removes the state of a log that is gone for good.
    pub fn remove(&self) {
        let writer = &self.store.writer;
        writer.remove(self.path(Reader::Metrics));
        writer.remove(self.path(Reader::Spans));
        writer.remove(self.store.folder.join(format!("{}.lock", self.stem)));
    }

    fn path(&self, reader: Reader) -> PathBuf {
        self.store
            .folder
            .join(format!("{}.{}.json", self.stem, reader.name()))
    }

    fn final_mark(&self, reader: Reader) -> PathBuf {
        self.path(reader).with_extension("final")
    }
}

fn read(path: &Path) -> Result<Option<Decoded>> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Ok(Some(Decoded::wholly_damaged(&error.to_string()))),
    };
    match format::decode(&bytes) {
        Ok(decoded) => Ok(Some(decoded)),
        Err(Newer(version)) => bail!(
            "{} has state format {version}, and this exporter reads up to {}: run the newer \
             exporter, or give this one another --state-dir",
            path.display(),
            format::VERSION
        ),
    }
}

/// Without a cursor the log is read again. Its totals would then count twice, and what was half
/// read would be joined to the wrong text. The CRDs and the version stay, as the lines that told
/// them may have been rotated away.
fn salvage(decoded: Decoded) -> Checkpoint {
    let lacks_cursor = decoded.lacks(Section::Cursor);
    let mut checkpoint = decoded.checkpoint;
    if lacks_cursor {
        checkpoint.totals.clear();
        checkpoint.pending = Pending::default();
        for knowledge in &mut checkpoint.knowledge {
            knowledge.clock.now = None;
        }
    }
    checkpoint
}

fn consequence(decoded: &Decoded, has_totals: bool) -> String {
    if decoded.lacks(Section::Cursor) {
        return "the log is read again from its beginning".into();
    }
    let mut effects = Vec::new();
    if has_totals && decoded.lacks(Section::Totals) {
        effects.push("its totals start from zero");
    }
    if decoded.lacks(Section::Knowledge) {
        effects.push("its CRDs and version are unknown until the apiserver's next start");
    }
    if decoded.lacks(Section::Pending) {
        effects.push("any record that was half read is lost");
    }
    effects.push("reading goes on where it stopped");
    effects.join(", and ")
}
