//! Container runtimes split long lines into pieces. This reads the CRI envelope, and joins pieces of any kind.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::limits::{RECORD_BYTES, SPLIT_RECORDS};
use crate::model::Origin;
use crate::text::clip;
use crate::text::scan::Window;

/// The CRI envelope as a regular expression, to find it behind a prefix.
pub const CRI_PATTERN: &str =
    r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-][\d:]{4,5}) std(?:err|out) [FP]";

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub time: &'a str,
    pub is_stdout: bool,
    pub is_last: bool,
    pub text: &'a str,
}

/// `2024-07-30T03:05:19.79844345Z stderr P text`
#[inline(always)]
pub fn parse_cri(line: &str) -> Option<Piece<'_>> {
    let bytes = line.as_bytes();
    let end = 20
        + Window::<1>::new(bytes.get(20..)?)
            .equal(b' ')
            .trailing_zeros() as usize;
    let (stream, tag) = (bytes.get(end..end + 8)?, bytes.get(end + 8)?);
    let is_stdout = stream == b" stdout ";
    if end > 35
        || bytes[10] != b'T'
        || !(is_stdout || stream == b" stderr ")
        || !matches!(tag, b'F' | b'P')
    {
        return None;
    }
    let text = &line[end + 9..];
    Some(Piece {
        time: &line[..end],
        is_stdout,
        is_last: *tag == b'F',
        text: text.strip_prefix(' ').unwrap_or(text),
    })
}

/// A record whose last piece has not come yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    name: CompactString,
    is_pod: bool,
    is_foreign: bool,
    is_stdout: bool,
    pub time: String,
    pub text: String,
    pub is_oversized: bool,
}

impl Joined {
    pub fn origin(&self) -> Origin<'_> {
        Origin {
            name: &self.name,
            is_pod: self.is_pod,
            is_foreign: self.is_foreign,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pieces(Vec<Joined>);

impl Pieces {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns a record that is complete, or that has to make room.
    pub fn add(&mut self, origin: Origin<'_>, piece: Piece<'_>) -> Option<Joined> {
        let mut joined = self
            .take(origin, piece.is_stdout)
            .unwrap_or_else(|| Joined {
                name: origin.name.into(),
                is_pod: origin.is_pod,
                is_foreign: origin.is_foreign,
                is_stdout: piece.is_stdout,
                time: piece.time.into(),
                text: String::new(),
                is_oversized: false,
            });
        let held: usize = self.0.iter().map(|other| other.text.len()).sum();
        let room = if joined.is_oversized {
            0
        } else {
            RECORD_BYTES.saturating_sub(held + joined.text.len())
        };
        joined.is_oversized |= piece.text.len() > room;
        joined.text.push_str(clip(piece.text, room));
        if piece.is_last {
            return Some(joined);
        }
        self.0.push(joined);
        (self.0.len() > SPLIT_RECORDS).then(|| self.0.remove(0))
    }

    pub fn take(&mut self, origin: Origin<'_>, is_stdout: bool) -> Option<Joined> {
        let at = self
            .0
            .iter()
            .position(|joined| joined.name == origin.name && joined.is_stdout == is_stdout)?;
        Some(self.0.remove(at))
    }

    pub fn take_all(&mut self) -> Vec<Joined> {
        std::mem::take(&mut self.0)
    }
}
