//! Finds the disk syncs, elections and defragmentations that held a call or a request.
//!
//! That a holdup fell within a wait is not enough, as one slow follower delays nobody else. It must
//! be on the member that took the call, or on the leader, or the wait must have ended with it.

use std::collections::VecDeque;

use super::observer::Observer;
use super::storage_steps::END_TOLERANCE;
use crate::model::{Holdup, MemberEventKind};
use crate::time::{Interval, MILLI, Nanos};

/// How long the work that piled up behind a holdup may take to drain.
const DRAIN: Nanos = 250 * MILLI;
/// Another member's holdups must take up one part in this many of a wait.
const LEAST_SHARE: Nanos = 4;
const MOST_HOLDUPS: usize = 64;
const HOLDUPS_PER_WAIT: usize = 8;

/// A holdup, after the id of its member.
pub type Found<'a> = (usize, &'a Holdup);

/// A leader logs a late heartbeat for each peer, and also the sync that made it late if that took a
/// second. All these are one holdup, which the sync names best.
pub fn remember(holdups: &mut VecDeque<Holdup>, mut holdup: Holdup) {
    let is_heartbeat = |holdup: &Holdup| holdup.kind == MemberEventKind::LateHeartbeat;
    if let Some(last) = holdups.back_mut()
        && (last.interval.end - holdup.interval.end).abs() <= END_TOLERANCE
        && last.kind != MemberEventKind::Election
        && holdup.kind != MemberEventKind::Election
    {
        if is_heartbeat(&holdup) {
            last.is_on_leader = true;
            return;
        }
        if is_heartbeat(last) {
            holdup.is_on_leader = true;
            holdups.pop_back();
        }
    }
    holdups.push_back(holdup);
    if holdups.len() > MOST_HOLDUPS {
        holdups.pop_front();
    }
}

/// What held a call to the member `own`.
pub fn of_call<'a>(observers: &'a [Observer], own: &'a Observer, wait: Interval) -> Vec<Found<'a>> {
    let found: Vec<_> = within(own, wait).take(HOLDUPS_PER_WAIT).collect();
    if found.is_empty() {
        return of_any_member(observers, wait);
    }
    found
}

/// What held a wait, whichever member that was for.
pub fn of_any_member(observers: &[Observer], wait: Interval) -> Vec<Found<'_>> {
    let all = || observers.iter().flat_map(|one| within(one, wait));
    let mut found: Vec<_> = all().filter(|(_, holdup)| holdup.is_on_leader).collect();
    if !is_much_of(&found, wait) {
        let last = all().filter(|(_, holdup)| wait.end - holdup.interval.end <= DRAIN);
        let longest = last.max_by_key(|(_, one)| (one.interval.duration(), one.interval.end));
        found = Vec::from_iter(longest);
    }
    if !is_much_of(&found, wait) {
        return Vec::new();
    }
    found.truncate(HOLDUPS_PER_WAIT);
    found
}

/// On a busy machine heartbeats are a little late now and then, which explains no long wait.
fn is_much_of(found: &[Found<'_>], wait: Interval) -> bool {
    let held = found
        .iter()
        .map(|(_, holdup)| holdup.interval.end - holdup.interval.start.max(wait.start));
    held.sum::<Nanos>() >= wait.duration() / LEAST_SHARE
}

/// The member's holdups that ended during the wait.
fn within(member: &Observer, wait: Interval) -> impl Iterator<Item = Found<'_>> {
    let ends = wait.start + END_TOLERANCE..=wait.end + END_TOLERANCE;
    let holdups = member.observation.work.holdups.iter();
    holdups
        .filter(move |holdup| ends.contains(&holdup.interval.end))
        .map(|holdup| (member.id, holdup))
}
