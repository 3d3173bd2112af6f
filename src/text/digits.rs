//! Numbers and times of day, which every line has several of.

use super::scan;
use crate::time::{HOUR, MINUTE, Nanos, SECOND};

/// The value of the digits that the text starts with, 16 at most, and how many they are.
#[inline(always)]
pub fn leading_number(bytes: &[u8]) -> Option<(i64, usize)> {
    let (mut value, mut length) = (0, 0);
    for _ in 0..2 {
        let word = scan::word(&bytes[length..]) ^ ZEROS;
        let count = non_digits(word).trailing_zeros() as usize / 8;
        value = value * POWERS_OF_TEN[count]
            + eight_digits(word.checked_shl(8 * (8 - count) as u32).unwrap_or(0));
        length += count;
        if count < 8 {
            break;
        }
    }
    (length > 0).then_some((value, length))
}

pub const POWERS_OF_TEN: [i64; 10] = [
    1,
    10,
    100,
    1_000,
    10_000,
    100_000,
    1_000_000,
    10_000_000,
    100_000_000,
    SECOND,
];

// Digits are read eight at a time, as the bytes of one word, each less `'0'`.
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The high bit of the first byte that is over 9, and perhaps of later ones.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

#[inline(always)]
fn eight_digits(word: u64) -> i64 {
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours & 0xffff) * 10_000 + (fours >> 32)) as i64
}

/// `hh:mm:ss.` and `FRACTION` digits, as time since midnight.
#[inline(always)]
pub fn time_of_day<const FRACTION: usize>(bytes: &[u8]) -> Option<Nanos> {
    let bytes = bytes.get(..9 + FRACTION)?;
    let clock = u64::from_le_bytes(*bytes.first_chunk()?) ^ u64::from_le_bytes(*b"00:00:00");
    let fraction =
        (u64::from_le_bytes(*bytes.last_chunk()?) ^ ZEROS) & u64::MAX << (8 * (8 - FRACTION));
    if non_digits(clock) | non_digits(fraction) | clock & 0xff00_00ff_0000 != 0 || bytes[8] != b'.'
    {
        return None;
    }
    let pair = |place: u32| ((clock * 10 + (clock >> 8)) >> (8 * place) & 0xff) as Nanos;
    Some(
        pair(0) * HOUR
            + pair(3) * MINUTE
            + pair(6) * SECOND
            + eight_digits(fraction) * POWERS_OF_TEN[9 - FRACTION],
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{DAY, MILLI};

    #[test]
    fn numbers_of_every_length_are_read_wherever_the_text_ends() {
        for length in 0..=16 {
            let number = &"9081726354453627"[..length];
            for after in ["", "]", "ms", "/ and more text", "µ", ":"] {
                let wanted = number.parse().ok().map(|value| (value, length));
                assert_eq!(
                    leading_number(format!("{number}{after}").as_bytes()),
                    wanted
                );
            }
        }
    }

    #[test]
    fn a_time_of_day_has_digits_and_marks_in_their_places() {
        assert_eq!(
            time_of_day::<6>(b"23:59:07.000412 x"),
            Some(DAY - 53 * SECOND + 412_000)
        );
        assert_eq!(time_of_day::<3>(b"00:01:02.999"), Some(62_999 * MILLI));
        for wrong in [
            "23:59:07.00",
            "23;59:07.000",
            "23:59:07,000",
            "2a:59:07.000",
            "23:59:07.0/0",
            "23:59807.000",
        ] {
            assert_eq!(time_of_day::<3>(wrong.as_bytes()), None, "{wrong}");
        }
    }
}
