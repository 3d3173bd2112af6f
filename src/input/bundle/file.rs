//! One file of a saved log, which can be opened any number of times.

use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use lz4_flex::frame::FrameDecoder;

use crate::input::files::unpack;
use crate::spool::Blob;
use crate::text::printable;
use crate::time::{LATEST, Nanos, SECOND};

#[derive(Clone)]
pub struct SavedFile {
    /// For messages.
    pub name: String,
    pub storage: Storage,
    pub modified: Nanos,
    /// Bytes of text, unless compression or UTF-16 hides them.
    pub size: Option<u64>,
    /// Why the stored copy lacks the file's end.
    pub damage: Option<String>,
}

#[derive(Clone)]
pub enum Storage {
    /// Only the bytes that were there when the file was found are read, so each pass sees the same.
    Disk {
        path: Arc<Path>,
        bytes: u64,
    },
    /// An lz4 frame.
    Spooled(Blob),
    Memory(Arc<[u8]>),
}

impl SavedFile {
    pub fn on_disk(path: &Path, metadata: &Metadata) -> Self {
        Self {
            name: display(path),
            storage: Storage::Disk {
                path: path.into(),
                bytes: metadata.len(),
            },
            modified: from_seconds(metadata.mtime()) + metadata.mtime_nsec(),
            size: None,
            damage: None,
        }
    }

    /// The text, as UTF-8 and without compression.
    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        match &self.storage {
            Storage::Disk { path, bytes } => unpack(File::open(path)?.take(*bytes)),
            Storage::Spooled(blob) => unpack(FrameDecoder::new(blob.reader())),
            Storage::Memory(bytes) => unpack(Cursor::new(bytes.clone())),
        }
    }

    /// Why text is missing although the reading has come to an end without an error.
    pub fn missing_end(&self) -> Option<String> {
        if let Storage::Disk { path, bytes } = &self.storage
            && fs::metadata(path).is_ok_and(|metadata| metadata.len() < *bytes)
        {
            return Some("it was truncated while it was read".into());
        }
        self.damage.clone()
    }
}

/// A modification time, which an archive may give any value.
pub fn from_seconds(seconds: i64) -> Nanos {
    seconds.clamp(0, LATEST / SECOND) * SECOND
}

/// A path as messages show it.
pub fn display(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}
