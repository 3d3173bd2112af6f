//! A spell in which requests were slow, failed or could not get in, with its root cause.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Ids, labels};
use crate::time::Nanos;

labels!(
    #[derive(Default)]
    RootCause {
        EtcdDisk = "etcd_disk",
        EtcdElection = "etcd_election",
        EtcdDown = "etcd_down",
        EtcdDefrag = "etcd_defrag",
        EtcdQuota = "etcd_quota",
        EtcdNetwork = "etcd_network",
        ApiserverPaused = "apiserver_paused",
        HeavyClient = "heavy_client",
        Queue = "queue",
        Webhook = "webhook",
        /// The time went in calls to the datastore, and the logs do not show where.
        Storage = "storage",
        #[default]
        Unknown = "unknown",
    }
);

impl RootCause {
    /// It says where the logs end, and not what to mend.
    pub fn is_vague(self) -> bool {
        matches!(self, Self::Storage | Self::Unknown)
    }
}

labels!(
    /// A log that would have told more.
    MissingLog {
        Etcd = "etcd",
        OtherMembers = "other_members",
        Audit = "audit",
        Traces = "traces",
    }
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Incident {
    pub ids: Ids,
    pub cause: RootCause,
    pub start: Nanos,
    pub end: Nanos,
    /// The members, addresses, apiservers, clients or webhooks that it is the fault of.
    pub subjects: Vec<CompactString>,
    /// The labels of the apiservers on which requests suffered.
    pub apiservers: Vec<CompactString>,
    /// In time order.
    pub evidence: Vec<Testimony>,
    pub hit: Hit,
    /// What it led to, in time order.
    pub followed: Vec<Testimony>,
    pub missing_logs: Vec<MissingLog>,
    /// The first of the requests that it held.
    pub requests: Vec<Ids>,
}

/// A line of a log, or a sentence on many lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Testimony {
    pub time: Nanos,
    /// The server whose log it is from.
    pub source: CompactString,
    pub line: String,
}

/// The requests that suffered. One that was slow and failed counts in both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hit {
    pub slow: u64,
    pub failed: u64,
    /// Slow calls in the datastore's own log.
    pub calls: u64,
    /// The client with the most such requests comes first.
    pub clients: Vec<HitClient>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HitClient {
    pub name: CompactString,
    pub requests: u64,
}

/// An incident is told while it lasts, and once more when it is over. Each telling holds all that
/// is known so far.
#[derive(Clone, Copy, Debug)]
pub struct IncidentNews<'a> {
    pub incident: &'a Incident,
    pub is_first: bool,
    pub is_last: bool,
    /// How much longer it is than when it was last told.
    pub added: Nanos,
}
