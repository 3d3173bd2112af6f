//! Small operations on log text that several stages need.

pub mod digits;
pub mod fields;
pub mod programs;
pub mod scan;

use std::borrow::Cow;

/// At most `bytes` of `text`, cut between characters.
#[inline]
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// `str::split_once` for one ASCII byte, several times quicker on short text.
#[inline(always)]
pub fn split_at_byte(text: &str, byte: u8) -> Option<(&str, &str)> {
    let at = scan::find(text.as_bytes(), 0, |window| window.equal(byte))?;
    Some((&text[..at], &text[at + 1..]))
}

/// Splits what follows an opening quote into the still escaped string and the rest. A cut string runs to the end.
#[inline(always)]
pub fn split_quoted(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(found) = scan::find(bytes, at, |window| window.equal(b'"') | window.equal(b'\\'))
    {
        at = found;
        if bytes[at] == b'"' {
            return (&text[..at], &text[at + 1..]);
        }
        at += 2;
    }
    (text, "")
}

/// Undoes the escapes of Go's `%q`, which include those of JSON.
#[inline]
pub fn unescape(escaped: &str) -> Cow<'_, str> {
    if split_at_byte(escaped, b'\\').is_none() {
        return Cow::Borrowed(escaped);
    }
    let (mut plain, mut rest) = (String::with_capacity(escaped.len()), escaped);
    while let Some((before, after)) = split_at_byte(rest, b'\\') {
        plain.push_str(before);
        let mut chars = after.chars();
        let (escape, tail) = (chars.next().unwrap_or('\\'), chars.as_str());
        let code = |width: usize| {
            let code = tail
                .get(..width)
                .and_then(|hex| u32::from_str_radix(hex, 16).ok());
            code.map_or((escape, 0), |code| {
                (
                    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
                    width,
                )
            })
        };
        let (character, width) = match escape {
            'n' => ('\n', 0),
            'r' => ('\r', 0),
            't' => ('\t', 0),
            'x' => code(2),
            'u' => code(4),
            'U' => code(8),
            other => (other, 0),
        };
        plain.push(character);
        rest = &tail[width..];
    }
    Cow::Owned(plain + rest)
}

/// The text less the query string of each URL in it.
pub fn without_queries(text: &str) -> Cow<'_, str> {
    let Some((first, mut rest)) = split_at_byte(text, b'?') else {
        return Cow::Borrowed(text);
    };
    let mut kept = first.to_owned();
    loop {
        let end = rest.find([' ', '"']).unwrap_or(rest.len());
        match split_at_byte(&rest[end..], b'?') {
            Some((between, query)) => {
                kept.push_str(between);
                rest = query;
            }
            None => return Cow::Owned(kept + &rest[end..]),
        }
    }
}

/// The text with whatever a terminal would obey, or a reader misread, replaced.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(is_active) {
        text.replace(is_active, "\u{fffd}").into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_strings_end_at_the_first_bare_quote() {
        assert_eq!(split_quoted(r#"a\"b\\" rest"#), (r#"a\"b\\"#, " rest"));
        assert_eq!(split_quoted(r"cut\"), (r"cut\", ""));
    }

    #[test]
    fn go_and_json_escapes_are_undone() {
        assert_eq!(unescape(r#"\"a\/b\u003e\x41\n\\\uzz"#), "\"a/b>A\n\\uzz");
    }

    #[test]
    fn every_query_is_removed() {
        assert_eq!(
            without_queries(r#"Post "https://a/b?t=1": from /c?d=e f?g"#),
            r#"Post "https://a/b": from /c f"#
        );
    }
}
