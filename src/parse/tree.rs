//! Builds one [`Block`] from its lines.

use memchr::memchr;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::trace_line::{Body, Header, Id};
use super::{errors, route, vocabulary};
use crate::limits::{BLOCK_BYTES, BLOCK_DEPTH, BLOCK_ITEMS};
use crate::model::{Block, Item, ItemKind, Role, Slice, Verb};
use crate::text::fields::{self, Key};
use crate::text::{clip, without_queries};
use crate::time::{DAY, MILLI, MINUTE, Nanos, SECOND};

/// Printed times and lengths are both cut to milliseconds.
const ROUNDING: Nanos = 2 * MILLI;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    pub id: Id,
    pub block: Block,
    /// Up to 1.18 the END line is left out when the last step was short.
    pub may_lack_end: bool,
    /// A line could not be read, or was past a limit.
    pub is_malformed: bool,
    /// Another record has come since the block's last line.
    pub is_interrupted: bool,
    /// The local time at which the root began.
    start_of_day: Nanos,
    /// The trace whose items come next.
    current: u16,
    /// Nested traces that are open, and were dropped for a limit.
    dropped_depth: usize,
}

impl Tree {
    /// Starts over, keeping the buffers. `start` is the root's instant.
    #[inline]
    pub fn begin(&mut self, id: Id, header: &Header<'_>, start: Nanos) {
        (self.id, self.current, self.dropped_depth) = (id, 0, 0);
        (self.may_lack_end, self.is_malformed, self.is_interrupted) =
            (header.offset.is_some(), false, false);
        self.start_of_day = header.start % DAY;
        let block = &mut self.block;
        block.text.clear();
        block.items.clear();
        (block.hash, block.is_cut) = (hash(id, header.text.as_bytes()), false);
        block.nests_calls = header.fields.starts_with("accept:");
        self.is_malformed = header.text.len() > BLOCK_BYTES;
        let (name, fields) = (
            clip(header.name, BLOCK_BYTES),
            clip(header.fields, BLOCK_BYTES),
        );
        self.push(ItemKind::Root, name, fields, start, start + header.length);
        self.describe_root();
    }

    /// Returns whether the line ended the block.
    #[inline]
    pub fn add(&mut self, body: Body<'_>) -> bool {
        self.is_interrupted = false;
        let start = self.block.root().start;
        match body {
            Body::End(length) => {
                self.block.items[0].end = start + length;
                return true;
            }
            Body::OldStep { name, end, length } => {
                if self.has_room(name.len()) {
                    self.push(ItemKind::Step, name, "", start + end - length, start + end);
                }
            }
            Body::Item {
                kind,
                name,
                fields,
                printed,
                of_day,
                closes,
            } => {
                if self.dropped_depth == 0 && self.has_room(name.len() + fields.len()) {
                    self.add_item(kind, name, fields, printed, of_day);
                } else if kind == ItemKind::Nested {
                    self.dropped_depth += 1;
                }
                let dropped = closes.min(self.dropped_depth);
                self.dropped_depth -= dropped;
                for _ in dropped..closes {
                    self.current = self.block.items[usize::from(self.current)].parent;
                }
            }
        }
        false
    }

    #[inline]
    fn has_room(&mut self, bytes: usize) -> bool {
        let block = &self.block;
        let has_room = block.text.len() + bytes <= BLOCK_BYTES
            && block.items.len() <= BLOCK_ITEMS
            && block.items[usize::from(self.current)].depth < BLOCK_DEPTH;
        self.is_malformed |= !has_room;
        has_room
    }

    #[inline]
    fn add_item(
        &mut self,
        kind: ItemKind,
        name: &str,
        fields: &str,
        printed: Nanos,
        of_day: Nanos,
    ) {
        let items = &self.block.items;
        if kind == ItemKind::Nested {
            // Its length runs until the block was printed.
            let start = self.instant(of_day, items[0].end - printed);
            self.push(kind, name, fields, start, start + printed);
            self.current = (self.block.items.len() - 1) as u16;
        } else {
            let previous = items
                .last()
                .filter(|item| item.kind == ItemKind::Step && item.parent == self.current);
            let earliest = previous.map_or(items[usize::from(self.current)].start, |step| step.end);
            let end = self.instant(of_day, earliest + printed);
            self.push(kind, name, fields, end - printed, end);
        }
    }

