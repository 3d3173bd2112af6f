//! Builds blocks for tests. Times are in milliseconds.

use std::ops::Range;

use crate::model::{Block, Item, ItemKind, Role, Slice, Verb};
use crate::time::MILLI;

/// A block that has only its root.
pub fn root(role: Role, millis: Range<i64>) -> Block {
    let mut block = Block::default();
    push(&mut block, ItemKind::Root, 0, role, millis);
    block
}

/// A request as printed from 1.26.
pub fn request(verb: Verb, millis: Range<i64>) -> Block {
    Block {
        verb: Some(verb),
        nests_calls: true,
        ..root(Role::Request, millis)
    }
}

/// Adds a trace to the root, with the end that the log prints for it. Returns its index.
pub fn nest(block: &mut Block, role: Role, start_millis: i64) -> u16 {
    let end_millis = block.root().end / MILLI;
    push(block, ItemKind::Nested, 0, role, start_millis..end_millis);
    block.items.len() as u16 - 1
}

pub fn step(block: &mut Block, parent: u16, role: Role, millis: Range<i64>) {
    push(block, ItemKind::Step, parent, role, millis);
}

fn push(block: &mut Block, kind: ItemKind, parent: u16, role: Role, millis: Range<i64>) {
    let parent_item = block.items.get(usize::from(parent));
    let item = Item {
        kind,
        role,
        parent,
        depth: parent_item.map_or(0, |parent| parent.depth + 1),
        name: Slice::default(),
        label: Slice::default(),
        fields: Slice::default(),
        start: millis.start * MILLI,
        end: millis.end * MILLI,
        failure: None,
    };
    block.items.push(item);
}
