//! One whole JSON object. The forms of objects find out what it is.

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::json::Object;
use crate::decode::start;
use crate::decode::unwrap::{Layer, Unwrapper};

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !text.starts_with('{') {
        return false;
    }
    let mut object = Object::default();
    let Some(rest) = object.read(text) else {
        return false;
    };
    if holds_another_value(rest) || is_api_object(&object) {
        return false;
    }
    let added = Entry::from_some(&object, is_added_by_shipper);
    let envelope = match &added {
        Some(entry) => entry.describe(envelope),
        None => *envelope,
    };
    unwrapper.open(Layer::Object(&object), &envelope)
}

/// Whether the text after an object goes on with JSON, which makes the line one for the stream.
pub fn holds_another_value(rest: &str) -> bool {
    let next = rest.trim_start_matches([',', ']', '}', ' ', '\t']);
    !next.is_empty() && start::opens_json(next.as_bytes())
}

/// Shippers merge the members of a JSON record with objects of their own.
fn is_added_by_shipper(name: &str, value: &str) -> bool {
    matches!(name, "kubernetes" | "host" | "orchestrator") && value.starts_with('{')
}

/// A pod or an event, as `kubectl` prints it, may quote the last lines of any program's log.
fn is_api_object(object: &Object<'_>) -> bool {
    let Some(metadata) = object.get("metadata") else {
        return false;
    };
    metadata.contains("\"creationTimestamp\"") && object.get("auditID").is_none()
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    #[test]
    fn a_shipper_names_the_writer_among_the_members_of_a_record() {
        for added in [
            r#""kubernetes":{"pod_name":"p"}"#,
            r#""kubernetes":{"pod":{"name":"p"}}"#,
            r#""host":{"name":"p"}"#,
            r#""hostname":"p""#,
        ] {
            let line = format!(r#"{{"auditID":"1","stage":"Panic",{added}}}"#);
            assert_eq!(decode(line), ["p: audit 1 Panic"], "{added}");
        }
    }

    #[test]
    fn the_status_of_a_pod_is_no_log() {
        let pod = r#"{"metadata":{"creationTimestamp":"t"},"status":{"message":"panic: a"}}"#;
        assert_eq!(decode(pod), [format!("unrecognized {pod}")]);
    }
}
