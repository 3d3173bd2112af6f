//! A log on disk that is read once, to its end.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::files::{FileId, Files, cannot_read};
use super::interface::{Beginning, Input};
use super::source::Candidate;
use crate::decode::Line;
use crate::time::{FOREVER, LATEST, Nanos};

/// `Files` waits for a file that changed lately, as it may still be growing. Seen from this time,
/// every file is old.
const LONG_AFTER: Nanos = LATEST;

pub struct SavedFiles {
    files: Files,
    /// The path of the newest file.
    pub name: String,
    has_ended: bool,
}

impl SavedFiles {
    /// `None` if the files are all in `claimed`, and so belong to another input.
    pub fn open(candidates: &[Candidate], claimed: &mut HashSet<FileId>) -> Result<Option<Self>> {
        let mut files = Files::default();
        files.scan(|| candidates.to_vec(), true, claimed, LONG_AFTER);
        if let Some((path, error)) = files.unreadable.first() {
            bail!(cannot_read(path, error));
        }
        let name = files.newest().map(|path| path.display().to_string());
        Ok(name.map(|name| Self {
            files,
            name,
            has_ended: false,
        }))
    }

    /// Its bytes, where they can be known before reading.
    pub fn size(&self) -> Option<u64> {
        (!self.files.has_packed()).then(|| self.files.unread())
    }
}

impl Input for SavedFiles {
    fn beginning(&mut self, is_enough: &dyn Fn(&[u8]) -> bool, _now: Nanos) -> Option<Beginning> {
        let (text, modified) = self.files.beginning(is_enough).unwrap_or_default();
        Some(Beginning { text, modified })
    }

    fn read(&mut self, buffer: &mut [u8], _now: Nanos, out: &mut dyn FnMut(Line<'_>)) -> usize {
        let count = self.files.read(buffer, LONG_AFTER, &mut |line| out(line));
        self.has_ended = count == 0;
        count
    }

    fn unread(&self) -> u64 {
        if self.has_ended {
            0
        } else {
            self.files.unread().max(1)
        }
    }

    fn quiet(&self, _now: Nanos) -> Nanos {
        FOREVER
    }

    fn take_losses(&mut self) -> Vec<String> {
        let mut losses: Vec<_> = self
            .files
            .losses
            .drain(..)
            .map(|loss| loss.to_string())
            .collect();
        if losses.is_empty() && self.has_ended && self.files.unread() > 0 {
            losses.push(format!("{} was truncated while it was read", self.name));
        }
        losses
    }
}
