//! An entry whose store has taken klog's header apart, as Cloud Logging does.

use crate::decode::entry::{self, Entry};
use crate::decode::envelope::Envelope;
use crate::decode::forms::klog;
use crate::decode::names::Part;
use crate::decode::unwrap::Unwrapper;
use crate::model::{Message, Record};

pub fn open(entry: &Entry<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(file) = entry.get(Part::File) else {
        return false;
    };
    let Some(text) = entry.get(Part::Message) else {
        return false;
    };
    if !file.ends_with(".go") || klog::has_header(text) {
        return false;
    }
    let envelope = entry.describe(envelope);
    let severity = entry::severity(entry.get(Part::Severity).unwrap_or_default());
    let message = Message::without_header(severity, envelope.time, file, text);
    let record = Record::Message(&message);
    unwrapper.out.record(&envelope.origin, record);
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decode::testing::{UP, decode};

    #[test]
    fn the_entry_stands_for_the_header_only_where_the_message_has_none() {
        let entry = |message| json!({"message": message, "severity": "ERROR", "sourceLocation": {"file": "b.go"}});
        assert_eq!(decode(entry("down\n").to_string()), ["error b.go down"]);
        assert_eq!(decode(entry(UP).to_string()), ["info a.go up"]);
    }
}
