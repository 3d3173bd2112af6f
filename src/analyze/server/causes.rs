//! Splits a request's duration into causes, so that each instant counts once.
//!
//! Every trace or step whose meaning is known *claims* its time for a cause. Claims overlap: an
//! etcd update runs webhooks and encryption inside it, and validating webhooks run side by side. An
//! instant that several claim goes to the most specific of them, in the order of [`PRECEDENCE`].
//! Time that nothing claims is `other`, as a wrong cause would be worse than none.
//!
//! Some calls are not nested in their request, but printed as blocks of their own just before it.
//! Up to 1.25 all are, and conversion calls always are. Recent ones are remembered, and their
//! claims count for a request that they fit.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::checkpoint::{CallKind, Claim, ClaimKind, SeparateCall};
use crate::model::{Block, Cause, Ids, Item, Role, Times, Verb};
use crate::time::{MILLI, Nanos};

/// Each kind of claim with its cause. Where claims overlap, the earliest of these wins.
const PRECEDENCE: [(ClaimKind, Cause); 5] = [
    (ClaimKind::Webhook, Cause::Webhook),
    (ClaimKind::StorageWait, Cause::Storage),
    (ClaimKind::Response, Cause::Response),
    (ClaimKind::Processing, Cause::Other),
    (ClaimKind::StorageCall, Cause::Storage),
];
/// Without an audit id, a separate call fits a request only if they begin or end this close.
const ALIGNED: Nanos = 20 * MILLI;
/// A printed start is cut to the millisecond, and an end adds a duration that may be cut too.
const START_ROUNDING: Nanos = MILLI;
const END_ROUNDING: Nanos = 2 * MILLI;
const CALLS_KEPT: usize = 256;
const CLAIMS_PER_CALL: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Causes {
    /// The oldest comes first.
    separate_calls: VecDeque<SeparateCall>,
}

impl Causes {
    pub fn restore(saved: Vec<SeparateCall>) -> Self {
        Self {
            separate_calls: saved.into(),
        }
    }

    pub fn save(&self) -> Vec<SeparateCall> {
        self.separate_calls.iter().cloned().collect()
    }

    /// Takes a block that is no request.
    pub fn remember(&mut self, block: &Block, ids: Ids) {
        let request = match block.audit_id() {
            // An empty audit id marks the apiserver's own background work.
            Some("") => return,
            Some(_) => Some(ids),
            None => None,
        };
        let claims = block.items.iter().filter_map(|item| claim(item, false));
        let claims: Vec<_> = claims.take(CLAIMS_PER_CALL).collect();
        if claims.is_empty() {
            return;
        }
        if self.separate_calls.len() >= CALLS_KEPT {
            self.separate_calls.pop_front();
        }
        let root = block.root();
        self.separate_calls.push_back(SeparateCall {
            kind: call_kind(root.role),
            start: root.start,
            end: root.end,
            request,
            resource: block.resource.clone(),
            claims,
        });
    }

    /// A request's time by cause. The parts add up to its duration.
    pub fn split(&self, block: &Block, ids: Ids) -> Times {
        let root = block.root();
        let mut claims: SmallVec<[Claim; 8]> = block
            .items
            .iter()
            .filter_map(|item| claim(item, block.nests_calls))
            .collect();
        let newest_first = self.separate_calls.iter().rev();
        for call in newest_first.take_while(|call| call.end > root.start) {
            if belongs_to(call, block, ids) {
                claims.extend_from_slice(&call.claims);
            }
        }
        claims.sort_unstable_by_key(|claim| claim.start);

        // Each kind gets the time that it covers beyond all the kinds before it.
        let mut times = Times::default();
        let mut assigned = 0;
        for (kind, cause) in PRECEDENCE {
            let covered = covered_time(claims.iter().filter(|claim| claim.kind <= kind), root);
            times[cause as usize] += covered - assigned;
            assigned = covered;
        }
        times[Cause::Other as usize] += root.duration() - assigned;
        times
    }
}

