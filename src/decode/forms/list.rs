//! A JSON array of entries, alone or as a member of a wrapper.

use crate::decode::envelope::Envelope;
use crate::decode::json::{self, Object};
use crate::decode::unwrap::Unwrapper;

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !is_list_of_entries(text) {
        return false;
    }
    let mut has_elements = false;
    for element in json::elements(text) {
        unwrapper.line(element, envelope);
        has_elements = true;
    }
    has_elements
}

pub fn wrapper(
    object: &Object<'_>,
    envelope: &Envelope<'_>,
    unwrapper: &mut Unwrapper<'_>,
) -> bool {
    let Some((_, list)) = object
        .members()
        .find(|(_, value)| is_list_of_entries(value))
    else {
        return false;
    };
    open(list, envelope, unwrapper)
}

fn is_list_of_entries(text: &str) -> bool {
    text.strip_prefix('[')
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(['{', '[']))
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    #[test]
    fn each_entry_is_read_or_reported() {
        let line = r#"{"ids":[1],"events":[{"message":"Trace[1]: a"},{"id":2}]}"#;
        assert_eq!(decode(line), ["Trace[1]: a", r#"unrecognized {"id":2}"#]);
    }
}
