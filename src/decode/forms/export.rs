//! An entry of a log store's export, or of a log shipper. `decode::names` lists the names that
//! stores give to the message and to what describes it.

use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::json::Object;
use crate::decode::names::Part;
use crate::decode::unwrap::{Layer, Unwrapper, is_filler};

pub fn object(object: &Object<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    unwrapper.open(Layer::Entry(&Entry::from_json(object)), envelope)
}

pub fn message(entry: &Entry<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(text) = entry.get(Part::Message) else {
        return false;
    };
    unwrapper.message(text, &entry.describe(envelope)) || is_filler(text.trim_ascii())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decode::testing::{UP, decode};

    #[test]
    fn an_entry_names_the_writer_of_each_line_of_its_message() {
        let entry = json!({"MESSAGE": format!("{UP}\nTrace[1]: a"), "_HOSTNAME": "cp"});
        assert_eq!(
            decode(entry.to_string()),
            ["cp: info a.go up", "cp: Trace[1]: a"]
        );
    }

    #[test]
    fn another_programs_entry_is_marked() {
        let entry = json!({"category": "kube-scheduler", "properties": {"log": UP, "pod": "p"}});
        assert_eq!(decode(entry.to_string()), ["foreign p: info a.go up"]);
    }
}
