//! Finds spells in which unrelated requests waited on one thing and were released together.
//!
//! Requests that end within 50 ms of one another form a group. On a busy server with steady slowness that happens all
//! the time, so a group is a stall only if it drained much faster than it filled and is larger than chance would make
//! it. Stalls never overlap, so their lengths can be added up.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::limits::STALL_LINKS;
use crate::model::{Block, Cause, Ids, Reason, SlowRequest, Stall};
use crate::time::{MILLI, Nanos, SECOND, seconds};

const TOGETHER: Nanos = 50 * MILLI;
const QUORUM: u32 = 3;
/// A group that ends sooner than this after a stall is a second wave of its release, or nothing.
const SHORTEST: Nanos = 400 * MILLI;
/// How long a group waits for a late line, and a stall for a second wave.
const PATIENCE: Nanos = SECOND;
/// How far back the rate of slow requests outside stalls looks.
const MEMORY: Nanos = 2 * SECOND;
/// A request that ended this long before the last one means that the clock was set back, or an older log follows.
const SET_BACK: Nanos = 10 * SECOND;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Group {
    first_start: Nanos,
    first_end: Nanos,
    last_end: Nanos,
    requests: u32,
    /// Requests that did not merely reach their own deadline.
    released: u32,
    on_storage: u32,
    leases: u32,
    leader_elections: u32,
    /// A hash of the first request's client and resource, and whether another's differed.
    kind: u64,
    is_mixed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stalls {
    group: Group,
    victims: Vec<Ids>,
    /// A stall that a second wave may still join, and the time of its first release.
    held: Option<(Stall, Nanos)>,
    last_stall_end: Nanos,
    /// Slow requests a second outside stalls, and when that was.
    background: (f64, Nanos),
}

impl Stalls {
    #[inline]
    pub fn add(
        &mut self,
        block: &Block,
        ids: Ids,
        request: &SlowRequest<'_>,
        out: &mut impl FnMut(&Stall),
    ) {
        let (start, end, group) = (block.root().start, block.root().end, &self.group);
        let is_late = (group.first_end - SET_BACK..group.first_end - TOGETHER).contains(&end);
        if is_late || matches!(request.cause, Cause::Webhook | Cause::Response) {
            return;
        }
        let joins = (group.first_end - TOGETHER..=group.last_end + TOGETHER).contains(&end)
            && start < group.first_end;
        if !joins && group.requests > 0 {
            self.close(out);
        }
        if end < self.last_stall_end.max(self.background.1) - SET_BACK {
            (self.last_stall_end, self.background) = (0, (0.0, 0));
            self.release(out);
        }
        let kind = xxh3_64_with_seed(
            request.client.as_bytes(),
            xxh3_64(block.resource.as_bytes()),
        );
        let group = &mut self.group;
        if group.requests == 0 {
            *group = Group {
                first_start: start,
                first_end: end,
                last_end: end,
                kind,
                ..Group::default()
            };
        }
        (group.first_start, group.last_end) =
            (group.first_start.min(start), group.last_end.max(end));
        group.is_mixed |= kind != group.kind;
        group.requests += 1;
        group.released += u32::from(!gave_up(block));
        group.on_storage += u32::from(request.cause == Cause::Storage);
        group.leases += u32::from(block.resource == "leases");
        group.leader_elections += u32::from(request.client.ends_with("/leader-election"));
        if self.victims.len() < STALL_LINKS {
            self.victims.push(ids);
        }
    }

    /// The log has reached `now`, and has been quiet since for `quiet`.
    #[inline(always)]
    pub fn advance(&mut self, now: Nanos, quiet: Nanos, out: &mut impl FnMut(&Stall)) {
        let has_passed = |time: Nanos| quiet >= 2 * PATIENCE || now > time + PATIENCE;
        if self.group.requests > 0 && has_passed(self.group.last_end) {
            self.close(out);
        }
        let awaits_group = |first_release: Nanos| {
            self.group.requests > 0
                && self.group.first_start < first_release
                && self.group.first_end < self.last_stall_end + SHORTEST
        };
        if self.held.as_ref().is_some_and(|(stall, first_release)| {
            has_passed(stall.end) && !awaits_group(*first_release)
        }) {
            self.release(out);
        }
    }

    fn close(&mut self, out: &mut impl FnMut(&Stall)) {
        let group = std::mem::take(&mut self.group);
        let (start, end) = (group.first_start.max(self.last_stall_end), group.first_end);
        let drained_in = group.last_end - end;
        let rate = self.background.0
            * (-seconds((end - self.background.1).max(0)) / seconds(MEMORY)).exp();
        let by_chance = rate * seconds(SECOND + drained_in);
        let is_crowd = group.is_mixed && group.released >= QUORUM.max((by_chance + 2.5) as u32);
        let with_group = (
            rate + f64::from(group.requests) / seconds(MEMORY),
            group.last_end,
        );
        if drained_in >= SHORTEST {
            // Even if this is a stall, steady slowness may be what follows it.
            self.background = with_group;
        }
        let is_second_wave = |first_release: Nanos| {
            group.first_start < first_release
                && end - start < SHORTEST
                && drained_in <= 2 * TOGETHER
        };
        if is_crowd && end - start >= SHORTEST.max(2 * drained_in) {
            self.release(out);
            let ids = Ids::new(
                Ids::hash(&["stall", &self.victims[0].span().to_string()], &[]),
                "",
            );
            let (requests, leases, leader_elections, victims) = Default::default();
            self.held = Some((
                Stall {
                    ids,
                    start,
                    end,
                    cause: Cause::Other,
                    requests,
                    leases,
                    leader_elections,
                    victims,
                },
                end,
            ));
        } else if !(is_crowd
            && self
                .held
                .as_ref()
                .is_some_and(|(_, first_release)| is_second_wave(*first_release)))
        {
            self.background = with_group;
            return self.victims.clear();
        }
        if let Some((stall, _)) = &mut self.held {
            (stall.end, self.last_stall_end) = (end.max(stall.end), end.max(stall.end));
            stall.cause = if group.on_storage > 0 {
                Cause::Storage
            } else {
                stall.cause
            };
            stall.requests += group.requests;
            stall.leases += group.leases;
            stall.leader_elections += group.leader_elections;
            stall.victims.append(&mut self.victims);
            stall.victims.truncate(STALL_LINKS);
        }
    }

    fn release(&mut self, out: &mut impl FnMut(&Stall)) {
        if let Some((stall, _)) = self.held.take() {
            out(&stall);
        }
    }
}

/// Requests that share a deadline end together without anything having released them.
#[inline]
fn gave_up(block: &Block) -> bool {
    block.items.iter().any(|item| {
        matches!(item.failure, Some(Reason::Timeout | Reason::Canceled))
            && block.error(item).is_some_and(|error| {
                error.starts_with("context ") || error.starts_with("Timeout: ")
            })
    })
}
