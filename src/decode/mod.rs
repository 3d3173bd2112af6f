//! Bytes to records. Three mechanisms cover every form: skip a prefix, unwrap a quoted, JSON or CSV message, and
//! join pieces. They nest in any order.

mod audit;
mod csv;
mod document;
mod export;
mod json;
mod klog;
mod klog_json;
mod lines;
mod pieces;
mod prefix;
mod pretty;

use serde::{Deserialize, Serialize};

pub use lines::{Line, Lines};

use self::export::{Entry, Part};
use self::json::Object;
use self::pieces::{Joined, Piece, Pieces};
use self::pretty::Pretty;
use crate::limits::ENVELOPE_DEPTH;
use crate::model::{EnvelopeTime, Message, Origin, Record, Stamp};
use crate::text::programs;
use crate::text::{split_quoted, unescape};

/// Takes records.
pub trait Records {
    fn record(&mut self, origin: &Origin<'_>, record: Record<'_>);
}

/// What the envelopes opened so far have said.
#[derive(Clone, Copy)]
struct Envelope<'a> {
    origin: Origin<'a>,
    time: EnvelopeTime<'a>,
    depth: u8,
}

static TOP: Envelope<'_> = Envelope {
    origin: Origin::UNNAMED,
    time: EnvelopeTime::Unknown,
    depth: 0,
};

impl<'a> Envelope<'a> {
    fn set_pod(&mut self, name: &'a str) {
        self.origin = Origin {
            name,
            is_pod: true,
            is_foreign: programs::is_foreign(name),
        };
    }

    fn set_host(&mut self, name: &'a str) {
        if !self.origin.is_pod {
            self.origin.name = name;
        }
    }

