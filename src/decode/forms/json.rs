//! A JSON object on one line. The forms of objects find out what it is.

use crate::decode::envelope::Envelope;
use crate::decode::json::Object;
use crate::decode::unwrap::{Layer, Unwrapper};

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !text.starts_with('{') {
        return false;
    }
    let Some(object) = Object::parse(text) else {
        return false;
    };
    // Shippers merge the members of a JSON record with their own.
    let pod = object.object("kubernetes").string("pod_name");
    let mut envelope = *envelope;
    if !pod.is_empty() {
        envelope.set_pod(&pod);
    }
    unwrapper.open(Layer::Object(&object), &envelope)
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    #[test]
    fn a_shipper_names_the_pod_among_the_members_of_a_record() {
        let line = r#"{"auditID":"1","stage":"Panic","kubernetes":{"pod_name":"p"}}"#;
        assert_eq!(decode(line), ["p: audit 1 Panic"]);
    }
}
