//! Counts the exits of a crash loop, and knows when the loop is over.

use crate::checkpoint::{Phase, Process};
use crate::model::Exit;
use crate::time::{MINUTE, Nanos};

/// A server that has served for this long is healthy. The kubelet forgets its back-off then too.
const HEALTHY: Nanos = 10 * MINUTE;

/// Takes an exit that nobody asked for, while the process is still in the phase that it ends.
pub fn add(process: &mut Process, exit: &Exit) {
    if exit.uptime.is_some_and(|uptime| uptime >= HEALTHY) {
        process.streak.count = 0;
    }
    process.streak.count = process.streak.count.saturating_add(1);
    process.streak.reason = exit.reason;
    process.has_streak_served = process.phase == Phase::Serving;
}

/// The process has begun to serve. That ends a streak of runs that never got so far, but proves
/// nothing of a server that dies after it. Returns whether the streak ended.
pub fn end_if_start_succeeded(process: &mut Process) -> bool {
    if process.streak.count == 0 || process.has_streak_served {
        return false;
    }
    process.streak.count = 0;
    true
}

/// Returns whether the streak ended.
pub fn end_if_healthy(process: &mut Process, now: Nanos) -> bool {
    if process.streak.count == 0 || process.phase != Phase::Serving {
        return false;
    }
    if process.since.is_none_or(|since| now - since < HEALTHY) {
        return false;
    }
    process.streak.count = 0;
    true
}
