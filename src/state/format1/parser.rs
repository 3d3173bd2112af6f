//! Half-read records and blocks in format 1.

use compact_str::CompactString;
use serde::Deserialize;

use crate::checkpoint::{
    self, BlockItem, Clock, CsvTable, Decoding, JsonValue, OpenBlock, OrphanLines, ServerKey,
    SplitRecord,
};
use crate::model::ItemKind;
use crate::time::Nanos;

#[derive(Deserialize)]
pub struct Decoder {
    pieces: Vec<Joined>,
    pretty: PrettyJson,
    table: Option<CsvTable>,
    is_within_value: bool,
    is_tab_indented: bool,
}

/// A pretty-printed object whose closing brace has not come. Its text is empty if there is none.
#[derive(Deserialize)]
struct PrettyJson {
    text: String,
}

/// The server's fields stood beside the others.
#[derive(Deserialize)]
struct Joined {
    name: CompactString,
    is_pod: bool,
    is_foreign: bool,
    #[serde(flatten)]
    record: SplitRecord,
}

#[derive(Deserialize)]
pub struct Parser {
    pub clock: Clock,
    pub blocks: Blocks,
}

#[derive(Deserialize)]
pub struct Blocks {
    open: Vec<Tree>,
    strays: Option<(BlockId, String)>,
}

/// The digits of the id as the bytes of two little-endian words, each padded with NULs.
#[derive(Deserialize)]
struct BlockId([u64; 2]);

#[derive(Deserialize)]
struct Tree {
    id: BlockId,
    block: Block,
    may_lack_end: bool,
    is_malformed: bool,
    is_interrupted: bool,
    start_of_day: Nanos,
    current: u16,
    dropped_depth: usize,
}

#[derive(Deserialize)]
struct Block {
    text: String,
    items: Vec<Item>,
    hash: u128,
}

/// Its name and fields are ranges of the block's text.
#[derive(Deserialize)]
struct Item {
    kind: ItemKind,
    parent: u16,
    name: (usize, usize),
    fields: (usize, usize),
    start: Nanos,
    end: Nanos,
}

pub fn server_key(name: CompactString, is_pod: bool) -> ServerKey {
    let mut key = ServerKey::default();
    if is_pod {
        key.pod = name;
    } else {
        key.host = name;
    }
    key
}

impl From<Joined> for SplitRecord {
    fn from(old: Joined) -> Self {
        let mut server = server_key(old.name, old.is_pod);
        if old.is_foreign {
            // Format 1 did not say which other program it was. Any one's name has it dropped.
            server.program = "kubelet".into();
        }
        Self {
            server,
            ..old.record
        }
    }
}

impl From<Decoder> for Decoding {
    fn from(old: Decoder) -> Self {
        let split_records = old.pieces.into_iter().map(SplitRecord::from);
        let json = JsonValue {
            text: old.pretty.text,
            ..JsonValue::default()
        };
        Self {
            split_records: split_records.collect(),
            json: Some(json).filter(|json| !json.text.is_empty()),
            csv: old.table,
            is_within_value: old.is_within_value,
            awaited_error: None,
            is_tab_indented: old.is_tab_indented,
            ..Self::default()
        }
    }
}

impl BlockId {
    fn digits(&self) -> String {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        bytes.filter(|&byte| byte != 0).map(char::from).collect()
    }
}

impl From<Blocks> for checkpoint::Blocks {
    fn from(old: Blocks) -> Self {
        Self {
            open: old.open.into_iter().map(OpenBlock::from).collect(),
            orphans: old.strays.map(|(id, lines)| OrphanLines {
                id: id.digits(),
                lines: lines.lines().map(String::from).collect(),
            }),
        }
    }
}

impl From<Tree> for OpenBlock {
    fn from(old: Tree) -> Self {
        let text = |(start, end)| {
            old.block
                .text
                .get(start..end)
                .unwrap_or_default()
                .to_owned()
        };
        let items = old.block.items.iter().map(|item| BlockItem {
            kind: item.kind,
            parent: item.parent,
            name: text(item.name),
            fields: text(item.fields),
            start: item.start,
            end: item.end,
        });
        Self {
            id: old.id.digits(),
            hash: old.block.hash,
            items: items.collect(),
            current: old.current,
            dropped_depth: old.dropped_depth,
            start_of_day: old.start_of_day,
            may_lack_end: old.may_lack_end,
            is_malformed: old.is_malformed,
            is_interrupted: old.is_interrupted,
        }
    }
}
