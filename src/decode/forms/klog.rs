//! klog's text format: `I0102 08:52:06.635007   17142 trace.go:236] text`.

use memchr::memchr;

use crate::decode::envelope::Envelope;
use crate::decode::memory::Memory;
use crate::decode::unwrap::{Records, Unwrapper};
use crate::model::{EnvelopeTime, KlogTime, Message, Origin, Record, Severity, Stamp};
use crate::time::{number, time_of_day};

/// The part of the header whose width is fixed.
const STAMP_BYTES: usize = "I0102 08:52:06.635007 ".len();
const FRACTION_DIGITS: usize = 6;
/// The most that the process id, the file and the line number take.
const CALLER_BYTES: usize = 64;
const LAST_MONTH: i64 = 12;
/// Ends the line before a value of several lines.
const VALUE_OPENER: &str = "=<";

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    read(text, envelope, unwrapper.memory, unwrapper.out)
}

/// [`open`] for a caller that knows the type of `out`, and so saves a dynamic call.
#[inline]
pub fn read(
    text: &str,
    envelope: &Envelope<'_>,
    memory: &mut Memory,
    out: &mut (impl Records + ?Sized),
) -> bool {
    // The message is borrowed where it was built, as moving it showed in profiles.
    let Some(message) = &parse(text.trim_ascii_end(), envelope.time) else {
        return false;
    };
    if let Some(file) = &memory.awaited_error {
        out.record(&Origin::UNNAMED, Record::ErrorValue { file, text: "" });
    }
    memory.awaited_error = message.awaits_error().then(|| message.file.into());
    memory.is_within_value = text.ends_with(VALUE_OPENER);
    out.record(&envelope.origin, Record::Message(message));
    true
}

/// Takes a line of a `key=<` value. It may quote anything, so no other form must see it.
pub fn value_line(text: &str, _: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let memory = &mut *unwrapper.memory;
    if !memory.is_within_value || memory.is_tab_indented {
        return false;
    }
    if text.starts_with(" >") {
        memory.is_within_value = text.trim_ascii_end().ends_with(VALUE_OPENER);
        return true;
    }
    let Some(value) = text.strip_prefix('\t') else {
        return false;
    };
    unwrapper.error_value(value);
    true
}

pub fn has_header(text: &str) -> bool {
    parse(text, EnvelopeTime::Unknown).is_some()
}

#[inline]
fn parse<'a>(line: &'a str, envelope: EnvelopeTime<'a>) -> Option<Message<'a>> {
    let (stamp, rest) = line.split_at_checked(STAMP_BYTES)?;
    let [letter, m1, m2, d1, d2, _, clock @ ..] = stamp.as_bytes() else {
        return None;
    };
    let severity = match letter {
        b'I' => Severity::Info,
        b'W' => Severity::Warning,
        b'E' => Severity::Error,
        b'F' => Severity::Fatal,
        _ => return None,
    };
    let klog = KlogTime {
        date: date([*m1, *m2, *d1, *d2])?,
        of_day: time_of_day::<FRACTION_DIGITS>(clock)?,
    };
    let bytes = rest.as_bytes();
    let bracket = memchr(b']', &bytes[..bytes.len().min(CALLER_BYTES)])?;
    let colon = bytes[..bracket].iter().rposition(|&byte| byte == b':')?;
    let before_file = bytes[..colon]
        .iter()
        .rposition(|byte| matches!(byte, b' ' | b'/'))?;
    let text = &rest[bracket + 1..];
    Some(Message {
        severity,
        stamp: Stamp {
            klog: Some(klog),
            envelope,
        },
        file: &rest[before_file + 1..colon],
        text: text.strip_prefix(' ').unwrap_or(text),
    })
}

/// Reads `mmdd` as one number.
fn date(digits: [u8; 4]) -> Option<i64> {
    let date = number(&digits)?;
    if date / 100 > LAST_MONTH {
        return None;
    }
    Some(date)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::testing::{UP, decode};
    use crate::time::{HOUR, SECOND};

    #[test]
    fn a_header_gives_severity_time_and_file() {
        let line = "W1231 01:00:02.000003 17142 pkg/a.go:236] b: [c]";
        let message = parse(line, EnvelopeTime::Unknown).unwrap();
        let time = message.stamp.klog.unwrap();
        assert_eq!(message.severity, Severity::Warning);
        assert_eq!(time.date, 1231);
        assert_eq!(time.of_day, HOUR + 2 * SECOND + 3000);
        assert_eq!(message.file, "a.go");
        assert_eq!(message.text, "b: [c]");
    }

    #[test]
    fn a_damaged_header_is_no_header() {
        for (right, wrong) in [
            ("I", "D"),
            ("0102", "1302"),
            ("52", "5x"),
            (":7", ""),
            ("]", ""),
        ] {
            let line = UP.replacen(right, wrong, 1);
            assert!(parse(&line, EnvelopeTime::Unknown).is_none(), "{line}");
        }
    }

    #[test]
    fn the_lines_of_a_value_are_no_records() {
        let log = format!("{UP} a=<\n\t{UP}\n > b=<\n\tpanic: c\n >\n\tTrace[1]: d");
        assert_eq!(decode(log), ["info a.go up a=<", "Trace[1]: d"]);
    }
}
