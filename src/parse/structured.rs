//! klog's structured text: `"message" key="value" key=1`.

use std::borrow::Cow;

use crate::text::{split_quoted, unescape};

/// The pairs that follow a quoted message. Quoted values keep their escapes.
pub struct Pairs<'a> {
    rest: &'a str,
}

impl<'a> Pairs<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.rest.trim_ascii_start();
        // A key is so short that a plain loop beats a call to `memchr`.
        let equals = text.bytes().position(|byte| byte == b'=')?;
        let (value, rest) = split_value(&text[equals + 1..]);
        self.rest = rest;
        Some((&text[..equals], value))
    }
}

fn split_value(text: &str) -> (&str, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        return split_quoted(quoted);
    }
    let end = text.bytes().position(|byte| byte.is_ascii_whitespace());
    text.split_at(end.unwrap_or(text.len()))
}

/// From 1.31 many errors are wrapped as `"Unhandled Error" err="…"`. This gives them as earlier
/// versions print them.
pub fn unwrap_error(text: &str) -> Cow<'_, str> {
    let Some(pairs) = text.strip_prefix("\"Unhandled Error\"") else {
        return text.into();
    };
    match Pairs::new(pairs).find(|(key, _)| *key == "err") {
        Some((_, error)) => unescape(error),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_value_may_hold_spaces_and_other_pairs() {
        let pairs: Vec<_> = Pairs::new(r#" a="x \" b=2" c=3 d="""#).collect();
        assert_eq!(pairs, [("a", r#"x \" b=2"#), ("c", "3"), ("d", "")]);
    }

    #[test]
    fn a_wrapped_error_reads_like_a_bare_one() {
        let wrapped = r#""Unhandled Error" err="no \"a\"" logger="UnhandledError""#;
        assert_eq!(unwrap_error(wrapped), r#"no "a""#);
        assert_eq!(unwrap_error(r#"no "a""#), r#"no "a""#);
    }
}
