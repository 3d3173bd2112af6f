//! The rules that name a root cause. A wrong cause is worse than a vague one, so each rule asks for
//! evidence that no other cause would leave.

mod clients;
mod diagnosis;
mod etcd;
mod network;
mod paused;
mod vague;
mod webhook;

pub use self::diagnosis::{Diagnosis, Extent, explains};
use super::scene::Scene;

/// Each rule sees only what those before it have left unexplained. What a log says outright comes
/// first, then what can be inferred, and last what can only be described.
pub const RULES: &[fn(&Scene<'_>) -> Option<Diagnosis>] = &[
    paused::find,
    clients::chronically_heavy,
    webhook::find,
    etcd::quota,
    etcd::outright,
    clients::heavy,
    clients::queue,
    etcd::slow_disk_without_warning,
    network::find,
    webhook::of_untimed_calls,
    vague::find,
];
