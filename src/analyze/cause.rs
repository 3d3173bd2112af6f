//! Splits a request's time into causes, each instant once.

use std::collections::VecDeque;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::{Block, Cause, Ids, Item, Role, Verb};
use crate::time::{MILLI, Nanos};

/// Where claims overlap, the instant goes to the earliest of these.
const RANKS: [Cause; 5] = [
    Cause::Webhook,
    Cause::Storage,
    Cause::Response,
    Cause::Other,
    Cause::Storage,
];
/// A block of its own belongs to a request only if the two begin or end this close together.
const ALIGNED: Nanos = 20 * MILLI;
const KEPT: usize = 256;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Claim {
    start: Nanos,
    end: Nanos,
    rank: u8,
}

/// `shows_admission`: slow admission would be in the block, so a write that shows none waited for storage.
#[inline]
fn claim(item: &Item, shows_admission: bool) -> Option<Claim> {
    let rank = match item.role {
        Role::AdmissionCall(_) | Role::ConversionCall => 0,
        Role::StorageWait | Role::StorageAnswer => 1,
        Role::Response => 2,
        Role::Processing => 3,
        Role::EtcdCall | Role::CacheRead => 4,
        Role::EtcdUpdate | Role::Write if shows_admission => 4,
        _ => return None,
    };
    Some(Claim {
        start: item.start,
        end: item.end,
        rank,
    })
}

/// A storage or webhook call that was printed as a block of its own, just before its request.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Call {
    role: Role,
    start: Nanos,
    end: Nanos,
    /// Where the block has an audit id.
    request: Option<Ids>,
    resource: CompactString,
    claims: SmallVec<[Claim; 2]>,
}

impl Call {
    fn belongs_to(&self, block: &Block, ids: Ids) -> bool {
        let root = block.root();
        if let Some(request) = self.request {
            return request.trace() == ids.trace() && self.start >= root.start - MILLI;
        }
        let (lead, lag) = (self.start - root.start, root.end - self.end);
        let is_write = !matches!(block.verb, Some(Verb::Get | Verb::List));
        lead >= -MILLI
            && lag >= -2 * MILLI
            && match self.role {
                // Reading from storage comes before it, and the response after.
                Role::ConversionCall => self.resource == block.resource,
                _ if block.nests_calls => false,
                Role::AdmissionCall(_) => {
                    is_write && self.resource == block.resource && lead.min(lag) < ALIGNED
                }
                Role::EtcdUpdate => {
                    is_write && block.verb != Some(Verb::Post) && lead.max(lag) < ALIGNED
                }
                _ => block.verb != Some(Verb::Post) && lead.max(lag) < ALIGNED,
            }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Causes {
    calls: VecDeque<Call>,
}

impl Causes {
    /// Takes a block that is no request.
    pub fn remember(&mut self, block: &Block, ids: Ids) {
        let root = block.root();
        let claims: SmallVec<_> = block
            .items
            .iter()
            .filter_map(|item| claim(item, false))
            .take(8)
            .collect();
        // An empty audit id marks the apiserver's own background work.
        let audit_id = block.audit_id();
        if claims.is_empty() || audit_id == Some("") {
            return;
        }
        if self.calls.len() == KEPT {
            self.calls.pop_front();
        }
        let (role, start, end, resource) =
            (root.role, root.start, root.end, block.resource.clone());
        self.calls.push_back(Call {
            role,
            start,
            end,
            request: audit_id.map(|_| ids),
            resource,
            claims,
        });
    }

    /// A request's time by [`Cause`].
    #[inline]
    pub fn split(&mut self, block: &Block, ids: Ids) -> [Nanos; 4] {
        let root = block.root();
        let mut claims: SmallVec<[Claim; 8]> = SmallVec::new();
        claims.extend(
            block
                .items
                .iter()
                .filter_map(|item| claim(item, block.nests_calls)),
        );
        let during = self
            .calls
            .iter()
            .rev()
            .take_while(|call| call.end > root.start);
        claims.extend(
            during
                .filter(|call| call.belongs_to(block, ids))
                .flat_map(|call| call.claims.iter().copied()),
        );
        claims.sort_unstable_by_key(|claim| claim.start);

        // For each rank, the time that it and the ranks before it cover, and where that cover ends.
        let mut covers = [(0, root.start); RANKS.len()];
        for claim in &claims {
            for (covered, reached) in &mut covers[usize::from(claim.rank)..] {
                let end = claim.end.min(root.end).max(*reached);
                *covered += (end - claim.start.max(*reached)).max(0);
                *reached = end;
            }
        }
        let (mut times, mut before) = ([0; 4], 0);
        for (cause, (covered, _)) in RANKS.into_iter().zip(covers) {
            times[cause as usize] += covered - before;
            before = covered;
        }
        times[Cause::Other as usize] += root.duration() - before;
        times
    }
}

pub fn largest(times: &[Nanos; 4]) -> Cause {
    Cause::ALL
        .iter()
        .copied()
        .max_by_key(|&cause| times[cause as usize])
        .unwrap_or(Cause::Other)
}
