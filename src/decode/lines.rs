//! Cuts the bytes of one file into lines of text. How the bytes arrive makes no difference.

use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memchr2, memchr3, memmem, memrchr};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::klog;
use super::pieces::CRI_PATTERN;
use crate::limits::RECORD_BYTES;

/// Where a record starts, in a log whose line breaks may have been collapsed to spaces.
static RECORD_START: LazyLock<Regex> = LazyLock::new(|| {
    let klog = format!(
        r"{} {{0,8}}\d{{1,10}} [\w./-]{{1,99}}:\d{{1,7}}\] ",
        klog::PATTERN
    );
    let pattern = format!(r#"(?-u)(?:{CRI_PATTERN} )?(?:{klog}|\{{"(?:ts|level|kind|log)":)"#);
    Regex::new(&pattern).expect("the pattern is valid")
});
/// More than the longest match of [`RECORD_START`].
const OVERLAP: usize = 256;
/// Text copied from a web page has these for some of its spaces.
const NO_BREAK_SPACE: &str = "\u{a0}";

#[derive(Clone, Copy, Debug)]
pub enum Line<'a> {
    Whole(&'a str),
    /// The start of a line over [`RECORD_BYTES`].
    Oversized(&'a str),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lines {
    /// The line that has not ended yet.
    #[serde(with = "crate::checkpoint::base64")]
    pending: Vec<u8>,
    /// The pending line is oversized, and its start has been handed on.
    is_skipping: bool,
    /// A record had a line to itself. From then on no line is split, so text quoted in one cannot pass for a record.
    has_line_breaks: bool,
    /// Whether the first line ended with a carriage return, with or without a line feed.
    breaks_at_return: Option<bool>,
    /// Records seen in the current line, and how far `pending` was searched for them.
    records: u64,
    searched: usize,
    /// The last of those records is JSON.
    is_in_json: bool,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], out: &mut impl FnMut(Line<'_>)) {
        if self.breaks_at_return.is_none() {
            self.breaks_at_return = memchr2(b'\r', b'\n', bytes).map(|at| bytes[at] == b'\r');
        }
        let line_break = if self.breaks_at_return == Some(true) {
            b'\r'
        } else {
            0
        };
        let is_clean = memchr3(0, line_break, NO_BREAK_SPACE.as_bytes()[1], bytes).is_none();
        // Truncating a file under its writer leaves a hole of NULs.
        if !is_clean && memchr2(0, line_break, bytes).is_some() {
            let kept = bytes
                .iter()
                .filter(|&&byte| byte != 0)
                .map(|&byte| if byte == line_break { b'\n' } else { byte });
            return self.feed(&kept.collect::<Vec<_>>(), out);
        }
        let mut rest = bytes;
        while !self.has_line_breaks || self.is_within_line() {
            let Some(end) = memchr(b'\n', rest) else {
                break;
            };
            self.push(&rest[..end], out);
            self.end_line(out);
            rest = &rest[end + 1..];
        }
        let (whole, tail) = rest.split_at(memrchr(b'\n', rest).map_or(0, |end| end + 1));
        match simdutf8::basic::from_utf8(whole) {
            Ok(text) if is_clean && text.len() <= RECORD_BYTES => {
                let mut start = 0;
                for end in memchr_iter(b'\n', whole) {
                    out(Line::Whole(&text[start..end]));
                    start = end + 1;
                }
            }
            _ => whole
                .split_inclusive(|&byte| byte == b'\n')
                .for_each(|line| emit(&line[..line.len() - 1], out)),
        }
        self.push(tail, out);
    }

    pub fn is_within_line(&self) -> bool {
        !self.pending.is_empty() || self.is_skipping
    }

    /// Whether the line that lacks its line break closes a block, and so is evidently whole.
    pub fn ends_a_block(&self) -> bool {
        self.pending.trim_ascii_end().ends_with(b"s] END")
    }

    /// Whether a file that starts with this line goes on with a line of the file before it.
    pub fn is_continuation(line: &[u8]) -> bool {
        let has = |marker: &str| memmem::find(line, marker.as_bytes()).is_some();
        !(RECORD_START.is_match(line) || has("Trace[") || has(" stderr ") || has(" stdout "))
    }

    /// Ends the current line, at its line break or because none will come.
    pub fn end_line(&mut self, out: &mut impl FnMut(Line<'_>)) {
        if !self.is_skipping && !self.pending.is_empty() {
            emit(&self.pending, out);
        }
        self.has_line_breaks |= self.records == 1;
        self.pending.clear();
        self.pending.shrink_to(4096);
        (self.is_skipping, self.records, self.searched) = (false, 0, 0);
    }

    fn push(&mut self, bytes: &[u8], out: &mut impl FnMut(Line<'_>)) {
        self.pending.extend_from_slice(bytes);
        if !self.has_line_breaks {
            self.split_records(out);
        }
        if self.is_skipping || self.pending.len() > RECORD_BYTES + OVERLAP {
            if !self.is_skipping {
                emit(&self.pending, out);
            }
            self.is_skipping = true;
            self.discard(self.pending.len().saturating_sub(OVERLAP));
        }
    }

    /// Hands on every record of the pending line but its last.
    fn split_records(&mut self, out: &mut impl FnMut(Line<'_>)) {
        let mut start = 0;
        while let Some(found) = RECORD_START.find_at(&self.pending, self.searched) {
            self.searched = found.end();
            let before = &self.pending[..found.start()];
            // JSON may quote records, prefixes and all, so it lasts until its closing brace.
            let is_next = before.last().is_some_and(u8::is_ascii_whitespace)
                && (!self.is_in_json || before.trim_ascii_end().ends_with(b"}"));
            if self.records > 0 && is_next {
                if !std::mem::take(&mut self.is_skipping) {
                    emit(&self.pending[start..found.start()], out);
                }
                start = found.start();
            }
            if self.records == 0 || is_next {
                (self.records, self.is_in_json) =
                    (self.records + 1, found.as_bytes().ends_with(b"\":"));
            }
        }
        self.searched = self
            .searched
            .max(self.pending.len().saturating_sub(OVERLAP - 1));
        self.discard(start);
    }

    fn discard(&mut self, bytes: usize) {
        self.pending.drain(..bytes);
        self.searched = self.searched.saturating_sub(bytes);
    }
}

fn emit(line: &[u8], out: &mut impl FnMut(Line<'_>)) {
    let text = String::from_utf8_lossy(&line[..line.len().min(RECORD_BYTES)]);
    let text = if text.contains(NO_BREAK_SPACE) {
        text.replace(NO_BREAK_SPACE, " ").into()
    } else {
        text
    };
    out(if line.len() > RECORD_BYTES {
        Line::Oversized(&text)
    } else {
        Line::Whole(&text)
    });
}
