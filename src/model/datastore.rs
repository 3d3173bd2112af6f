//! What one member of the datastore did: etcd, kine or dqlite.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Ids, labels};
use crate::time::Nanos;

labels!(
    #[derive(Default)]
    Product {
        #[default]
        Etcd = "etcd",
        Kine = "kine",
        Dqlite = "dqlite",
    }
);

/// What a member has said of itself. What it has not said is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemberStatus {
    pub product: Product,
    pub version: CompactString,
    /// Its `--name`.
    pub name: CompactString,
    /// The size of the database's file, which is what counts against the quota.
    pub bytes: Option<u64>,
    /// What would be left of that after a defragmentation.
    pub used_bytes: Option<u64>,
    pub quota_bytes: Option<u64>,
    pub is_out_of_space: bool,
    pub is_corrupt: bool,
}

labels!(
    /// What a call asked of the datastore.
    #[derive(Default)]
    Operation {
        Get = "get",
        List = "list",
        Write = "write",
        #[default]
        Other = "other",
    }
);

impl Operation {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Get | Self::List)
    }
}

/// One slow call, put together from every line that the member logged of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// Those of its span, if no request's trace takes it in.
    pub ids: Ids,
    pub operation: Operation,
    pub start: Nanos,
    pub end: Nanos,
    /// It is empty where no line names it. It must never be a label.
    pub key: String,
    /// The plural name under which the apiserver serves the key, or empty.
    pub resource: CompactString,
    /// The larger of the request and the response, where a line gives either.
    pub bytes: u64,
    /// How much of it went on waiting for raft, which is for the disk and the peers.
    pub raft_wait: Nanos,
    /// In their order. etcd leaves out the short ones.
    pub steps: Vec<CallStep>,
    /// It is empty unless a line says that the call failed.
    pub error: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallStep {
    pub name: String,
    pub duration: Nanos,
}

impl Call {
    pub fn duration(&self) -> Nanos {
        self.end - self.start
    }
}

labels!(
    MemberEventKind {
        Start = "start",
        Stop = "stop",
        /// A write to the disk took a second or more.
        SlowSync = "slow_sync",
        /// As the leader, it sent a heartbeat late. It logs that once for each peer.
        /// The duration is by how much.
        LateHeartbeat = "late_heartbeat",
        /// It knows of no leader any more.
        LeaderLost = "leader_lost",
        /// It has learnt of a new leader. The duration is how long it knew of none.
        Election = "election",
        /// The leader hands over in good order, as before a planned stop.
        LeaderTransfer = "leader_transfer",
        /// It cannot reach a quorum: it stepped down for that, or dropped a call for want of a leader.
        NoQuorum = "no_quorum",
        PeerLost = "peer_lost",
        DefragmentationStart = "defragmentation_start",
        Defragmentation = "defragmentation",
        /// The alarm for a database that has reached its quota.
        NoSpaceAlarm = "no_space_alarm",
        /// The end of [`Self::NoSpaceAlarm`].
        AlarmCleared = "alarm_cleared",
        /// The alarm for members whose data differ.
        CorruptionAlarm = "corruption_alarm",
        CorruptionCleared = "corruption_cleared",
        Compaction = "compaction",
        /// It refused a write, as the database has reached its quota.
        WriteRefused = "write_refused",
    }
);

/// Something that happened to a member. Its time is that of its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemberEvent<'a> {
    pub kind: MemberEventKind,
    /// It is 0 for an instant.
    pub duration: Nanos,
    /// The line's message and the fields that matter, free of values and secrets.
    pub line: &'a str,
}
