//! The first line that the Go runtime prints when the process dies.

use crate::decode::envelope::Envelope;
use crate::decode::unwrap::Unwrapper;
use crate::model::Record;

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !is_crash(text) {
        return false;
    }
    unwrapper
        .out
        .record(&envelope.origin, Record::Crash(text, envelope.time));
    true
}

pub fn is_crash(text: &str) -> bool {
    text.starts_with("panic: ") || text.starts_with("fatal error: ")
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    #[test]
    fn a_crash_starts_its_line_or_follows_a_whole_prefix() {
        assert_eq!(decode("panic: boom\n\ngoroutine 1 [running]:"), ["crash"]);
        assert_eq!(
            decode("Jan 2 09:35:47 cp k3s[1]: fatal error: oom"),
            ["cp: crash"]
        );
        assert_eq!(
            decode("do not panic: ok"),
            ["unrecognized do not panic: ok"]
        );
    }
}
