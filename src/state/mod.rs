//! What survives a restart: for each source, one file for its metrics and one for its spans, and a lock.

mod format;
mod writer;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::warn;
use xxhash_rust::xxh3::xxh3_64;

use self::format::Unusable;
use self::writer::Writer;
use crate::metrics::Health;

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    writer: Writer,
    health: Health,
}

/// The right to one source's state, held until the last clone is dropped.
#[derive(Clone)]
pub struct Slot {
    store: Store,
    stem: String,
    /// `None` where the folder cannot be written.
    _lock: Option<Arc<File>>,
}

impl Store {
    pub fn new(folder: PathBuf, health: Health) -> Self {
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
            writer: Writer::start(health.state_save_failures.clone()),
            health,
        }
    }

    /// Fails if another exporter holds the source.
    pub fn claim(&self, key: &str) -> Result<Slot> {
        let readable: String = key
            .rsplit('/')
            .take(2)
            .flat_map(|part| part.chars().chain(['-']))
            .take(80)
            .collect();
        let stem = format!(
            "{}{:016x}",
            readable.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
            xxh3_64(key.as_bytes())
        );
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

    pub fn flush(&self, patience: Duration) {
        self.writer.flush(patience);
    }
}

impl Slot {
    fn path(&self, reader: &str) -> PathBuf {
        self.store
            .folder
            .join(format!("{}.{reader}.json", self.stem))
    }

    /// Fails only for state of a newer format, which is left as it is. Damaged state is set aside.
    pub fn load<T: DeserializeOwned>(&self, reader: &str) -> Result<Option<T>> {
        let path = self.path(reader);
        let why = match fs::read(&path).map(|bytes| format::decode(&bytes)) {
            Ok(Ok(state)) => return Ok(Some(state)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Ok(Err(Unusable::Newer(version))) => bail!(
                "{} has state format {version}, and this exporter reads up to {}: run the newer exporter, or give this one another --state-dir",
                path.display(),
                format::VERSION
            ),
            Ok(Err(Unusable::Damaged(why))) => why,
            Err(error) => error.to_string(),
        };
        let aside = path.with_extension("damaged");
        let fate = fs::rename(&path, &aside).map_or("ignored".into(), |()| {
            format!("set aside as {}", aside.display())
        });
        warn!(
            "the state in {} is damaged ({why}) and was {fate}; the log is read again from its beginning",
            path.display()
        );
        self.store.health.state_resets.inc();
        Ok(None)
    }

    pub fn save(&self, reader: &str, state: &impl Serialize) {
        self.store
            .writer
            .submit(self.path(reader), Some(format::encode(state)));
    }

    /// Marks the reader's file as holding all that was read, once that is on the disk.
    pub fn mark_final(&self, reader: &str) {
        self.store
            .writer
            .mark(self.path(reader).with_extension("final"), self.path(reader));
    }

    /// Whether the last run saved all that it read. A mark that cannot be taken away would go stale, so it does not count.
    pub fn take_final_mark(&self, reader: &str) -> bool {
        fs::remove_file(self.path(reader).with_extension("final")).is_ok()
    }

    /// Removes the state of a source that is gone for good.
    pub fn remove(&self, readers: &[&str]) {
        let lock = self.store.folder.join(format!("{}.lock", self.stem));
        readers
            .iter()
            .map(|reader| self.path(reader))
            .chain([lock])
            .for_each(|path| self.store.writer.submit(path, None));
    }
}
