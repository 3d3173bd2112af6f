//! What stays the same between the lines that one log call prints.

/// An error's first words tell it from others. Later ones are more often names.
const WORDS: usize = 16;

/// The first words of a line, less numbers, names, addresses, paths and quoted values.
pub fn wording(text: &str) -> String {
    let mut words = Vec::with_capacity(WORDS);
    let mut is_quoted = false;
    for (index, token) in text.split_ascii_whitespace().enumerate() {
        // klog's structured form quotes the message and the error, which are no values.
        let token = match token.strip_prefix("err=\"") {
            Some(error) => error,
            None if index == 0 => token.trim_start_matches('"'),
            None => token,
        };
        let was_quoted = is_quoted;
        let opens = token.starts_with('"') || token.contains("=\"");
        if token.matches('"').count() % 2 == 1 {
            is_quoted = opens && !was_quoted;
        }
        let word = token.trim_matches([':', ',', ';', '.', '"']);
        if !was_quoted && !opens && is_word(word) {
            words.push(word);
        }
        if words.len() == WORDS {
            break;
        }
    }
    words.join(" ")
}

fn is_word(text: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'\'';
    !text.is_empty() && text.bytes().all(is_letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_left_out() {
        assert_eq!(
            wording(r#"can't sync "my pod" web-0 of a/b (alice) at 192.0.2.1:80: try 3, "x" EOF"#),
            "can't sync of at try EOF"
        );
    }

    #[test]
    fn the_message_and_the_error_of_a_structured_line_are_kept() {
        assert_eq!(
            wording(r#""Sync failed" err="no such thing" key="a b c" n=1"#),
            "Sync failed no such thing"
        );
    }
}
