//! CRDs and recent events in format 1.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::{CompactString, format_compact};
use serde::Deserialize;
use serde_json::Value;

use crate::checkpoint::{
    self, CallKind, ClaimKind, Correlation, HeldStall, Knowledge, ListingWait, RecentFailure,
    SeparateCall, SlowRate, StallGroup, Tracing, UnpairedEvent,
};
use crate::model::{Ids, Reason, Reporter};
use crate::time::Nanos;

/// A claim's rank was its place in this list.
const CLAIM_KINDS: [ClaimKind; 5] = [
    ClaimKind::Webhook,
    ClaimKind::StorageWait,
    ClaimKind::Response,
    ClaimKind::Processing,
    ClaimKind::StorageCall,
];

#[derive(Deserialize)]
pub struct Analyzer {
    now: Nanos,
    causes: Causes,
    crds: Crds,
    echoes: Vec<Unanswered>,
    /// The hash of the webhook's name, the time and the reason.
    failures: Vec<(u64, Nanos, Reason)>,
    resources: BTreeSet<CompactString>,
    stalls: Stalls,
    tracing: Tracing,
}

#[derive(Deserialize)]
struct Causes {
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    /// The name of a variant, or an object with that name as its key.
    role: Value,
    start: Nanos,
    end: Nanos,
    request: Option<Ids>,
    resource: CompactString,
    claims: Vec<Claim>,
}

#[derive(Deserialize)]
struct Claim {
    start: Nanos,
    end: Nanos,
    rank: usize,
}

#[derive(Deserialize)]
struct Crds {
    /// By group, each plural and whether it has been named since the last start.
    groups: BTreeMap<CompactString, BTreeMap<CompactString, bool>>,
    is_from_start: bool,
    has_names: bool,
    unnamed_since: Option<Nanos>,
    is_listing: bool,
    wait: Option<(Nanos, Nanos)>,
}

#[derive(Deserialize)]
struct Unanswered {
    key: u64,
    voice: Reporter,
    time: Nanos,
    count: u32,
}

#[derive(Deserialize)]
struct Stalls {
    group: Group,
    victims: Vec<Ids>,
    /// The stall, and the time of its first release.
    held: Option<(HeldStall, Nanos)>,
    last_stall_end: Nanos,
    background: (f64, Nanos),
}

#[derive(Deserialize)]
struct Group {
    kind: u64,
    /// The other fields kept their names.
    #[serde(flatten)]
    group: StallGroup,
}

impl Analyzer {
    /// Adds what lasts to `knowledge`, and returns the rest.
    pub fn migrate(self, knowledge: &mut Knowledge) -> Correlation {
        knowledge.crds = self.crds.into();
        knowledge.tracing = self.tracing;
        knowledge.resources = self.resources;
        let unpaired_events = self.echoes.into_iter().map(|old| UnpairedEvent {
            name_hash: old.key,
            reporter: old.voice,
            time: old.time,
            count: old.count,
        });
        let failures = self.failures.into_iter();
        let webhook_failures = failures.map(|(webhook_hash, time, reason)| RecentFailure {
            webhook_hash,
            time,
            reason,
        });
        Correlation {
            dials: Default::default(),
            now: self.now,
            separate_calls: self
                .causes
                .calls
                .into_iter()
                .map(SeparateCall::from)
                .collect(),
            unpaired_events: unpaired_events.collect(),
            webhook_failures: webhook_failures.collect(),
            stalls: self.stalls.into(),
        }
    }
}

impl From<Call> for SeparateCall {
    fn from(old: Call) -> Self {
        let kind = match old.role.as_str() {
            Some("ConversionCall") => CallKind::Conversion,
            Some("EtcdUpdate") => CallKind::EtcdUpdate,
            None if old.role.get("AdmissionCall").is_some() => CallKind::Admission,
            _ => CallKind::Other,
        };
        let claims = old.claims.into_iter().map(|claim| checkpoint::Claim {
            kind: CLAIM_KINDS.get(claim.rank).copied().unwrap_or_default(),
            start: claim.start,
            end: claim.end,
        });
        Self {
            kind,
            start: old.start,
            end: old.end,
            request: old.request,
            resource: old.resource,
            claims: claims.collect(),
        }
    }
}

impl From<Crds> for checkpoint::Crds {
    fn from(old: Crds) -> Self {
        let mut names = BTreeMap::new();
        for (group, plurals) in old.groups {
            for (plural, is_confirmed) in plurals {
                names.insert(format_compact!("{plural}.{group}"), is_confirmed);
            }
        }
        Self {
            names,
            is_complete: None,
            is_from_start: old.is_from_start,
            has_names: old.has_names,
            unnamed_since: old.unnamed_since,
            is_listing: old.is_listing,
            listing_wait: old
                .wait
                .map(|(since, patience)| ListingWait { since, patience }),
        }
    }
}

impl From<Stalls> for checkpoint::Stalls {
    fn from(old: Stalls) -> Self {
        let group = StallGroup {
            first_kind: old.group.kind,
            victims: old.victims,
            ..old.group.group
        };
        let (per_second, time) = old.background;
        Self {
            group: (group.requests > 0).then_some(group),
            held: old.held.map(|(stall, first_release)| HeldStall {
                first_release,
                ..stall
            }),
            last_stall_end: old.last_stall_end,
            background: SlowRate { per_second, time },
        }
    }
}
