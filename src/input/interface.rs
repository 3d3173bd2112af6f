//! What the engine needs from anything that holds a log.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::files::FileId;
use super::source::Source;
use crate::checkpoint::Position;
use crate::decode::Line;
use crate::time::Nanos;

/// The text of one log. An input that is read once, to its end, needs only the first five methods.
pub trait Input: Send {
    /// The start of the text, which is searched for a date with a year. `None` while there is none.
    /// The input may stop looking as soon as `is_enough` holds.
    fn beginning(&mut self, is_enough: &dyn Fn(&[u8]) -> bool, now: Nanos) -> Option<Beginning>;

    /// Reads one chunk into the buffer and hands on its lines. Returns how many bytes it had, which
    /// is 0 once all that the last poll saw has been read.
    fn read(&mut self, buffer: &mut [u8], now: Nanos, out: &mut dyn FnMut(Line<'_>)) -> usize;

    /// Roughly how many bytes that the last poll saw are unread. It is 0 only if none are.
    fn unread(&self) -> u64;

    /// For how long nothing has been written. It is `FOREVER` when nothing more can come.
    fn quiet(&self, now: Nanos) -> Nanos;

    /// Describes the text that was lost since the last call.
    fn take_losses(&mut self) -> Vec<String>;

    /// Which of its files the next `read` takes text from, counting those that have any. A read
    /// never spans two files.
    fn file_number(&self) -> usize {
        0
    }

    /// Looks for new text. `claimed` holds the files that any input reads, and gains those that
    /// this one takes.
    fn poll(&mut self, _claimed: &mut HashSet<FileId>, _now: Nanos) {}

    /// The exporter is stopping. An input that cannot be read again should end with the next poll.
    fn stop(&mut self) {}

    /// Where to go on after a restart.
    fn position(&self) -> Position {
        Position::Beginning
    }

    /// Whether something has happened since the last call after which an older position would no
    /// longer give the same result, such as a rotation.
    fn take_needs_save(&mut self) -> bool {
        false
    }

    /// The files on disk behind the input.
    fn files(&self) -> FileStatus<'_> {
        FileStatus::default()
    }

    /// Takes what a later search found of the log's files.
    fn relocate(&mut self, _found: &Source) {}

    /// Like `read`, but reads only files that are deleted and that this input alone keeps on disk.
    fn read_deleted(
        &mut self,
        _buffer: &mut [u8],
        _now: Nanos,
        _out: &mut dyn FnMut(Line<'_>),
    ) -> usize {
        0
    }
}

pub struct Beginning {
    pub text: Vec<u8>,
    /// When the file that holds the text last changed.
    pub modified: Nanos,
}

#[derive(Default)]
pub struct FileStatus<'a> {
    pub open: Vec<FileId>,
    pub newest: Option<&'a Path>,
    pub unreadable: &'a [(PathBuf, io::Error)],
    /// Of two inputs that lead to one file, the one with the lower number gets it.
    pub precedence: u8,
}
