//! klog's text header: `I0102 08:52:06.635007   17142 trace.go:236] text`.

use crate::model::{EnvelopeTime, KlogTime, Message, Severity, Stamp};
use crate::text::digits::{leading_number, time_of_day};
use crate::text::scan::{Window, last_before};

/// The header as a regular expression, to find it behind a prefix.
pub const PATTERN: &str = r"[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} ";

#[inline(always)]
pub fn parse<'a>(line: &'a str, envelope: EnvelopeTime<'a>) -> Option<Message<'a>> {
    let (head, rest) = line.as_bytes().split_first_chunk::<22>()?;
    let severity = match head[0] {
        b'I' => Severity::Info,
        b'W' => Severity::Warning,
        b'E' => Severity::Error,
        b'F' => Severity::Fatal,
        _ => return None,
    };
    let (date @ ..1300, 4) = leading_number(&head[1..])? else {
        return None;
    };
    let klog = Some(KlogTime {
        date,
        of_day: time_of_day::<6>(&head[6..])?,
    });
    let window = Window::<4>::new(rest);
    let close = Some(window.equal(b']').trailing_zeros() as usize).filter(|&close| close < 64)?;
    let colon = last_before(window.equal(b':'), close)?;
    let file = last_before(window.equal(b' ') | window.equal(b'/'), colon)? + 1;
    let text = &line[head.len() + close + 1..];
    Some(Message {
        severity,
        stamp: Stamp { klog, envelope },
        file: &line[head.len() + file..head.len() + colon],
        text: text.strip_prefix(' ').unwrap_or(text),
    })
}
