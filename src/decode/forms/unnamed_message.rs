//! An entry whose message has a name that is not known, but is evidently a record.

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::json::{self, Object};
use crate::decode::names::{self, Part};
use crate::decode::start;
use crate::decode::unwrap::Unwrapper;

pub fn open(object: &Object<'_>, outer: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let entry = Entry::from_json(object);
    for (name, value) in object.members() {
        if !value.starts_with('"') || names::is_body("", name) {
            continue;
        }
        let text = json::string(value);
        let is_tried = entry.get(Part::Message) == Some(&text);
        if !is_tried && start::may_be_message(&text) {
            return unwrapper.message(&text, &entry.describe(outer));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decode::testing::{UP, decode};

    #[test]
    fn a_record_is_found_under_any_name() {
        let entry = json!({"a": "b", "pod": "p", "row": {"text": format!("* {UP} \"c\"")}});
        assert_eq!(decode(entry.to_string()), [r#"p: info a.go up "c""#]);
    }
}
