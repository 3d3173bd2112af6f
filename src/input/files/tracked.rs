//! One text and how far it has been read. The text may move to another file, such as a copy.

use std::io;
use std::path::PathBuf;

use super::content::Content;
use super::fingerprint::{FINGERPRINT_BYTES, Fingerprint, Fit, begin_alike};
use super::state::{Extent, FileId, SETTLED, State, Status};
use crate::checkpoint::FilePosition;
use crate::decode::{Line, Lines};
use crate::time::Nanos;

/// A file that has just been opened.
pub struct OpenFile {
    pub path: PathBuf,
    /// Its place in the listing, oldest first. A file that was found by its inode has none.
    pub rank: Option<usize>,
    pub content: Content,
    pub head: Vec<u8>,
}

#[derive(Default)]
pub struct Tracked {
    pub state: State,
    /// Where the file was last seen.
    pub path: PathBuf,
    pub id: FileId,
    /// The file's place in the last listing.
    pub rank: Option<usize>,
    /// When the file last changed, was deleted, or lost the text.
    pub changed: Nanos,
    pub fingerprint: Fingerprint,
    pub lines: Lines,
    /// The size on disk of a packed file that was read to its end.
    finished_size: Option<u64>,
    /// It is there exactly while the state is open. Only `attach` and `detach` change either.
    content: Option<Content>,
}

impl Tracked {
    pub fn save(&self) -> FilePosition {
        let (device, inode) = self.id;
        FilePosition {
            path: self.path.clone(),
            device,
            inode,
            head: self.fingerprint.head.clone(),
            tail: self.fingerprint.tail.clone(),
            offset: self.fingerprint.offset,
            finished_size: self.finished_size,
            stage: self.state.stage(),
            is_short_copy: self.state.extent() == Extent::Short,
            is_gone: self.state.is_given_up(),
            line: self.lines.save(),
        }
    }

    pub fn restore(position: FilePosition) -> Self {
        Self {
            state: State::restore(&position),
            path: position.path,
            id: (position.device, position.inode),
            fingerprint: Fingerprint {
                head: position.head,
                tail: position.tail,
                offset: position.offset,
            },
            lines: Lines::restore(position.line),
            finished_size: position.finished_size,
            ..Self::default()
        }
    }

    pub fn status(&self) -> Status {
        let content = self.content.as_ref();
        Status {
            state: self.state,
            id: self.id,
            offset: self.fingerprint.offset,
            unread: self.unread(),
            changed: self.changed,
            has_text: !self.fingerprint.head.is_empty(),
            is_within_line: self.lines.is_within_line(),
            is_listed: self.rank.is_some(),
            is_deleted: content.is_some_and(Content::is_deleted),
            is_packed: content.is_some_and(Content::is_packed),
        }
    }

    pub fn content(&mut self) -> Option<&mut Content> {
        self.content.as_mut()
    }

    pub fn has_open_text(&self) -> bool {
        self.state.is_open() && !self.fingerprint.head.is_empty()
    }

    /// As of the last look. For a packed file it is the whole size on disk.
    pub fn unread(&self) -> u64 {
        match &self.content {
            None => 0,
            Some(content) if self.has_finished(content) => 0,
            Some(content) if content.is_packed() => content.size(),
            Some(content) => content.size().saturating_sub(self.fingerprint.offset),
        }
    }

    /// Whether this is the very packed file that was read to its end.
    fn has_finished(&self, content: &Content) -> bool {
        content.is_packed() && content.id() == self.id && self.finished_size == Some(content.size())
    }

    /// Goes on in this file, from the same offset.
    pub fn attach(&mut self, file: OpenFile, extent: Extent, now: Nanos) {
        if !self.has_finished(&file.content) {
            self.finished_size = None;
        }
        self.path = file.path;
        self.id = file.content.id();
        self.rank = file.rank;
        self.changed = file.content.modified().min(now);
        self.fingerprint.head = file.head;
        self.content = Some(file.content);
        self.state.attach(extent);
    }

    /// Closes the file, and keeps the position.
    pub fn detach(&mut self) {
        self.content = None;
        self.state.detach();
    }

    /// Compares a file, which begins with `head`, with this text.
    pub fn fit(&self, content: &mut Content, head: &[u8]) -> Fit {
        let is_own_file = content.id() == self.id;
        if is_own_file && self.fingerprint.head.is_empty() {
            return Fit::Whole;
        }
        // This spares unpacking every old rotation at each start.
        if self.has_finished(content) && begin_alike(&self.fingerprint.head, head) {
            return Fit::Whole;
        }
        match content.fit(head, &self.fingerprint) {
            Fit::Short if is_own_file && self.state.extent() == Extent::Short => Fit::Whole,
            fit => fit,
        }
    }

    /// Looks at the open file again, and detaches it if it no longer holds this text.
    pub fn verify(&mut self, now: Nanos) {
        let Some(mut content) = self.content.take() else {
            return;
        };
        let before = content.version();
        content.refresh();
        let has_changed = content.version() != before;
        if has_changed {
            self.changed = now;
        }
        // File times are coarse, so a file that changed lately may have changed again unseen.
        let may_have_changed = !content.is_packed() && now - self.changed < SETTLED;
        if has_changed || may_have_changed {
            let head = content.head();
            if self.fit(&mut content, &head) != Fit::Whole {
                self.changed = now;
                self.detach();
                return;
            }
            self.fingerprint.head = head;
        }
        self.content = Some(content);
    }

    /// Reads one chunk. Returns 0 at the end, or if the text is no longer in the file.
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> io::Result<usize> {
        let status = self.status();
        let Some(content) = &mut self.content else {
            return Ok(0);
        };
        if status.unread == 0 {
            return Ok(0);
        }
        let bytes = if status.is_packed {
            let result = content.read_at(buffer, status.offset);
            if is_cut_short(&result) && !status.is_settled(now) {
                // The file is still being compressed.
                return Ok(0);
            }
            if !matches!(result, Ok(1..)) {
                self.finished_size = Some(content.size());
            }
            &buffer[..result?]
        } else {
            read_plain(content, &self.fingerprint, buffer)?
        };
        self.lines.feed(bytes, out);
        self.fingerprint.advance(bytes);
        Ok(bytes.len())
    }
}

fn is_cut_short(result: &io::Result<usize>) -> bool {
    matches!(result, Err(error) if error.kind() == io::ErrorKind::UnexpectedEof)
}

/// The bytes after the position, up to the size last seen.
///
/// The file may have been truncated and have regrown since the scan. Reading the tail again, in the
/// same system call, shows that. At the start of a file only the head can show it.
fn read_plain<'a>(
    content: &mut Content,
    position: &Fingerprint,
    buffer: &'a mut [u8],
) -> io::Result<&'a [u8]> {
    let start = position.tail_offset();
    let wanted = (content.size() - start).min(buffer.len() as u64) as usize;
    let count = content.read_at(&mut buffer[..wanted], start)?;
    let bytes = &buffer[..count];
    let includes_head = position.offset <= FINGERPRINT_BYTES as u64;
    if includes_head && !begin_alike(&position.head, bytes) {
        return Ok(&[]);
    }
    Ok(bytes.strip_prefix(&*position.tail).unwrap_or_default())
}
