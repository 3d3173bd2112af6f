//! As much of JSON's grammar as it takes to notice that a value has been cut short. Without it,
//! one cut line would swallow the rest of a log.

use crate::decode::{json, start};

/// Whether the line may come next in `value`, which is compact and not yet closed.
pub fn may_follow(value: &str, is_in_list: bool, line: &str) -> bool {
    // A record that has its line to itself is followed by another, not by the rest of itself.
    let is_record_cut = start::leads(value) || !is_in_list;
    if line.starts_with("{\"") && is_record_cut {
        return false;
    }
    let expects_value = value.ends_with(['{', '[', ',', ':']);
    let is_expected = match line.trim_ascii_start().as_bytes().first() {
        None | Some(b'}' | b']') => true,
        Some(b',' | b':') => !expects_value,
        Some(b'"') => expects_value,
        Some(_) => expects_value && (is_in_list || value.ends_with(':')),
    };
    is_expected && starts_as_json(line)
}

/// Whether the line may lie within a value of which nothing else is known.
pub fn may_be_within_value(line: &str) -> bool {
    !line.starts_with("{\"") && starts_as_json(line)
}

/// Whether the first thing after any punctuation is a string, a number, a boolean or null.
fn starts_as_json(line: &str) -> bool {
    const PUNCTUATION: [char; 9] = ['{', '}', '[', ']', ',', ':', ' ', '\t', '\r'];
    let rest = line.trim_start_matches(PUNCTUATION);
    let word_end = rest.find([',', ']', '}']).unwrap_or(rest.len());
    rest.is_empty() || rest.starts_with('"') || json::is_valid(&rest[..word_end])
}

/// The name of the member whose value comes next, in compact text.
pub fn last_name(text: &str) -> Option<&str> {
    /// No name that is looked for is longer, and the limit keeps the search short.
    const LONGEST_NAME: usize = 32;
    let before_quote = text.strip_suffix("\":")?;
    let mut backwards = before_quote.bytes().rev().take(LONGEST_NAME);
    let length = backwards.position(|byte| byte == b'"')?;
    Some(&before_quote[before_quote.len() - length..])
}

/// The start of a string, less an escape at its end that may be incomplete.
pub fn without_cut_escape(string: &str) -> &str {
    let mut backwards = string.bytes().rev().take(r"\u000".len());
    match backwards.position(|byte| byte == b'\\') {
        Some(distance) => string[..string.len() - distance].trim_end_matches('\\'),
        None => string,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_must_start_with_what_the_value_expects() {
        for (value, is_in_list, line, wanted) in [
            ("[", true, r#"{"log":"a"},"#, true),
            ("[", true, "  [ -1.5e3, true ]", true),
            ("[{}", true, ", {", true),
            (r#"{"a":"#, false, "  {", true),
            ("[{}", true, r#"{"log":"a"}"#, false),
            ("[", true, "[pod/p/c] text", false),
            ("[", true, "2027-01-02T00:00:00Z stderr F {", false),
            ("{", false, "  {", false),
            (r#"{"a":"#, false, r#"{"log":"a"}"#, false),
            (
                r#"{"kind":"Event","sourceIPs":["#,
                true,
                r#"{"kind":"Event"}"#,
                false,
            ),
        ] {
            assert_eq!(
                may_follow(value, is_in_list, line),
                wanted,
                "{value} {line}"
            );
        }
    }

    #[test]
    fn a_cut_string_ends_before_its_last_escape() {
        assert_eq!(without_cut_escape(r#""a\u00"#), r#""a"#);
        assert_eq!(without_cut_escape(r#""a\\\"#), r#""a"#);
        assert_eq!(without_cut_escape(r#""a\u0041"#), r#""a\u0041"#);
    }
}
