//! A JSON array of entries, and the wrappers around one. What a wrapper says about the writer, such
//! as CloudWatch's `logStream` or Loki's labels, applies to each entry inside it.

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::forms::row;
use crate::decode::json::{self, Object};
use crate::decode::unwrap::{Layer, Unwrapper};
use crate::decode::{names, start};

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !text.starts_with('[') {
        return false;
    }
    let elements: Vec<&str> = json::elements(text).collect();
    match row::self_describing(&elements) {
        Some(entry) => unwrapper.open(Layer::Entry(&entry), envelope),
        None => read_elements(&elements, &[], envelope, unwrapper),
    }
}

/// Looks for entries in each list and each object among the members.
pub fn wrapper(object: &Object<'_>, outer: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let shared = Entry::from_json(object);
    let envelope = shared.describe(outer);
    let columns = row::column_names(names::columns(object).unwrap_or_default());
    let mut is_understood = false;
    for (name, value) in object.members() {
        // Bodies are whatever a client sent, and may look like records.
        if names::is_body("", name) || name == "protoPayload" {
            continue;
        }
        if value.starts_with('[') {
            let elements: Vec<&str> = json::elements(value).collect();
            is_understood |= read_elements(&elements, &columns, &envelope, unwrapper);
        } else if value.starts_with('{') {
            is_understood |= unwrapper.open(Layer::Tail(value), &envelope);
        }
    }
    is_understood
}

/// A list in which nothing is understood is no list of entries, and its elements are not reported.
fn read_elements(
    elements: &[&str],
    columns: &[String],
    envelope: &Envelope<'_>,
    unwrapper: &mut Unwrapper<'_>,
) -> bool {
    let is_read = |element: &str, unwrapper: &mut Unwrapper<'_>| {
        read_element(element, columns, envelope, unwrapper)
    };
    let Some(first) = elements
        .iter()
        .position(|element| is_read(element, unwrapper))
    else {
        return false;
    };
    for (index, &element) in elements.iter().enumerate() {
        let is_understood = index == first || (index > first && is_read(element, unwrapper));
        // The stream leaves `null` for a damaged entry, which it has reported.
        if !is_understood && element != "null" {
            unwrapper.unrecognized(element, envelope);
        }
    }
    true
}

fn read_element(
    element: &str,
    columns: &[String],
    envelope: &Envelope<'_>,
    unwrapper: &mut Unwrapper<'_>,
) -> bool {
    if element.starts_with('"') {
        let text = json::string(element);
        return start::may_be_message(&text) && unwrapper.message(&text, envelope);
    }
    match row::under_columns(element, columns) {
        Some(entry) => unwrapper.open(Layer::Entry(&entry), envelope),
        None => unwrapper.open(Layer::Tail(element), envelope),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decode::testing::{UP, decode};

    #[test]
    fn each_entry_is_read_or_reported_and_other_lists_are_passed_over() {
        let line = r#"{"ids":[{"id":1}],"events":[{"message":"Trace[1]: a"},{"id":2}]}"#;
        assert_eq!(decode(line), ["Trace[1]: a", r#"unrecognized {"id":2}"#]);
    }

    #[test]
    fn a_list_may_hold_events_or_bare_lines() {
        let events = json!({"kind": "EventList", "items": [{"auditID": "1", "stage": "S"}]});
        assert_eq!(decode(events.to_string()), ["audit 1 S"]);
        assert_eq!(decode(json!([UP, UP]).to_string()), ["info a.go up"; 2]);
    }

    #[test]
    fn the_hits_of_elasticsearch_keep_their_writers() {
        let answer = json!({"hits": {"hits": [
            {"_source": {"message": UP, "kubernetes": {"pod": {"name": "a"}}}},
            {"fields": {"message": [UP], "host.name": ["b"]}},
            {"_source": {"auditID": "1", "stage": "S", "host": {"name": "c"}}},
            {"_source": {"ts": 1738060304412.6, "msg": "m", "v": 0, "pod": {"name": "web"}}},
        ]}});
        let wanted = [
            "a: info a.go up",
            "b: info a.go up",
            "c: audit 1 S",
            "info  m",
        ];
        assert_eq!(decode(answer.to_string()), wanted);
    }
}
