//! The last seconds of a server's work, which wait to be joined with those of other logs.

use std::collections::VecDeque;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::model::{Call, Holdup, Ids, Verb};
use crate::time::{Interval, Nanos};

/// The oldest of each list comes first. An apiserver has only requests, and a member only the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentWork {
    pub requests: VecDeque<StoredRequest>,
    pub calls: VecDeque<Call>,
    pub holdups: VecDeque<Holdup>,
}

/// A traced request that went to storage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRequest {
    pub end: Nanos,
    pub verb: Option<Verb>,
    pub resource: CompactString,
    /// `NAMESPACE/NAME`, or as much of it as the request names.
    pub object: CompactString,
    pub steps: Vec<StorageStep>,
    /// A call has become part of its trace.
    pub has_call: bool,
}

/// A span of a request in which it may have waited for the datastore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageStep {
    pub ids: Ids,
    pub interval: Interval,
    pub depth: u8,
    /// It is known to have done little else.
    pub is_wait: bool,
}
