//! Pretty-printed JSON, as the commands of the cloud providers write it.

use crate::decode::envelope::Envelope;
use crate::decode::pretty::Gathered;
use crate::decode::unwrap::Unwrapper;

pub fn first_line(line: &str, _: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    unwrapper.memory.pretty.open(line)
}

pub fn next_line(line: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !unwrapper.memory.pretty.is_open() {
        return false;
    }
    match unwrapper.memory.pretty.add(line) {
        Gathered::Taken => {}
        Gathered::Object(object) => unwrapper.line(&object, envelope),
        Gathered::Refused => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::{UP, decode};

    #[test]
    fn an_entry_is_gathered_from_its_lines() {
        let entries = serde_json::json!([{"message": UP, "pod": "p"}]);
        assert_eq!(decode(format!("{entries:#}")), ["p: info a.go up"]);
    }

    #[test]
    fn a_stray_brace_does_not_swallow_the_log() {
        assert_eq!(decode(format!("{{\n{UP}")), ["info a.go up"]);
    }
}
