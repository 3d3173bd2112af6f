//! An open file's text by offset, whether it is stored plain, gzipped or as UTF-16.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use memchr::memchr;

use crate::time::{LATEST, Nanos, SECOND};

/// Device and inode.
pub type FileId = (u64, u64);

/// The start of a file, and the bytes before a position in it, tell it from others, as inodes are reused.
pub const MARK_BYTES: usize = 1024;
const GZIP: [u8; 2] = [0x1f, 0x8b];
const UTF_16: [[u8; 2]; 2] = [[0xff, 0xfe], [0xfe, 0xff]];

pub fn id_of(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

/// Undoes gzip and UTF-16.
pub fn unpack(mut reader: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut magic = Vec::new();
    reader.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = begin_alike(&magic, &GZIP);
    let reader = Cursor::new(magic).chain(reader);
    let bytes: Box<dyn Read + Send> = if is_gzip {
        Box::new(MultiGzDecoder::new(reader))
    } else {
        Box::new(reader)
    };
    Ok(Box::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    ))
}

pub struct Content {
    file: File,
    pub metadata: Metadata,
    pub is_packed: bool,
    /// A packed file is read in order: the reader, and the offset that it has reached.
    stream: Option<(Box<dyn Read + Send>, u64)>,
}

impl Content {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            metadata: file.metadata()?,
            file,
            is_packed: false,
            stream: None,
        })
    }

    pub fn id(&self) -> FileId {
        id_of(&self.metadata)
    }

    /// Its size and the time of its last change.
    pub fn version(&self) -> (u64, Nanos) {
        (self.metadata.len(), self.modified())
    }

    pub fn modified(&self) -> Nanos {
        self.metadata.mtime().clamp(0, LATEST / SECOND) * SECOND + self.metadata.mtime_nsec()
    }

    pub fn refresh(&mut self) {
        if let Ok(metadata) = self.file.metadata() {
            self.metadata = metadata;
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.metadata.nlink() == 0
    }

    /// Frees the decompressor.
    pub fn rest(&mut self) {
        self.stream = None;
    }

    /// Reads at least one byte, unless the text ends at `offset` or before.
    pub fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if !self.is_packed {
            return self.file.read_at(buffer, offset);
        }
        let (mut reader, mut reached) =
            match self.stream.take().filter(|(_, reached)| *reached <= offset) {
                Some(stream) => stream,
                None => {
                    let mut file = self.file.try_clone()?;
                    file.rewind()?;
                    (unpack(file)?, 0)
                }
            };
        reached += io::copy(&mut reader.by_ref().take(offset - reached), &mut io::sink())?;
        let count = if reached == offset {
            reader.read(buffer)?
        } else {
            0
        };
        self.stream = (count > 0).then_some((reader, reached + count as u64));
        Ok(count)
    }

    /// As many of these bytes as can be read.
    pub fn bytes_at(&mut self, offset: u64, length: usize) -> Vec<u8> {
        let (mut bytes, mut filled) = (vec![0; length], 0);
        while filled < length
            && let Ok(count @ 1..) = self.read_at(&mut bytes[filled..], offset + filled as u64)
        {
            filled += count;
        }
        bytes.truncate(filled);
        bytes
    }

    /// The start of the text. Looking at it also settles how the file is stored.
    pub fn head(&mut self) -> Vec<u8> {
        let mut magic = [0; 2];
        let count = self.file.read_at(&mut magic, 0).unwrap_or(0);
        self.is_packed = begin_alike(&magic[..count], &GZIP) || UTF_16.contains(&magic);
        let head = self.bytes_at(0, MARK_BYTES);
        self.rest();
        head
    }

    /// Whether all of this text stands at the start of the other, judged by its last bytes. Compare heads first.
    pub fn is_within(&mut self, other: &mut Self) -> bool {
        let mut end = if self.is_packed {
            0
        } else {
            self.metadata.len().saturating_sub(MARK_BYTES as u64)
        };
        let (mut buffer, mut tail) = (vec![0; 64 << 10], Vec::new());
        while let Ok(count @ 1..) = self.read_at(&mut buffer, end) {
            end += count as u64;
            extend_mark(&mut tail, &buffer[..count]);
        }
        let is_within = tail == other.bytes_at(end - tail.len() as u64, tail.len());
        self.rest();
        other.rest();
        is_within
    }
}

/// Keeps the last bytes of a text as it goes on.
pub fn extend_mark(mark: &mut Vec<u8>, bytes: &[u8]) {
    mark.extend_from_slice(&bytes[bytes.len().saturating_sub(MARK_BYTES)..]);
    mark.drain(..mark.len().saturating_sub(MARK_BYTES));
}

/// Whether one of two heads is the start of the other.
pub fn begin_alike(one: &[u8], other: &[u8]) -> bool {
    !one.is_empty() && !other.is_empty() && (one.starts_with(other) || other.starts_with(one))
}

/// The first line, once all of it is there or it fills the head.
pub fn first_line(head: &[u8]) -> Option<&[u8]> {
    memchr(b'\n', head)
        .map(|end| &head[..end])
        .or((head.len() == MARK_BYTES).then_some(head))
}
