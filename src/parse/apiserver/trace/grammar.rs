//! The grammar of the lines of a `Trace[…]` block, from 1.10 on.
//!
//! Fields are printed without escapes and clients choose some of them. Whatever follows the fields
//! is therefore searched for from the end of the line.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use memchr::memmem::Finder;
use memchr::{memrchr, memrchr_iter};
use smallvec::SmallVec;

use crate::model::ItemKind;
use crate::parse::civil::{self, Civil};
use crate::parse::duration::{self, split_digits};
use crate::text::split_quoted;
use crate::time::{LONGEST, MILLI, Nanos, SECOND, from_timestamp, time_of_day};

const LINE_START: &str = "Trace[";
const ID_DIGITS: usize = 16;
const DATE_BYTES: usize = "02-Jan-2027".len();
const CLOCK_BYTES: usize = "(08:52:02.898)".len();
/// Times in a block are printed to the millisecond.
const FRACTION_DIGITS: usize = 3;
/// How many lines that look like headers are tried for a date.
const HEADERS_TO_TRY: usize = 16;

pub struct Header<'a> {
    pub name: &'a str,
    pub fields: &'a str,
    pub start: Start,
    pub duration: Nanos,
    /// The line up to its duration, after which tools may have added text.
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    pub local: Civil,
    /// Only the grammar of up to 1.18 shows the zone.
    pub offset: Option<Nanos>,
}

/// Any line of a block but its header.
#[derive(Debug, PartialEq)]
pub enum Body<'a> {
    Item(ItemLine<'a>),
    /// `[since the start] [since the last step] NAME`, up to 1.18.
    OldStep {
        name: &'a str,
        since_start: Nanos,
        duration: Nanos,
    },
    /// `[total] [total] END`
    End {
        duration: Nanos,
    },
}

/// `---"NAME" FIELDS 12ms (08:52:02.898)` for a step, or the same after `[` for a nested trace.
#[derive(Debug, PartialEq)]
pub struct ItemLine<'a> {
    pub kind: ItemKind,
    pub name: &'a str,
    pub fields: &'a str,
    pub duration: Nanos,
    /// The local time at which a step ended, or a nested trace began.
    pub time_of_day: Nanos,
    /// How many nested traces end with this line, each with a `]`.
    pub closes: usize,
}

/// Remembers the last date of a header, as reading one is slow and the next is mostly the same.
#[derive(Clone, Debug, Default)]
pub struct DateCache {
    text: [u8; DATE_BYTES],
    midnight: Civil,
}

impl DateCache {
    fn midnight(&mut self, text: &[u8; DATE_BYTES]) -> Option<Civil> {
        if *text != self.text {
            let date = Date::strptime("%d-%b-%Y", text).ok()?;
            self.midnight = civil::from_datetime(date.into())?;
            self.text = *text;
        }
        Some(self.midnight)
    }
}

pub fn is_trace(text: &str) -> bool {
    text.starts_with(LINE_START)
}

/// Splits `Trace[ID]: REST` into the id and the rest.
#[inline]
pub fn split_id(line: &str) -> Option<(&str, &str)> {
    let text = line.strip_prefix(LINE_START)?;
    let digits = text.bytes().take(ID_DIGITS).take_while(u8::is_ascii_digit);
    let (id, rest) = text.split_at(digits.count());
    Some((id, rest.strip_prefix("]:")?.trim_ascii_start()))
}

/// Reads `"NAME" FIELDS (START) (total time: 3736ms):`.
pub fn header<'a>(text: &'a str, dates: &mut DateCache) -> Option<Header<'a>> {
    const TOTAL: &str = "(total time: ";
    let (name, rest) = split_quoted(text.strip_prefix('"')?);
    let mut parentheses = memrchr_iter(b'(', rest.as_bytes());
    let total_at = parentheses.find(|&at| rest[at..].starts_with(TOTAL))?;
    let start_at = parentheses.next()?;
    let (duration, _) = duration::parse(&rest[total_at + TOTAL.len()..])?;
    let name_bytes = text.len() - rest.len();
    Some(Header {
        name,
        fields: rest[..start_at].trim_ascii(),
        start: start(&rest.as_bytes()[start_at + 1..total_at], dates)?,
        duration,
        text: &text[..name_bytes + total_at],
    })
}

/// The start of one of the first headers in a raw log, which gives the lines above it their year.
/// It is the median, so that one wild date cannot decide.
pub fn first_header_time(log: &[u8], dates: &mut DateCache) -> Option<Civil> {
    static END: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(") (total time: "));
    let ends = END.find_iter(log).take(HEADERS_TO_TRY);
    let starts = ends.filter_map(|end| {
        let parenthesis = memrchr(b'(', &log[..end])?;
        Some(start(&log[parenthesis + 1..end], dates)?.local)
    });
    let mut starts: SmallVec<[Civil; HEADERS_TO_TRY]> = starts.collect();
    starts.sort_unstable();
    starts.get(starts.len() / 2).copied()
}

/// Reads `02-Jan-2027 08:52:02.898`.
fn start(text: &[u8], dates: &mut DateCache) -> Option<Start> {
    if let Some(time) = text.strip_prefix(b"started: ") {
        return old_start(time);
    }
    let (date, rest) = text.split_first_chunk()?;
    let time = time_of_day::<FRACTION_DIGITS>(rest.get(1..)?)?;
    Some(Start {
        local: dates.midnight(date)? + time,
        offset: None,
    })
}

