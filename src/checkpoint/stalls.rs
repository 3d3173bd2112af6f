//! The part of the `pending` section from which stalls are found.

use serde::{Deserialize, Serialize};

use crate::model::{Cause, Ids};
use crate::time::Nanos;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stalls {
    pub group: Option<StallGroup>,
    pub held: Option<HeldStall>,
    pub last_stall_end: Nanos,
    pub background: SlowRate,
}

/// Slow requests that ended together, and that may turn out to be a stall.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StallGroup {
    pub first_start: Nanos,
    pub first_end: Nanos,
    pub last_end: Nanos,
    pub requests: u32,
    /// How many of them did not merely reach their own deadline.
    pub released: u32,
    pub on_storage: u32,
    pub leases: u32,
    pub leader_elections: u32,
    /// A hash of the first request's client and resource.
    pub first_kind: u64,
    /// A later request had another client or resource.
    pub is_mixed: bool,
    pub victims: Vec<Ids>,
}

/// A stall that a second wave of requests may still join.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldStall {
    pub ids: Ids,
    pub start: Nanos,
    pub end: Nanos,
    pub first_release: Nanos,
    pub cause: Cause,
    pub requests: u32,
    pub leases: u32,
    pub leader_elections: u32,
    pub victims: Vec<Ids>,
}

/// The rate of slow requests outside stalls, and when it was last updated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SlowRate {
    pub per_second: f64,
    pub time: Nanos,
}
