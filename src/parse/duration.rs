//! Go's durations, such as `1m0.002748115s` and `44.93µs`.

use crate::text::digits::{POWERS_OF_TEN, leading_number};
use crate::time::{HOUR, LONGEST, MILLI, MINUTE, Nanos, SECOND};

/// Reads the duration that `text` starts with, and returns the bytes after it.
#[inline]
pub fn parse(text: &[u8]) -> Option<(Nanos, &[u8])> {
    let (mut total, mut rest) = (0, text);
    loop {
        let (whole, _, after) = number(rest)?;
        let (fraction, places, after) = match after {
            [b'.', after @ ..] => number(after)?,
            _ => (0, 0, after),
        };
        // A unit, and how many of its decimal places are whole nanoseconds. Text that passed through
        // another encoding has some other letter for "µ".
        let (unit, exact, after) = match after {
            [b's', after @ ..] => (SECOND, 9, after),
            [b'm', b's', after @ ..] => (MILLI, 6, after),
            [b'n', b's', after @ ..] => (1, 0, after),
            [b'm', after @ ..] => (MINUTE, 0, after),
            [b'h', after @ ..] => (HOUR, 0, after),
            _ => (
                1000,
                3,
                &after[after.iter().take(6).position(|&byte| byte == b's')? + 1..],
            ),
        };
        total += whole.checked_mul(unit).filter(|&nanos| nanos < LONGEST)?;
        total += fraction * POWERS_OF_TEN[usize::checked_sub(exact, places)?];
        if unit <= SECOND || total > LONGEST {
            return (total <= LONGEST).then_some((total, after));
        }
        rest = after;
    }
}

#[inline(always)]
fn number(text: &[u8]) -> Option<(i64, usize, &[u8])> {
    leading_number(text).map(|(value, length)| (value, length, &text[length..]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_unit_is_exact() {
        for (text, nanos) in [
            ("724ns", 724),
            ("44.93µs", 44_930),
            ("44.93us", 44_930),
            ("614.108855ms", 614_108_855),
            ("0s", 0),
            ("1m0.002748115s", 60_002_748_115),
            ("2h3m4.5s", 7_384_500_000_000),
        ] {
            assert_eq!(
                super::parse(text.as_bytes()),
                Some((nanos, &b""[..])),
                "{text}"
            );
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "",
            "s",
            "12",
            "1.s",
            "99999999999999999h0m0s",
            "1.0000000001s",
        ] {
            assert_eq!(super::parse(text.as_bytes()), None, "{text}");
        }
    }
}
