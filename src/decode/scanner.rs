//! Finds where the values of JSON text end, and checks their syntax on the way.
//!
//! Most of a log's JSON is only passed over, and that is most of the work of reading it. This does
//! it twice as fast as `serde_json`, to which the tests hold it. Each function takes the offset at
//! which something starts, and returns the offset after it, or `None` if it is not valid.

use std::ops::Range;

use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    bytes: &'a [u8],
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            bytes: text.as_bytes(),
        }
    }

    /// The next byte that is no white space, and its offset.
    #[inline(always)]
    pub fn token(self, mut at: usize) -> Option<(u8, usize)> {
        loop {
            match *self.bytes.get(at)? {
                byte if byte > b' ' => return Some((byte, at)),
                b' ' | b'\t' | b'\n' | b'\r' => at += 1,
                byte => return Some((byte, at)),
            }
        }
    }

    /// Passes over a sign, and any white space before it.
    #[inline(always)]
    fn sign(self, sign: u8, at: usize) -> Option<usize> {
        if self.bytes.get(at) == Some(&sign) {
            return Some(at + 1);
        }
        let (byte, at) = self.token(at)?;
        (byte == sign).then_some(at + 1)
    }

    /// Returns where the value lies, without the white space before it.
    #[inline(always)]
    pub fn value(self, at: usize) -> Option<Range<usize>> {
        let (first, start) = self.token(at)?;
        let end = match first {
            b'"' => self.rest_of_string(start + 1)?,
            _ => self.other_value(start)?,
        };
        Some(start..end)
    }

    /// It does not recurse, as a body may be of any depth.
    #[inline(never)]
    fn other_value(self, mut at: usize) -> Option<usize> {
        // The bracket that closes the innermost object or list, and those of the ones around it.
        let mut closing = None;
        let mut outer = SmallVec::<[Option<u8>; 32]>::new();
        loop {
            let (first, start) = self.token(at)?;
            at = match first {
                b'"' => self.rest_of_string(start + 1)?,
                b'{' | b'[' => {
                    let bracket = if first == b'{' { b'}' } else { b']' };
                    let Some(end) = self.sign(bracket, start + 1) else {
                        outer.push(closing.replace(bracket));
                        at = self.up_to_value(bracket, start + 1)?;
                        continue;
                    };
                    end
                }
                _ => self.word_or_number(start)?,
            };
            loop {
                let Some(bracket) = closing else {
                    return Some(at);
                };
                if let Some(next) = self.sign(b',', at) {
                    at = self.up_to_value(bracket, next)?;
                    break;
                }
                at = self.sign(bracket, at)?;
                closing = outer.pop()?;
            }
        }
    }

    /// Within an object, a name comes first.
    #[inline(always)]
    fn up_to_value(self, closing: u8, at: usize) -> Option<usize> {
        match closing {
            b'}' => self.name(at).map(|(_, after)| after),
            _ => Some(at),
        }
    }

    /// Returns where a member's name lies, without its quotes, and the offset after its colon.
    #[inline(always)]
    fn name(self, at: usize) -> Option<(Range<usize>, usize)> {
        let start = self.sign(b'"', at)?;
        let end = self.rest_of_string(start)?;
        Some((start..end - 1, self.sign(b':', end)?))
    }

    /// `member` is told where each name and its value lie.
    #[inline(always)]
    pub fn object(
        self,
        at: usize,
        mut member: impl FnMut(Range<usize>, Range<usize>),
    ) -> Option<usize> {
        self.sequence(*b"{}", at, |at| {
            let (name, at) = self.name(at)?;
            let value = self.value(at)?;
            member(name, value.clone());
            Some(value.end)
        })
    }

    pub fn list(self, at: usize, mut element: impl FnMut(Range<usize>)) -> Option<usize> {
        self.sequence(*b"[]", at, |at| {
            let value = self.value(at)?;
            element(value.clone());
            Some(value.end)
        })
    }

    #[inline(always)]
    fn sequence(
        self,
        [opening, closing]: [u8; 2],
        at: usize,
        mut item: impl FnMut(usize) -> Option<usize>,
    ) -> Option<usize> {
        let mut at = self.sign(opening, at)?;
        if let Some(end) = self.sign(closing, at) {
            return Some(end);
        }
        loop {
            let end = item(at)?;
            match self.sign(b',', end) {
                Some(next) => at = next,
                None => return self.sign(closing, end),
            }
        }
    }

    /// `None` for any other value.
    #[inline(always)]
    pub fn string_without_escapes(self, at: usize) -> Option<usize> {
        let last = self.next_special(at + 1)?;
        (self.bytes[at] == b'"' && self.bytes[last] == b'"').then_some(last + 1)
    }

    #[inline(always)]
    fn rest_of_string(self, mut at: usize) -> Option<usize> {
        loop {
            at = self.next_special(at)?;
            match self.bytes[at..] {
                [b'"', ..] => return Some(at + 1),
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    at += 6;
                }
                _ => return None,
            }
        }
    }

    /// The offset of the next quote, backslash or control character.
    #[inline(always)]
    fn next_special(self, mut at: usize) -> Option<usize> {
        let each_byte = |byte: u8| u64::from_le_bytes([byte; 8]);
        // Subtracting sets the top bit of the first byte that is below the bound.
        let below = |word: u64, bound: u8| word.wrapping_sub(each_byte(bound));
        while let Some(bytes) = self.bytes.get(at..at + 8) {
            let word = u64::from_le_bytes(bytes.try_into().ok()?);
            // Flipping one bit turns a quote into a space, and leaves control characters below it.
            let found =
                below(word ^ each_byte(b'"' ^ b' '), b' ' + 1) | below(word ^ each_byte(b'\\'), 1);
            let found_in_ascii = found & !word & each_byte(0x80);
            if found_in_ascii != 0 {
                return Some(at + found_in_ascii.trailing_zeros() as usize / 8);
            }
            at += 8;
        }
        let is_special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
        Some(at + self.bytes.get(at..)?.iter().position(is_special)?)
    }

    fn word_or_number(self, mut at: usize) -> Option<usize> {
        for word in ["true", "false", "null"] {
            if self.bytes[at..].starts_with(word.as_bytes()) {
                return Some(at + word.len());
            }
        }
        let is =
            |at: usize, signs: &[u8]| self.bytes.get(at).is_some_and(|byte| signs.contains(byte));
        let digits = |at: usize| {
            let count = self.bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            (count > 0).then_some(at + count)
        };
        at += usize::from(is(at, b"-"));
        at = if is(at, b"0") { at + 1 } else { digits(at)? };
        if is(at, b".") {
            at = digits(at + 1)?;
        }
        if is(at, b"eE") {
            at = digits(at + 1 + usize::from(is(at + 1, b"+-")))?;
        }
        Some(at)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    fn is_valid(text: &str) -> bool {
        let scanner = Scanner::new(text);
        scanner
            .value(0)
            .is_some_and(|value| scanner.token(value.end).is_none())
    }

    #[test]
    fn damaged_text_is_valid_exactly_if_serde_json_says_so() {
        let whole = r#" {"a": [1, -0.5e+3, 20E1, true, false, null, {}, [ ]],
            "a long name, with µ and \"quotes\" #!":{"b":"\u00e9\\\/\n","":[["c"]]}} "#;
        let spare: Vec<char> = "\"\\{}[],: \t\n\0\x1f\x7f!#-+.019eEuabtµ¢\u{71c}"
            .chars()
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid = 0;
        for _ in 0..30_000 {
            let mut text: Vec<char> = whole.chars().collect();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..text.len());
                let new = spare[random.usize(..spare.len())];
                match random.u8(..10) {
                    0 => text.truncate(at + 2),
                    1..4 => drop(text.remove(at)),
                    4..7 => text.insert(at, new),
                    _ => text[at] = new,
                }
            }
            let text = String::from_iter(text);
            let wanted = serde_json::from_str::<IgnoredAny>(&text).is_ok();
            assert_eq!(is_valid(&text), wanted, "{text:?}");
            let scanner = Scanner::new(&text);
            let end = scanner.object(0, |_, _| {});
            assert_eq!(
                end.is_some_and(|end| scanner.token(end).is_none()),
                wanted && text.trim().starts_with('{'),
                "{text:?}"
            );
            valid += u32::from(wanted);
        }
        assert!((3000..27_000).contains(&valid), "{valid}");
    }

    #[test]
    fn nesting_cannot_exhaust_the_stack() {
        let nested = |depth| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
        assert!(is_valid(&nested(100_000)));
    }
}
