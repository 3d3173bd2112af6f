//! Finds where the members and elements of JSON text lie, so that they can be borrowed as they stand.
//!
//! Each function takes the offset at which something starts, and returns the offset after it, or
//! `None` if it is not valid.

use std::ops::Range;

use jiter::Jiter;
use serde::de::IgnoredAny;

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
    #[inline]
    pub fn token(self, mut at: usize) -> Option<(u8, usize)> {
        while matches!(self.bytes.get(at)?, b' ' | b'\t' | b'\n' | b'\r') {
            at += 1;
        }
        Some((self.bytes[at], at))
    }

    /// Passes over a sign, and any white space before it.
    #[inline]
    fn sign(self, sign: u8, at: usize) -> Option<usize> {
        let (byte, at) = self.token(at)?;
        (byte == sign).then_some(at + 1)
    }

    /// Returns where the value lies, without the white space before it.
    #[inline]
    pub fn value(self, at: usize) -> Option<Range<usize>> {
        let (_, start) = self.token(at)?;
        let mut jiter = Jiter::new(&self.bytes[start..]);
        let length = match jiter.next_skip() {
            Ok(()) => jiter.current_index(),
            Err(_) => length_at_any_depth(&self.bytes[start..])?,
        };
        Some(start..start + length)
    }

    /// `member` is told where each name, without its quotes, and its value lie.
    pub fn object(
        self,
        at: usize,
        mut member: impl FnMut(Range<usize>, Range<usize>),
    ) -> Option<usize> {
        self.sequence(*b"{}", at, |at| {
            let name = self
                .value(at)
                .filter(|name| self.bytes[name.start] == b'"')?;
            let value = self.value(self.sign(b':', name.end)?)?;
            member(name.start + 1..name.end - 1, value.clone());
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
}

/// `jiter` is the quicker, but refuses more than 200 levels. A client must not be able to hide its
/// audit event by sending a deeper body.
#[cold]
fn length_at_any_depth(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset())
}

#[cfg(test)]
mod tests {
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
