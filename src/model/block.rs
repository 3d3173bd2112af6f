//! One `Trace[…]` block as a tree. The text of all its items lies in one buffer.

use std::ops::Range;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Admission, Reason, Verb};
use crate::text::fields;
use crate::time::Nanos;

/// A range of a block's text.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slice {
    start: u32,
    end: u32,
}

impl Slice {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The part that lies at `range`, counted from this slice's own start.
    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            start: self.start + range.start as u32,
            end: self.start + range.end as u32,
        }
    }
}

super::labels!(
    #[derive(Default)]
    ItemKind {
        Root = "trace",
        Nested = "nested",
        #[default]
        Step = "step",
    }
);

/// What the time of a trace or a step went on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Unknown,
    /// A trace of an API request.
    Request,
    AdmissionCall(Admission),
    ConversionCall,
    /// The step that ends a webhook call.
    WebhookAnswer,
    EtcdCall,
    /// An etcd trace that runs admission inside it, yet is printed beside that.
    EtcdUpdate,
    CacheRead,
    /// A step that waited for storage, after which its trace goes on.
    StorageWait,
    /// A step that waited for storage and is the last of its trace.
    StorageAnswer,
    /// A step around a write: storage, and any admission inside it.
    Write,
    /// The apiserver's own work, encryption, or admission.
    Processing,
    Response,
}

/// The root trace, a nested trace or a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub role: Role,
    /// Index of the trace that printed this item; the root is its own parent.
    pub parent: u16,
    pub depth: u8,
    /// The name as printed, less any query string.
    pub name: Slice,
    /// The name less any URL, type or number.
    pub label: Slice,
    /// They are split only on demand, as the metrics need few of them.
    pub fields: Slice,
    pub start: Nanos,
    pub end: Nanos,
    /// Why it failed, where the log shows that it did.
    pub failure: Option<Reason>,
}

impl Item {
    pub fn duration(&self) -> Nanos {
        self.end - self.start
    }
}

/// Field values are free of query strings and bodies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub text: String,
    /// In printed order: the root first, and each trace before its children.
    pub items: Vec<Item>,
    /// A hash of the block's random id and its header.
    pub hash: u128,
    /// The time of its header's record, which is a moment after the root's end.
    pub logged: Nanos,
    /// Lines are missing from its end.
    pub is_cut: bool,
    /// A step failed because the request passed its own deadline, or its client left.
    pub gave_up: bool,
    /// It was passed on to an aggregated API. Only the audit log has such requests.
    pub is_of_aggregated_api: bool,
    /// From 1.26 a request holds its storage and webhook traces. Before, they are separate blocks.
    pub nests_calls: bool,
    /// The verb of the root, if that is a request.
    pub verb: Option<Verb>,
    /// The plural name of the root's resource, without its group. It may be empty.
    pub resource: CompactString,
    /// This and the next two are fields of the root.
    pub audit_id: Option<Slice>,
    pub user_agent: Slice,
    pub url: Slice,
}

impl Block {
    pub fn root(&self) -> &Item {
        &self.items[0]
    }

    /// Appends to the block's text, and returns where it lies.
    pub fn store(&mut self, text: &str) -> Slice {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        let end = self.text.len() as u32;
        Slice { start, end }
    }

    pub fn get(&self, slice: Slice) -> &str {
        &self.text[slice.range()]
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.audit_id.map(|slice| self.get(slice))
    }

    pub fn pairs(&self, item: &Item) -> impl Iterator<Item = (&str, &str)> {
        fields::pairs(self.get(item.fields))
    }

    pub fn field(&self, item: &Item, key: &str) -> Option<&str> {
        self.pairs(item)
            .find(|(own, _)| *own == key)
            .map(|(_, value)| value)
    }

    /// The error that a step printed.
    pub fn error(&self, item: &Item) -> Option<&str> {
        let (_, error) = self.pairs(item).find(|(key, _)| fields::is_error(key))?;
        match error {
            "<nil>" | "" => None,
            error => Some(error),
        }
    }

    /// The name of the webhook that an item called.
    pub fn webhook(&self, item: &Item) -> Option<&str> {
        self.field(item, "webhook")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_counts_from_the_start_of_its_slice() {
        let mut block = Block::default();
        block.store("Get");
        let fields = block.store("url:/api");
        assert_eq!(block.get(fields), "url:/api");
        assert_eq!(block.get(fields.part(4..8)), "/api");
    }
}