    /// Places a time of day within the root. 1.19 to 1.21 print `00` for its seconds, which `earliest` restores.
    #[inline]
    fn instant(&self, of_day: Nanos, earliest: Nanos) -> Nanos {
        let root = self.block.root();
        let mut since_start = of_day - self.start_of_day;
        if !(0..=root.duration() + SECOND).contains(&since_start) {
            // Midnight has passed, or the clocks were changed.
            let period = if root.duration() < 28 * MINUTE {
                30 * MINUTE
            } else {
                DAY
            };
            since_start = (since_start + MINUTE).rem_euclid(period) - MINUTE;
        }
        let time = root.start + since_start;
        let early_by = earliest - ROUNDING - time;
        if early_by > 0 && of_day % MINUTE < SECOND {
            time + (early_by + SECOND - 1) / SECOND * SECOND
        } else {
            time
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: ItemKind, name: &str, fields: &str, start: Nanos, end: Nanos) {
        let role_of = |name| {
            if kind == ItemKind::Step {
                vocabulary::step_role(name)
            } else {
                vocabulary::trace_role(name)
            }
        };
        let own_label;
        let (role, name, label) = match role_of(name) {
            Some(role) => {
                let name = self.store(name);
                (role, name, name)
            }
            None => {
                own_label = vocabulary::label(name);
                (
                    role_of(&own_label).unwrap_or_default(),
                    self.store(&without_queries(name)),
                    self.store(&own_label),
                )
            }
        };
        let may_have_error = kind == ItemKind::Step && !fields.is_empty() && fields.contains("err");
        let fields = match may_have_error
            || (!fields.is_empty() && memchr(b'?', fields.as_bytes()).is_some())
        {
            true => self.store(&redact(fields)),
            false => self.store(fields),
        };
        let depth = self
            .block
            .items
            .get(usize::from(self.current))
            .map_or(0, |parent| parent.depth + 1);
        let item = Item {
            kind,
            role,
            parent: self.current,
            depth,
            name,
            label,
            fields,
            start,
            end,
            failure: None,
        };
        self.block.items.push(item);
        if let Some(item) = self.block.items.last().filter(|_| may_have_error) {
            let (index, failure) = (
                self.block.items.len() - 1,
                self.block.error(item).map(errors::reason_of_step),
            );
            self.block.items[index].failure = failure;
        }
    }

    #[inline(always)]
    fn store(&mut self, text: &str) -> Slice {
        let start = self.block.text.len() as u32;
        self.block.text.push_str(text);
        Slice(start, self.block.text.len() as u32)
    }

    /// Sets what the root's fields say, which each version prints in its own way.
    #[inline]
    fn describe_root(&mut self) {
        let block = &mut self.block;
        let Item {
            name,
            label,
            role,
            fields: all,
            ..
        } = *block.root();
        let mut values = [None; Key::Other as usize + 1];
        fields::split(block.get(all), |key, _, value| {
            values[key as usize] =
                Some(Slice(all.0 + value.start as u32, all.0 + value.end as u32));
        });
        let [audit_id, verb] = [Key::AuditId, Key::Verb].map(|key| values[key as usize]);
        let [user_agent, mut url, resource] = [Key::UserAgent, Key::Url, Key::Resource]
            .map(|key| values[key as usize].unwrap_or_default());
        let (verb, resource) = match (verb, role) {
            (Some(verb), _) => (Some(route::verb(block.get(verb))), block.get(resource)),
            (None, Role::Request) => {
                if let Some(space) = block.get(name).find(' ') {
                    url = Slice(name.0 + space as u32 + 1, name.1);
                }
                (
                    Some(vocabulary::verb_of(block.get(label))),
                    route::parse(block.get(url), Verb::Other).resource,
                )
            }
            // `leases.coordination.k8s.io` in a storage trace, `/v1, Resource=pods` in a webhook's.
            (None, _) => (
                None,
                block
                    .get(resource)
                    .rsplit('=')
                    .next()
                    .and_then(|name| name.split('.').next())
                    .unwrap_or_default(),
            ),
        };
        (block.verb, block.resource) = (verb, resource.into());
        (block.audit_id, block.user_agent, block.url) = (audit_id, user_agent, url);
        if verb.is_some() {
            block.items[0].role = Role::Request;
        }
    }
}

#[cold]
fn redact(text: &str) -> String {
    let safe = |(key, value)| {
        format!(
            "{key}:{}",
            if fields::is_error(key) {
                errors::redact(value)
            } else {
                without_queries(value)
            }
        )
    };
    fields::pairs(text)
        .into_iter()
        .map(safe)
        .collect::<Vec<_>>()
        .join(",")
}

/// The id is random and the header ends with the request and its time, so the rest would add nothing but cost.
#[inline]
fn hash(id: Id, header: &[u8]) -> u128 {
    xxh3_128_with_seed(
        &header[header.len().saturating_sub(240)..],
        id[0].rotate_left(4) ^ id[1],
    )
}