/// Reads `2018-07-16 15:08:27.248837485 +0800 CST m=+289362.7`, as printed up to 1.18.
fn old_start(text: &[u8]) -> Option<Start> {
    let (time, _) = BrokenDownTime::parse_prefix("%Y-%m-%d %H:%M:%S%.f %z", text).ok()?;
    let offset = Nanos::from(time.offset()?.seconds()) * SECOND;
    let instant = from_timestamp(time.to_timestamp().ok()?)?;
    Some(Start {
        local: instant + offset,
        offset: Some(offset),
    })
}

#[inline]
pub fn body(text: &str) -> Option<Body<'_>> {
    if let Some(rest) = text.strip_prefix("[\"") {
        return item(ItemKind::Nested, rest).map(Body::Item);
    }
    // Newer servers mark work that ran in parallel with bars.
    let step = text.strip_prefix("---\"");
    if let Some(rest) = step.or_else(|| text.strip_prefix("|||\"")) {
        return item(ItemKind::Step, rest).map(Body::Item);
    }
    end_or_old_step(text)
}

fn end_or_old_step(text: &str) -> Option<Body<'_>> {
    let (since_start, rest) = duration::parse(text.strip_prefix('[')?)?;
    let rest = rest.strip_prefix("] [")?;
    let end = Body::End {
        duration: since_start,
    };
    if rest.ends_with("] END") {
        return Some(end);
    }
    let (duration, rest) = duration::parse(rest)?;
    let name = rest.strip_prefix("] ")?;
    if name.starts_with("END") {
        return Some(end);
    }
    Some(Body::OldStep {
        name,
        since_start,
        duration,
    })
}

fn item(kind: ItemKind, text: &str) -> Option<ItemLine<'_>> {
    let (name, rest) = split_quoted(text);
    memrchr_iter(b'(', rest.as_bytes()).find_map(|parenthesis| {
        let (before, clock) = rest.split_at(parenthesis);
        let before_unit = before.strip_suffix("ms ")?;
        let time_of_day = time_of_day::<FRACTION_DIGITS>(&clock.as_bytes()[1..])?;
        let space = before_unit.bytes().rposition(|byte| byte == b' ')?;
        let after = clock.as_bytes().get(CLOCK_BYTES..)?;
        Some(ItemLine {
            kind,
            name,
            fields: before_unit[..space].trim_ascii(),
            duration: milliseconds(&before_unit[space + 1..])?,
            time_of_day,
            closes: after.iter().take_while(|&&byte| byte == b']').count(),
        })
    })
}

fn milliseconds(text: &str) -> Option<Nanos> {
    // At -v=4 a step can be printed with a negative duration.
    if text.starts_with('-') {
        return Some(0);
    }
    let (digits, _) = split_digits(text)?;
    let count = digits.parse().unwrap_or(Nanos::MAX);
    Some(count.min(LONGEST / MILLI) * MILLI)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::HOUR;

    #[test]
    fn the_id_is_digits() {
        assert_eq!(split_id("Trace[42]:  [1s]"), Some(("42", "[1s]")));
        assert_eq!(split_id("Trace[4x]: [1s]"), None);
    }

    #[test]
    fn a_client_cannot_forge_the_times_of_a_header() {
        let fields = "user-agent:a (01-Jan-2001 00:00:00.000) (total time: 9s)";
        let text = format!("\"Get\" {fields} (02-Jan-2027 08:00:00.500) (total time: 736ms):");
        let header = header(&text, &mut DateCache::default()).unwrap();
        assert_eq!(header.name, "Get");
        assert_eq!(header.fields, fields);
        assert_eq!(header.duration, 736 * MILLI);
        let start = civil::to_datetime(header.start.local);
        assert_eq!(start.to_string(), "2027-01-02T08:00:00.5");
    }

    #[test]
    fn the_old_header_shows_its_zone() {
        let text = r#""List" (started: 2018-07-16 15:00:00 +0800 CST m=+2.5) (total time: 1s):"#;
        let start = header(text, &mut DateCache::default()).unwrap().start;
        assert_eq!(start.offset, Some(8 * HOUR));
        assert_eq!(
            start.local,
            civil::midnight(2018, 7, 16).unwrap() + 15 * HOUR
        );
        assert_eq!(
            first_header_time(text.as_bytes(), &mut DateCache::default()),
            Some(start.local)
        );
    }

    #[test]
    fn each_form_of_body_is_read() {
        let step = ItemLine {
            kind: ItemKind::Step,
            name: "Done",
            fields: "err:a (b)",
            duration: 12 * MILLI,
            time_of_day: HOUR,
            closes: 2,
        };
        assert_eq!(
            body(r#"---"Done" err:a (b) 12ms (01:00:00.000)]]"#),
            Some(Body::Item(step))
        );
        let old_step = Body::OldStep {
            name: "Done",
            since_start: 2 * SECOND,
            duration: SECOND,
        };
        assert_eq!(body("[2s] [1s] Done"), Some(old_step));
        assert_eq!(body("[1s] [5ms] END"), Some(Body::End { duration: SECOND }));
        assert_eq!(body(r#"---"Done" 12ms (01:00"#), None);
    }
}
