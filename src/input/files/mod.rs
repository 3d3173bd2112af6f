//! The files of one source, read oldest first. [`super::rotation`] keeps the list in step with the disk.

pub mod content;
mod rotation;
mod tracked;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use self::content::{FileId, first_line};
use self::rotation::Duplicate;
use self::tracked::{SETTLED, Tracked};
use crate::decode::{Line, Lines};
use crate::time::{ABANDONED, Nanos};

/// How much of the start of a log is searched for a date with a year.
pub const DATING_BYTES: usize = 2 << 20;
pub const CHUNK_BYTES: usize = 128 << 10;

/// Text that may hold records which were not read, and cannot be.
#[derive(Debug)]
pub struct Loss {
    pub path: PathBuf,
    /// Where there is none, the file vanished or was truncated.
    pub error: Option<io::Error>,
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.error {
            Some(error) => write!(
                out,
                "{path} could not be read to its end, so its last lines are lost: {error}"
            ),
            None => {
                write!(
                    out,
                    "{path} was deleted or truncated and no copy was found, so any lines not yet read are lost"
                )
            }
        }
    }
}

pub fn cannot_read(path: &Path, error: &io::Error) -> String {
    let fix = match error.kind() {
        io::ErrorKind::PermissionDenied => {
            ". Run as a user that may read it: the kubelet's logs belong to root, some to root's group too"
        }
        _ => "",
    };
    format!("cannot read {}: {error}{fix}", path.display())
}

#[derive(Default)]
pub struct Files {
    /// Oldest first.
    tracked: Vec<Tracked>,
    duplicates: Vec<Duplicate>,
    /// A listed file could not be placed yet, so the next scan must list again.
    is_undecided: bool,
    /// The files before this one have been read as far as the last scan saw.
    next: usize,
    /// Saved positions no longer describe the disk well enough to restart from.
    pub needs_save: bool,
    pub losses: Vec<Loss>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

impl Files {
    fn present(&self) -> impl DoubleEndedIterator<Item = &Tracked> {
        self.tracked
            .iter()
            .filter(|tracked| tracked.content.is_some())
    }

    pub fn is_new(&self) -> bool {
        self.tracked.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = FileId> {
        self.present().map(|tracked| tracked.id)
    }

    pub fn newest(&self) -> Option<&Path> {
        self.present().next_back().map(|tracked| &*tracked.path)
    }

    pub fn unread(&self) -> u64 {
        self.present().map(Tracked::unread).sum()
    }

    pub fn has_packed(&self) -> bool {
        self.present().any(|tracked| {
            tracked
                .content
                .as_ref()
                .is_some_and(|content| content.is_packed)
        })
    }

    /// When any of the files last changed.
    pub fn changed(&self) -> Option<Nanos> {
        self.present().map(|tracked| tracked.changed).max()
    }

    /// The start of the oldest file that has any text, and when that file last changed.
    pub fn beginning(&mut self, is_enough: impl Fn(&[u8]) -> bool) -> Option<(Vec<u8>, Nanos)> {
        let tracked = self
            .tracked
            .iter_mut()
            .find(|tracked| tracked.content.is_some() && !tracked.head.is_empty())?;
        let content = tracked.content.as_mut()?;
        let length = if content.is_packed {
            DATING_BYTES
        } else {
            DATING_BYTES.min(content.metadata.len() as usize)
        };
        let first =
            Some(content.bytes_at(0, length.min(CHUNK_BYTES))).filter(|bytes| is_enough(bytes));
        let bytes = first.unwrap_or_else(|| content.bytes_at(0, length));
        content.rest();
        Some((bytes, tracked.changed))
    }

    /// Reads one chunk. Returns 0 once all that the last scan saw has been read.
    pub fn read(&mut self, buffer: &mut [u8], now: Nanos, out: &mut impl FnMut(Line<'_>)) -> usize {
        while self.next < self.tracked.len() {
            let count = self.read_file(self.next, buffer, now, out);
            if count > 0 {
                return count;
            }
            let can_go_on = self.leave(self.next, now, out);
            self.next = if can_go_on {
                self.next + 1
            } else {
                self.tracked.len()
            };
        }
        0
    }

    /// Reads one chunk of a file that is deleted and open only for its unread rest. Returns 0 if there is none.
    pub fn read_deleted(
        &mut self,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> usize {
        let is_doomed = |tracked: &Tracked| {
            tracked.is_deleted() && now - tracked.changed >= SETTLED && tracked.unread() > 0
        };
        while let Some(index) = self.tracked.iter().position(is_doomed) {
            match self.read_file(index, buffer, now, out) {
                0 if self.tracked[index].unread() == 0 => {}
                count => return count,
            }
        }
        0
    }

    fn read_file(
        &mut self,
        index: usize,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> usize {
        let tracked = &mut self.tracked[index];
        let count = tracked.read(buffer, now, out).unwrap_or_else(|error| {
            // A failing disk fails again at each look.
            if !std::mem::replace(&mut tracked.is_mourned, true) {
                self.losses.push(Loss {
                    path: tracked.path.clone(),
                    error: Some(error),
                });
            }
            0
        });
        if count > 0 && tracked.is_sealed {
            (tracked.is_sealed, tracked.was_written_late, self.needs_save) = (false, true, true);
        }
        count
    }

    /// Deals with the end of a file. Returns whether the files after it can be read now.
    fn leave(&mut self, index: usize, now: Nanos, out: &mut impl FnMut(Line<'_>)) -> bool {
        let (tracked, later) = self.tracked[index..]
            .split_first_mut()
            .expect("the index is in range");
        let is_packed = tracked
            .content
            .as_ref()
            .is_some_and(|content| content.is_packed);
        if tracked.unread() > 0 && !tracked.is_mourned {
            // It was truncated during the read, or is still being zipped. Its rest comes before the later files.
            self.is_undecided = true;
            return false;
        }
        let quiet = now - tracked.changed;
        let is_newest = !later.iter().any(|later| later.content.is_some());
        if tracked.lines.is_within_line() {
            let successor = later
                .iter_mut()
                .find(|later| later.content.is_some() && !later.head.is_empty());
            match successor
                .filter(|successor| successor.offset == 0)
                .map(|successor| {
                    (
                        first_line(&successor.head).map(Lines::is_continuation),
                        successor,
                    )
                }) {
                Some((Some(true), successor)) => {
                    successor.lines = std::mem::take(&mut tracked.lines)
                }
                Some((None, successor)) if now - successor.changed < ABANDONED => return false,
                _ if quiet >= ABANDONED || tracked.lines.ends_a_block() => {
                    tracked.lines.end_line(out)
                }
                _ if (tracked.is_mourned || is_packed || tracked.is_short_copy) && !is_newest => {
                    tracked.lines.end_line(out)
                }
                _ => {}
            }
        }
        if tracked.content.is_some() && (!is_newest || tracked.is_deleted()) {
            let is_sealed = !tracked.was_written_late || quiet >= SETTLED;
            self.needs_save |= std::mem::replace(&mut tracked.is_sealed, is_sealed) != is_sealed;
        }
        true
    }
}

impl Files {
    pub fn save(&self) -> Vec<crate::checkpoint::FilePosition> {
        self.tracked.iter().map(Tracked::save).collect()
    }

    pub fn restore(positions: Vec<crate::checkpoint::FilePosition>) -> Self {
        Self {
            tracked: positions.into_iter().map(Tracked::restore).collect(),
            ..Self::default()
        }
    }
}
