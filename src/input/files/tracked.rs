//! One file's text and how far it has been read. The text may move to another file: a copy, or a gzip of it.

use std::io;
use std::path::PathBuf;

use super::content::{Content, FileId, MARK_BYTES, begin_alike, extend_mark};
use crate::decode::{Line, Lines};
use crate::time::{Nanos, SECOND};

/// A file that has not changed for this long is no longer being copied, zipped or written after its deletion.
pub const SETTLED: Nanos = 5 * SECOND;

#[derive(Default)]
pub struct Tracked {
    /// Where it was last seen.
    pub path: PathBuf,
    pub id: FileId,
    pub head: Vec<u8>,
    /// Into the text, after unpacking.
    pub offset: u64,
    /// The bytes before `offset`.
    tail: Vec<u8>,
    pub lines: Lines,
    /// The size of the packed file that was read to its end.
    unpacked_size: Option<u64>,
    /// The file is a copy that was made before the last bytes that were read from the original.
    pub is_short_copy: bool,
    /// It has been read to its end and no more is expected, so losing it would lose nothing.
    pub is_sealed: bool,
    /// It grew after it was sealed.
    pub was_written_late: bool,
    /// Its file is gone, and that has been accounted for.
    pub is_mourned: bool,
    /// `None` while no file is known to hold the text.
    pub content: Option<Content>,
    /// When it last changed, was deleted, or went missing.
    pub changed: Nanos,
    /// The folder listing that last held it had it at this place.
    pub rank: Option<usize>,
}

#[derive(PartialEq, Eq)]
pub enum Fit {
    Whole,
    /// It begins alike, but ends before the offset.
    Short,
    None,
}

impl Tracked {
    pub fn attach(&mut self, path: PathBuf, content: Content, head: Vec<u8>, now: Nanos) {
        self.changed = content.modified().min(now);
        self.unpacked_size = self
            .unpacked_size
            .filter(|&size| content.id() == self.id && size == content.metadata.len());
        (self.path, self.id, self.head, self.is_mourned) = (path, content.id(), head, false);
        self.content = Some(content);
    }

    /// Whether this text is in the file.
    pub fn fit(&self, content: &mut Content, head: &[u8]) -> Fit {
        let is_same_file = content.id() == self.id;
        if self.head.is_empty() || !begin_alike(&self.head, head) {
            return if self.head.is_empty() && is_same_file {
                Fit::Whole
            } else {
                Fit::None
            };
        }
        if is_same_file && self.unpacked_size == Some(content.metadata.len()) {
            return Fit::Whole;
        }
        let found = content.bytes_at(self.offset - self.tail.len() as u64, self.tail.len());
        if found == self.tail && head.len() >= self.head.len() {
            Fit::Whole
        } else if self.tail.starts_with(&found) {
            if is_same_file && self.is_short_copy {
                Fit::Whole
            } else {
                Fit::Short
            }
        } else {
            Fit::None
        }
    }

    /// Looks at the file again. Returns `false`, and lets it go, if it no longer holds this text.
    pub fn verify(&mut self, now: Nanos) -> bool {
        let Some(mut content) = self.content.take() else {
            return true;
        };
        let before = (content.version(), content.is_deleted());
        content.refresh();
        // File times are coarse, so a file that changed lately may have changed again unseen.
        let has_changed = before != (content.version(), content.is_deleted());
        if has_changed || (!content.is_packed && now - self.changed < SETTLED) {
            self.changed = if has_changed { now } else { self.changed };
            let head = content.head();
            if self.fit(&mut content, &head) != Fit::Whole {
                self.changed = now;
                return false;
            }
            self.head = head;
        }
        self.content = Some(content);
        true
    }

    /// As of the last look. For a packed file, its size on disk.
    pub fn unread(&self) -> u64 {
        match &self.content {
            Some(content) if !content.is_packed => {
                content.metadata.len().saturating_sub(self.offset)
            }
            Some(content) if self.unpacked_size != Some(content.metadata.len()) => {
                content.metadata.len()
            }
            _ => 0,
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.content.as_ref().is_some_and(Content::is_deleted)
    }

    /// Reads on, to at most the size last seen. Returns 0 at the end, or if the text is no longer there.
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> io::Result<usize> {
        let unread = self.unread();
        let Some(content) = self.content.as_mut().filter(|_| unread > 0) else {
            return Ok(0);
        };
        let bytes = if content.is_packed {
            match content.read_at(buffer, self.offset) {
                Ok(count @ 1..) => &buffer[..count],
                Err(error)
                    if error.kind() == io::ErrorKind::UnexpectedEof
                        && now - self.changed < SETTLED =>
                {
                    return Ok(0);
                }
                end => {
                    self.unpacked_size = Some(content.metadata.len());
                    return end;
                }
            }
        } else {
            // Reading the last bytes again, in the same call, shows a file that was truncated and has regrown.
            let wanted = buffer
                .len()
                .min(self.tail.len().saturating_add(unread as usize));
            let count =
                content.read_at(&mut buffer[..wanted], self.offset - self.tail.len() as u64)?;
            // At its start only the head can show that.
            let is_same_text =
                self.offset > MARK_BYTES as u64 || begin_alike(&self.head, &buffer[..count]);
            buffer[..count]
                .strip_prefix(&*self.tail)
                .filter(|_| is_same_text)
                .unwrap_or_default()
        };
        self.lines.feed(bytes, out);
        self.offset += bytes.len() as u64;
        extend_mark(&mut self.tail, bytes);
        Ok(bytes.len())
    }
}

impl Tracked {
    pub fn save(&self) -> crate::checkpoint::FilePosition {
        use crate::checkpoint::FileStage::*;
        let stage = match (self.is_sealed, self.was_written_late) {
            (false, false) => Active,
            (true, false) => Finished,
            (false, true) => WrittenLate,
            (true, true) => FinishedLate,
        };
        crate::checkpoint::FilePosition {
            path: self.path.clone(),
            device: self.id.0,
            inode: self.id.1,
            head: self.head.clone(),
            tail: self.tail.clone(),
            offset: self.offset,
            finished_size: self.unpacked_size,
            stage,
            is_short_copy: self.is_short_copy,
            is_gone: self.is_mourned,
            line: self.lines.save(),
        }
    }

    pub fn restore(saved: crate::checkpoint::FilePosition) -> Self {
        use crate::checkpoint::FileStage::*;
        Self {
            path: saved.path,
            id: (saved.device, saved.inode),
            head: saved.head,
            tail: saved.tail,
            offset: saved.offset,
            unpacked_size: saved.finished_size,
            is_sealed: matches!(saved.stage, Finished | FinishedLate),
            was_written_late: matches!(saved.stage, WrittenLate | FinishedLate),
            is_short_copy: saved.is_short_copy,
            is_mourned: saved.is_gone,
            lines: Lines::restore(saved.line),
            ..Self::default()
        }
    }
}