/// A write runs admission as well as storage. It can be claimed for storage only if the block
/// `nests_calls`, because then a slow webhook would make a claim of its own.
fn claim(item: &Item, nests_calls: bool) -> Option<Claim> {
    let kind = match item.role {
        Role::AdmissionCall(_) | Role::ConversionCall => ClaimKind::Webhook,
        Role::StorageWait | Role::StorageAnswer => ClaimKind::StorageWait,
        Role::Response => ClaimKind::Response,
        Role::Processing => ClaimKind::Processing,
        Role::EtcdCall | Role::CacheRead => ClaimKind::StorageCall,
        Role::EtcdUpdate | Role::Write if nests_calls => ClaimKind::StorageCall,
        _ => return None,
    };
    Some(Claim {
        kind,
        start: item.start,
        end: item.end,
    })
}

fn call_kind(role: Role) -> CallKind {
    match role {
        Role::AdmissionCall(_) => CallKind::Admission,
        Role::ConversionCall => CallKind::Conversion,
        Role::EtcdUpdate => CallKind::EtcdUpdate,
        _ => CallKind::Other,
    }
}

/// Whether a separate call was made for this request.
fn belongs_to(call: &SeparateCall, request: &Block, ids: Ids) -> bool {
    let lead = call.start - request.root().start;
    let lag = request.root().end - call.end;
    if lead < -START_ROUNDING {
        return false;
    }
    if let Some(owner) = call.request {
        return owner.trace() == ids.trace();
    }
    if lag < -END_ROUNDING {
        return false;
    }
    let is_same_resource = call.resource == request.resource;
    let is_write = !matches!(request.verb, Some(Verb::Get | Verb::List | Verb::Watch));
    // A create makes no storage call that old versions trace.
    let is_create = request.verb == Some(Verb::Post);
    let shares_one_end = lead.min(lag) < ALIGNED;
    let shares_both_ends = lead.max(lag) < ALIGNED;
    match call.kind {
        // Conversion lies between the read and the response, so neither end need be close.
        CallKind::Conversion => is_same_resource,
        _ if request.nests_calls => false,
        CallKind::Admission => is_write && is_same_resource && shares_one_end,
        CallKind::EtcdUpdate => is_write && !is_create && shares_both_ends,
        CallKind::Other => !is_create && shares_both_ends,
    }
}

/// How much of the root lies under at least one of the claims, which are sorted by their start.
fn covered_time<'a>(claims: impl Iterator<Item = &'a Claim>, root: &Item) -> Nanos {
    let mut covered = 0;
    let mut reached = root.start;
    for claim in claims {
        let start = claim.start.max(reached);
        let end = claim.end.min(root.end);
        covered += (end - start).max(0);
        reached = reached.max(end);
    }
    covered
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyze::server::test_blocks::{request, root, step};
    use crate::model::Admission;

    const WEBHOOK: Role = Role::AdmissionCall(Admission::Validating);

    /// The milliseconds of storage, webhooks, the response, a queue and the rest.
    fn split(causes: &Causes, block: &Block) -> Times {
        causes.split(block, Ids::default()).map(|time| time / MILLI)
    }

    #[test]
    fn precedence_is_the_order_of_the_kinds() {
        assert!(PRECEDENCE.is_sorted_by_key(|(kind, _)| *kind));
    }

    #[test]
    fn an_instant_goes_once_to_the_most_specific_claim() {
        let mut block = request(Verb::Put, 0..1000);
        step(&mut block, 0, Role::Write, 0..800);
        step(&mut block, 0, WEBHOOK, 0..300);
        step(&mut block, 0, WEBHOOK, 100..400);
        step(&mut block, 0, Role::Processing, 0..450);
        step(&mut block, 0, Role::Response, 800..980);
        let times = split(&Causes::default(), &block);
        assert_eq!(times, [350, 400, 180, 0, 70]);
        assert_eq!(Cause::largest(&times), Cause::Webhook);
    }

    #[test]
    fn a_separate_call_counts_only_for_an_old_request_that_it_fits() {
        let mut causes = Causes::default();
        causes.remember(&root(Role::EtcdCall, 1005..1900), Ids::default());
        let causes = Causes::restore(causes.save());
        let old_list = |millis| Block {
            nests_calls: false,
            ..request(Verb::List, millis)
        };
        assert_eq!(split(&causes, &old_list(1000..1910)), [895, 0, 0, 0, 15]);
        assert_eq!(split(&causes, &old_list(900..1910)), [0, 0, 0, 0, 1010]);
        let new_list = request(Verb::List, 1000..1910);
        assert_eq!(split(&causes, &new_list), [0, 0, 0, 0, 910]);
    }
}
