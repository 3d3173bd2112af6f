//! klog's structured text: `"message" key="value" key=1`.

use std::borrow::Cow;

use crate::text::{split_at_byte, split_quoted, unescape};

/// The pairs that follow a quoted message. Quoted values keep their escapes.
pub struct Pairs<'a>(pub &'a str);

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a str, &'a str);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, rest) = split_at_byte(self.0.trim_ascii_start(), b'=')?;
        let (value, rest) = match rest.strip_prefix('"') {
            Some(quoted) => split_quoted(quoted),
            None => rest.split_at(
                rest.bytes()
                    .position(|byte| byte.is_ascii_whitespace())
                    .unwrap_or(rest.len()),
            ),
        };
        self.0 = rest;
        Some((key, value))
    }
}

/// From 1.31 many errors are wrapped as `"Unhandled Error" err="…"`. This gives them as earlier versions print them.
pub fn unwrap_error(text: &str) -> Cow<'_, str> {
    let pairs = text.strip_prefix("\"Unhandled Error\"").map(Pairs);
    pairs
        .and_then(|mut pairs| pairs.find(|(key, _)| *key == "err"))
        .map_or(text.into(), |(_, error)| unescape(error))
}
