//! The default output of Loki's `logcli`: `2027-01-02T08:52:06Z {pod="p", stream="stderr"} text`.

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::unwrap::{Layer, Unwrapper};
use crate::text::{split_at_byte, split_quoted, unescape};

pub fn open(line: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    parse(line).is_some_and(|entry| unwrapper.open(Layer::Entry(&entry), envelope))
}

fn parse(line: &str) -> Option<Entry<'_>> {
    let (time, rest) = split_at_byte(line, b' ')?;
    let mut rest = rest.strip_prefix('{')?;
    if !time.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let mut entry = Entry::default();
    entry.add("time", || time.into());
    while !rest.starts_with('}') {
        let (name, after_quote) = rest.split_once("=\"")?;
        if !name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return None;
        }
        let (value, after) = split_quoted(after_quote);
        entry.add(name, || unescape(value));
        rest = after.trim_start_matches([',', ' ']);
    }
    entry.add("message", || rest[1..].trim_ascii_start().into());
    Some(entry)
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::{UP, decode};

    #[test]
    fn the_labels_name_the_writer() {
        for (labels, wanted) in [
            (
                r#"{job="a} \"b", pod="p", stream="stderr"}  "#,
                "p: info a.go up",
            ),
            (r#"{node_name="cp"}"#, "cp: info a.go up"),
            ("{}", "info a.go up"),
        ] {
            assert_eq!(
                decode(format!("2027-01-02T08:52:06Z {labels} {UP}")),
                [wanted]
            );
        }
    }
}
