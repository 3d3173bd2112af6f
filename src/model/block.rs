//! One `Trace[…]` block as a tree. Its text lies in one buffer that the next block reuses.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Admission, Reason, Verb};
use crate::text::fields;
use crate::time::Nanos;

/// A range of a block's text.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slice(pub u32, pub u32);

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub role: Role,
    /// Index of the trace that printed this item; the root is its own parent.
    pub parent: u16,
    pub depth: u8,
    /// As printed.
    pub name: Slice,
    /// The name less any URL, type or number.
    pub label: Slice,
    /// Split only on demand, as the metrics need few of them.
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
    /// Lines are missing from its end.
    pub is_cut: bool,
    /// From 1.26 a request holds its storage and webhook traces; before, they are blocks of their own.
    pub nests_calls: bool,
    /// The verb and the bare plural resource of the root, or empty.
    pub verb: Option<Verb>,
    pub resource: CompactString,
    /// Fields of the root.
    pub audit_id: Option<Slice>,
    pub user_agent: Slice,
    pub url: Slice,
}

impl Block {
    pub fn root(&self) -> &Item {
        &self.items[0]
    }

    #[inline]
    pub fn get(&self, slice: Slice) -> &str {
        &self.text[slice.0 as usize..slice.1 as usize]
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.audit_id.map(|slice| self.get(slice))
    }

    pub fn pairs(&self, item: &Item) -> impl Iterator<Item = (&str, &str)> {
        fields::pairs(self.get(item.fields)).into_iter()
    }

    pub fn field(&self, item: &Item, key: &str) -> Option<&str> {
        self.pairs(item)
            .find(|(own, _)| *own == key)
            .map(|(_, value)| value)
    }

    /// The error that a step printed.
    pub fn error(&self, item: &Item) -> Option<&str> {
        let (_, error) = self.pairs(item).find(|(key, _)| fields::is_error(key))?;
        (!matches!(error, "<nil>" | "")).then_some(error)
    }
}
