//! A byte-order mark, and the colours that stern and journalctl give their prefixes.

use crate::decode::envelope::Envelope;
use crate::decode::unwrap::Unwrapper;

const BYTE_ORDER_MARK: char = '\u{feff}';
const ESCAPE: char = '\x1b';

/// Decodes a line of the file without its marks. It may still be the header of a document.
pub fn byte_order_mark(text: &str, _: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !text.starts_with(BYTE_ORDER_MARK) {
        return false;
    }
    unwrapper.file_line(text.trim_start_matches(BYTE_ORDER_MARK));
    true
}

pub fn colours(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if text.starts_with('{') || !text.contains(ESCAPE) {
        return false;
    }
    let plain = anstream::adapter::strip_str(text).to_string();
    unwrapper.line(&plain, envelope);
    true
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::{UP, decode};

    #[test]
    fn colours_do_not_hide_the_pod() {
        let line = format!("\x1b[32mcp-1\x1b[0m \x1b[36mkube-apiserver\x1b[0m {UP}");
        assert_eq!(decode(line), ["cp-1: info a.go up"]);
    }

    #[test]
    fn a_mark_does_not_hide_a_header_row() {
        let log = format!("\u{feff}pod,time,message\np,t,{UP}");
        assert_eq!(decode(log), ["p: info a.go up"]);
    }
}