    fn inner(self) -> Option<Self> {
        (self.depth < ENVELOPE_DEPTH).then_some(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decoder {
    pieces: Pieces,
    pretty: Pretty,
    table: Option<csv::Table>,
    /// Inside a `key=<` value, whose lines start with a tab and may quote anything.
    is_within_value: bool,
    /// Every line starts with a tab, so there it marks nothing.
    is_tab_indented: bool,
    #[serde(skip)]
    splitter: csv::Splitter,
    #[serde(skip)]
    buffer: String,
}

impl Decoder {
    #[inline]
    pub fn line(&mut self, line: Line<'_>, out: &mut impl Records) {
        let line = match line {
            Line::Whole("") => return,
            Line::Whole(line) => line.strip_suffix('\r').unwrap_or(line),
            Line::Oversized(start) => {
                out.record(&Origin::UNNAMED, Record::Oversized);
                start
            }
        };
        if self.pretty.is_open() || self.table.is_some() {
            self.line_of_document(line, out);
        } else {
            self.text(line, &TOP, out);
        }
    }

    /// Hands on what still waits for its rest.
    pub fn flush(&mut self, out: &mut impl Records) {
        for joined in self.pieces.take_all() {
            self.joined(&joined, 1, out);
        }
        if let Some(row) = self
            .table
            .as_mut()
            .filter(|table| table.is_within_row())
            .map(csv::Table::take)
        {
            self.row(&row, out);
        }
    }

    /// Decodes a line, or accounts for it.
    #[inline(always)]
    fn text(&mut self, text: &str, envelope: &Envelope<'_>, out: &mut impl Records) {
        if self.plain(text, &envelope.origin, envelope.time, out) {
            return;
        }
        match pieces::parse_cri(text).filter(|piece| piece.is_last && self.pieces.is_empty()) {
            Some(piece) => {
                let time = EnvelopeTime::Text(piece.time);
                if !self.plain(piece.text, &envelope.origin, time, out) {
                    self.unusual(piece.text, Envelope { time, ..*envelope }, out);
                }
            }
            None => self.unusual(text, *envelope, out),
        }
    }

    /// The apiserver's own text, which nearly every line is.
    #[inline(always)]
    fn plain(
        &mut self,
        text: &str,
        origin: &Origin<'_>,
        time: EnvelopeTime<'_>,
        out: &mut impl Records,
    ) -> bool {
        if text.starts_with("Trace[") {
            out.record(origin, Record::TraceLine(text.trim_ascii_end()));
        } else if let Some(message) = klog::parse(text.trim_ascii_end(), time) {
            self.is_within_value = text.ends_with("=<");
            out.record(origin, Record::Message(&message));
        } else {
            return false;
        }
        true
    }

    #[inline(never)]
    fn unusual(&mut self, text: &str, envelope: Envelope<'_>, out: &mut impl Records) {
        if let Some(unmarked) = text.strip_prefix('\u{feff}') {
            return self.text(unmarked.trim_start_matches('\u{feff}'), &envelope, out);
        }
        if text.contains('\x1b') && envelope.depth == 0 && !text.starts_with('{') {
            // stern and journalctl colour their prefixes.
            let inner = Envelope {
                depth: 1,
                ..envelope
            };
            return self.text(&anstream::adapter::strip_str(text).to_string(), &inner, out);
        }
        let bare = text.trim_ascii();
        if self.is_within_value
            && !self.is_tab_indented
            && (text.starts_with('\t') || text.starts_with(" >"))
        {
            self.is_within_value = text.starts_with('\t') || bare.ends_with("=<");
            return;
        }
        let is_understood = self.enveloped(text, envelope, out)
            || self.prefixed(text, envelope, out)
            || (envelope.depth == 0 && self.opens_document(text))
            || is_filler(bare)
            || self.is_within_value;
        if !is_understood {
            out.record(&Origin::UNNAMED, Record::Unrecognized(bare));
        }
    }

    /// Text that starts with an envelope, or with the Go runtime's last words.
    fn enveloped(&mut self, text: &str, envelope: Envelope<'_>, out: &mut impl Records) -> bool {
        let Some(inner) = envelope.inner() else {
            return false;
        };
        if text.starts_with('{') {
            Object::parse(text).is_some_and(|object| self.object(&object, inner, out))
        } else if is_list_of_entries(text) {
            self.list(text, inner, out)
        } else if let Some(piece) = pieces::parse_cri(text) {
            self.piece(piece, inner, out);
            true
        } else if text.starts_with("panic: ") || text.starts_with("fatal error: ") {
            out.record(&envelope.origin, Record::Crash);
            true
        } else {
            false
        }
    }

    /// Text with a record somewhere in it, perhaps quoted.
    fn prefixed(&mut self, text: &str, envelope: Envelope<'_>, out: &mut impl Records) -> bool {
        let Some(outer) = envelope.inner() else {
            return false;
        };
        for start in prefix::record_starts(text).filter(|&start| start > 0) {
            let (before, record) = text.split_at(start);
            let mut envelope = outer;
            prefix::read(before, &mut envelope);
            let is_understood = match before
                .strip_suffix('"')
                .map(|rest| rest.bytes().last().unwrap_or(b','))
            {
                Some(delimiter) if csv::DELIMITERS.contains(&delimiter) => {
                    let cells = self.splitter.cells(&text[start - 1..], delimiter);
                    cells
                        .first()
                        .is_some_and(|cell| self.message(cell, envelope, out))
                }
                Some(_) => {
                    let (escaped, suffix) = split_quoted(record);
                    prefix::read_suffix(suffix, &mut envelope);
                    self.message(&unescape(escaped), envelope, out)
                }
                // Such words are common inside other lines, so only a whole prefix may stand before them.
                None if record.starts_with(['p', 'f']) && !prefix::is_whole(before) => false,
                None => {
                    self.plain(record, &envelope.origin, envelope.time, out)
                        || self.enveloped(record, envelope, out)
                }
            };
            if is_understood {
                self.is_tab_indented = before.starts_with('\t');
                return true;
            }
        }
        false
    }

    /// An unwrapped message, which may hold several lines.
    fn message(&mut self, text: &str, envelope: Envelope<'_>, out: &mut impl Records) -> bool {
        let mut lines = text.trim_ascii().lines();
        let first = lines.next().unwrap_or_default();
        let is_understood = self.plain(first, &envelope.origin, envelope.time, out)
            || self.enveloped(first, envelope, out)
            || self.prefixed(first, envelope, out);
        if is_understood {
            lines.for_each(|line| self.text(line, &envelope, out));
        }
        is_understood
    }

    fn object(
        &mut self,
        object: &Object<'_>,
        envelope: Envelope<'_>,
        out: &mut impl Records,
    ) -> bool {
        // Shippers merge a JSON record's members with their own.
        let pod = object.object("kubernetes").string("pod_name");
        let mut envelope = envelope;
        if !pod.is_empty() {
            envelope.set_pod(&pod);
        }
        if let Some(event) = audit::read(object) {
            out.record(&envelope.origin, Record::Audit(&event));
            return true;
        }
        if klog_json::read(object, &mut self.buffer, |record| {
            out.record(&envelope.origin, record)
        })
        .is_some()
        {
            return true;
        }
        self.entry(&Entry::from_json(object), envelope, out)
            || object
                .members()
                .find(|(_, value)| is_list_of_entries(value))
                .is_some_and(|(_, list)| self.list(list, envelope, out))
    }

    fn list(&mut self, list: &str, envelope: Envelope<'_>, out: &mut impl Records) -> bool {
        json::elements(list)
            .map(|element| self.unusual(element, envelope, out))
            .count()
            > 0
    }

    fn entry(&mut self, entry: &Entry<'_>, envelope: Envelope<'_>, out: &mut impl Records) -> bool {
        let Some(text) = entry.get(Part::Message) else {
            return false;
        };
        let mut envelope = envelope;
        entry.describe(&mut envelope);
        if let Some(file) = entry.get(Part::File).filter(|file| file.ends_with(".go")) {
            // The store has taken klog's header apart.
            let severity = export::severity(entry.get(Part::Severity).unwrap_or_default());
            let stamp = Stamp {
                klog: None,
                envelope: envelope.time,
            };
            if klog::parse(text, envelope.time).is_none() {
                out.record(
                    &envelope.origin,
                    Record::Message(&Message {
                        severity,
                        stamp,
                        file,
                        text: text.trim_end(),
                    }),
                );
                return true;
            }
        }
        if let (Some(stream), EnvelopeTime::Text(time)) = (entry.get(Part::Stream), envelope.time) {
            // Docker ends the last piece with a line break. Shippers that imitate it strip that from whole lines.
            let piece = Piece {
                time,
                is_stdout: stream == "stdout",
                is_last: text.ends_with('\n'),
                text,
            };
            if starts_record(text)
                && let Some(joined) = self.pieces.take(envelope.origin, piece.is_stdout)
            {
                self.joined(&joined, envelope.depth, out);
            }
            self.piece(piece, envelope, out);
            return true;
        }
        self.message(text, envelope, out) || is_filler(text.trim_ascii())
    }

    fn piece(&mut self, piece: Piece<'_>, envelope: Envelope<'_>, out: &mut impl Records) {
        if let Some(joined) = self.pieces.add(envelope.origin, piece) {
            self.joined(&joined, envelope.depth, out);
        }
    }

    fn joined(&mut self, joined: &Joined, depth: u8, out: &mut impl Records) {
        if joined.is_oversized {
            out.record(&joined.origin(), Record::Oversized);
        }
        let envelope = Envelope {
            origin: joined.origin(),
            time: EnvelopeTime::Text(&joined.time),
            depth,
        };
        joined
            .text
            .lines()
            .for_each(|line| self.text(line, &envelope, out));
    }
}

fn is_list_of_entries(text: &str) -> bool {
    text.strip_prefix('[')
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(['{', '[']))
}

fn starts_record(text: &str) -> bool {
    ["Trace[", "{\"ts\":", "{\"level\":", "{\"kind\":\"Event\""]
        .iter()
        .any(|start| text.starts_with(start))
        || klog::parse(text, EnvelopeTime::Unknown).is_some()
}

/// A line that says nothing, or that goes on with the record above it.
fn is_filler(line: &str) -> bool {
    !line.bytes().any(|byte| byte.is_ascii_alphanumeric()) && line.is_ascii()
        || ["[-]", "[+]"].iter().any(|check| line.contains(check))
        || line.starts_with("goroutine ")
}
