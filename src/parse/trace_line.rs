//! The grammar of the lines of a `Trace[…]` block, from 1.10 on.

use jiff::civil::Date;

use super::clock::{Civil, civil};
use super::duration;
use crate::model::ItemKind;
use crate::text::digits::{leading_number, time_of_day};
use crate::text::scan::{Window, rfind, word};
use crate::text::split_quoted;
use crate::time::{LONGEST, MILLI, Nanos, SECOND, from_timestamp};

/// The digits of a block's id, as they stand. It is only ever compared.
pub type Id = [u64; 2];

/// Splits `Trace[ID]: rest`.
#[inline(always)]
pub fn split_id(line: &str) -> Option<(Id, &str)> {
    let rest = line.strip_prefix("Trace[")?;
    let length = (!Window::<1>::new(rest.as_bytes()).between(b'0', b'9')).trailing_zeros() as usize;
    let (id, after) = rest.split_at_checked(length)?;
    let (high, low) = id.as_bytes().split_at(length.saturating_sub(8));
    Some((
        [word(high), word(low)],
        after.strip_prefix("]:")?.trim_ascii_start(),
    ))
}

pub struct Header<'a> {
    pub name: &'a str,
    pub fields: &'a str,
    pub start: Civil,
    /// Only the grammar of up to 1.18 shows the zone.
    pub offset: Option<Nanos>,
    pub length: Nanos,
    /// All but the length, and whatever a tool put after that.
    pub text: &'a str,
}

/// The last date seen in a header, and its midnight.
#[derive(Clone, Debug, Default)]
pub struct LastDate([u8; 11], Civil);

/// `"NAME" FIELDS (02-Jan-2027 08:52:02.898) (total time: 3736ms):`, or with `(started: …)` up to 1.18.
#[inline]
pub fn header<'a>(text: &'a str, last: &mut LastDate) -> Option<Header<'a>> {
    let (name, rest) = split_quoted(text.strip_prefix('"')?);
    let bytes = rest.as_bytes();
    let mut brackets = brackets_from_end(bytes);
    let (total, length) =
        brackets.find_map(|at| Some((at, bytes[at..].strip_prefix(b"(total time: ")?)))?;
    let (length, _) = duration::parse(length)?;
    let date = brackets.next()?;
    let (start, offset) = match rest[date..total].strip_prefix("(started: ") {
        Some(started) => started_at(started).map(|(start, offset)| (start, Some(offset)))?,
        None => (local_time(&bytes[date + 1..total], last)?, None),
    };
    Some(Header {
        name,
        fields: rest[..date].trim_ascii(),
        start,
        offset,
        length,
        text: &text[..text.len() - rest.len() + total],
    })
}

/// `02-Jan-2027 08:52:02.898`
#[inline]
pub fn local_time(text: &[u8], last: &mut LastDate) -> Option<Civil> {
    let (date, time) = text.split_first_chunk::<11>()?;
    if *date != last.0 {
        *last = LastDate(*date, civil(Date::strptime("%d-%b-%Y", date).ok()?.into())?);
    }
    Some(last.1 + time_of_day::<3>(time.get(1..)?)?)
}

/// `2018-07-16 15:08:27.248837485 +0800 CST m=+289362.7`
pub fn started_at(text: &str) -> Option<(Civil, Nanos)> {
    let (time, _) =
        jiff::fmt::strtime::BrokenDownTime::parse_prefix("%Y-%m-%d %H:%M:%S%.f %z", text).ok()?;
    let offset = Nanos::from(time.offset()?.seconds()) * SECOND;
    Some((from_timestamp(time.to_timestamp().ok()?)? + offset, offset))
}

pub enum Body<'a> {
    /// `---"NAME" FIELDS Nms (hh:mm:ss.mmm)` or `["NAME" …`, and how many nested traces the line closes.
    Item {
        kind: ItemKind,
        name: &'a str,
        fields: &'a str,
        printed: Nanos,
        of_day: Nanos,
        closes: usize,
    },
    /// `[since the start] [since the last step] NAME`, up to 1.18.
    OldStep {
        name: &'a str,
        end: Nanos,
        length: Nanos,
    },
    /// `[total] [total] END`
    End(Nanos),
}

#[inline]
pub fn body(text: &str) -> Option<Body<'_>> {
    match text.as_bytes() {
        [b'[', b'"', ..] => item(ItemKind::Nested, &text[2..]),
        // Newer servers mark work that ran in parallel with bars.
        [b'-', b'-', b'-', b'"', ..] | [b'|', b'|', b'|', b'"', ..] => {
            item(ItemKind::Step, &text[4..])
        }
        [b'[', rest @ ..] => {
            let (end, rest) = duration::parse(rest)?;
            let rest = rest.strip_prefix(b"] [")?;
            if rest.ends_with(b"] END") {
                return Some(Body::End(end));
            }
            let (length, rest) = duration::parse(rest)?;
            let name = &text[text.len() - rest.strip_prefix(b"] ")?.len()..];
            Some(if name.starts_with("END") {
                Body::End(end)
            } else {
                Body::OldStep { name, end, length }
            })
        }
        _ => None,
    }
}

#[inline]
fn item(kind: ItemKind, text: &str) -> Option<Body<'_>> {
    let (name, rest) = split_quoted(text);
    let bytes = rest.as_bytes();
    let is_clock = |at: usize| {
        Some((
            at,
            time_of_day::<3>(&bytes[at + 1..]).filter(|_| bytes[..at].ends_with(b"ms "))?,
        ))
    };
    let (clock, of_day) = brackets_from_end(bytes).find_map(is_clock)?;
    let number = rfind(&bytes[..clock - 3], b' ')? + 1;
    // At -v=4 a step can be printed with a negative length.
    let printed = match &bytes[number..] {
        [b'-', ..] => 0,
        millis => leading_number(millis)?.0.min(LONGEST / MILLI) * MILLI,
    };
    let closes = bytes
        .get(clock + 14..)?
        .iter()
        .take_while(|&&byte| byte == b']')
        .count();
    Some(Body::Item {
        kind,
        name,
        fields: rest[..number].trim_ascii(),
        printed,
        of_day,
        closes,
    })
}

#[inline(always)]
fn brackets_from_end(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let mut end = bytes.len();
    std::iter::from_fn(move || rfind(&bytes[..end], b'(').inspect(|&found| end = found))
}
