//! What one line of a datastore's log says, before it is compared with any other.

use serde::{Deserialize, Serialize};

use super::datastore::{MemberEvent, Operation, Product};
use crate::time::Nanos;

/// What one line of a member says.
#[derive(Debug, Serialize, Deserialize)]
pub enum MemberLine<'a> {
    /// Only a datastore of this kind logs such a line.
    Product(Product),
    #[serde(borrow)]
    Call(CallLine<'a>),
    /// The duration is 0 where it takes an earlier line to know.
    #[serde(borrow)]
    Event(MemberEvent<'a>),
    Version(&'a str),
    Name(&'a str),
    Size {
        bytes: u64,
        used_bytes: u64,
    },
    Quota(u64),
    /// raft has switched to a configuration with this many voters.
    Voters(u32),
    /// It starts as the only member.
    Alone,
    PeerAdded,
    PeerRemoved,
    /// It has caught up with its write-ahead log, and serves.
    Ready,
}

/// The lines that etcd logs of one slow call, in the order in which it logs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallSource {
    /// `apply request took too long`. It covers all of a read, but a write only once raft has
    /// committed it.
    Apply,
    /// `trace[…]`, which has the steps. That of a transaction names no key.
    Trace,
    /// `request stats`, or kine's only line.
    Total,
}

/// What one line says of a slow call.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallLine<'a> {
    pub source: CallSource,
    pub operation: Operation,
    pub start: Nanos,
    pub end: Nanos,
    pub key: &'a str,
    pub bytes: u64,
    pub raft_wait: Nanos,
    /// Each step's name and duration.
    pub steps: Vec<(&'a str, Nanos)>,
    pub error: &'a str,
}

impl CallLine<'_> {
    pub fn new(source: CallSource, start: Nanos, duration: Nanos) -> Self {
        Self {
            source,
            operation: Operation::Other,
            start,
            end: start + duration,
            key: "",
            bytes: 0,
            raft_wait: 0,
            steps: Vec::new(),
            error: "",
        }
    }
}
