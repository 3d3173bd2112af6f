//! Finds stalls: spells in which unrelated requests waited on one thing and were released together.
//!
//! When etcd's disk freezes or the apiserver is paused, requests keep arriving and none finishes.
//! When it is over they all end at once, however long each had waited. No line of the log says so,
//! but the traces show it as many slow requests with different starts and one end.
//!
//! Slow requests therefore form a *group* if each ends within [`TOGETHER`] of the one before, and
//! all were already waiting when the first of them ended. The group *fills* from its earliest start
//! to its first end, and *drains* from its first end to its last. On a busy server that is steadily
//! slow, such groups form by chance all the time. A group is a stall only if it passes three tests:
//!
//! 1. It mixes clients or resources. One client's burst of equal requests ends together anyway.
//! 2. It has more requests than the recent rate of slow requests would give by chance. Requests
//!    that only reached their own deadline are left out, as nothing released them.
//! 3. It filled for at least [`SHORTEST`], and drained much faster than it filled.
//!
//! The stall is the time in which the group filled. It starts no earlier than the last stall ended,
//! so stalls never overlap and their durations can be added up.
//!
//! A request that needs storage twice is released with the others and ends a little later. Such a
//! *second wave* belongs to the same stall, which is therefore held back briefly before it is
//! reported.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::client;
use crate::checkpoint::{self, HeldStall, SlowRate, StallGroup};
use crate::limits::SPAN_LINKS;
use crate::model::{Block, Cause, Ids, SlowRequest, Stall};
use crate::time::{MILLI, Nanos, SECOND, seconds};

/// Requests that end this close to one another end together.
const TOGETHER: Nanos = 50 * MILLI;
/// The shortest stall. A group that ends sooner after a stall is its second wave, or nothing.
const SHORTEST: Nanos = 400 * MILLI;
/// A stall's group takes at least this many times as long to fill as to drain.
const FILL_TO_DRAIN: i64 = 2;
/// The longest that a second wave takes to drain.
const SECOND_WAVE_DRAIN: Nanos = 2 * TOGETHER;
/// The fewest requests that make a stall.
const FEWEST_REQUESTS: u32 = 3;
/// A stall releases at least as many requests as usually end in this time, plus its drain.
const CHANCE_WINDOW: Nanos = SECOND;
/// How many requests a stall has beyond that usual number.
const CHANCE_MARGIN: u32 = 2;
/// The time constant with which the rate of slow requests forgets the past.
const RATE_MEMORY: Nanos = 2 * SECOND;
/// How much log time a group waits for a late line, and a stall for a second wave.
const PATIENCE: Nanos = SECOND;
/// How long both wait when the log is quiet, so that its time stands still.
const QUIET_PATIENCE: Nanos = 2 * PATIENCE;
/// A request that ended this long before the last one means that the clock was set back, or that an
/// older log follows.
const SET_BACK: Nanos = 10 * SECOND;

#[derive(Clone, Debug, Default)]
pub struct Stalls {
    group: Option<StallGroup>,
    held: Option<HeldStall>,
    last_stall_end: Nanos,
    /// The rate of slow requests outside stalls.
    background: SlowRate,
    mixes_only_clients: bool,
}

impl Stalls {
    pub fn restore(saved: checkpoint::Stalls) -> Self {
        Self {
            group: saved.group,
            held: saved.held,
            last_stall_end: saved.last_stall_end,
            background: saved.background,
            mixes_only_clients: false,
        }
    }

    /// The audit log also has the creates that the apiserver holds for 2 s after their CRD is made.
    /// One installer's creates of several kinds end together, so there only clients make a mix.
    pub fn of_audit_log(saved: checkpoint::Stalls) -> Self {
        Self {
            mixes_only_clients: true,
            ..Self::restore(saved)
        }
    }

    pub fn save(&self) -> checkpoint::Stalls {
        checkpoint::Stalls {
            group: self.group.clone(),
            held: self.held.clone(),
            last_stall_end: self.last_stall_end,
            background: self.background,
        }
    }

    /// Takes a slow request. They come in the order of their ends, or nearly so.
    pub fn add(
        &mut self,
        block: &Block,
        ids: Ids,
        request: &SlowRequest<'_>,
        out: &mut impl FnMut(&Stall),
    ) {
        // A slow webhook, a slow reader or a queue explains its requests without a stall.
        if matches!(
            request.cause,
            Cause::Webhook | Cause::Response | Cause::Queue
        ) {
            return;
        }
        let root = block.root();
        if let Some(group) = &self.group {
            // A line that comes late must not break up the group.
            if (group.first_end - SET_BACK..group.first_end - TOGETHER).contains(&root.end) {
                return;
            }
            let together = group.first_end - TOGETHER..=group.last_end + TOGETHER;
            let was_waiting = root.start < group.first_end;
            if !(together.contains(&root.end) && was_waiting) {
                self.close_group(out);
            }
        }
        if root.end < self.last_stall_end.max(self.background.time) - SET_BACK {
            self.last_stall_end = 0;
            self.background = SlowRate::default();
            self.report_held(out);
        }
        self.join_group(block, ids, request);
    }

    /// The log has reached `now`, and has been quiet since for `quiet`.
    pub fn advance(&mut self, now: Nanos, quiet: Nanos, out: &mut impl FnMut(&Stall)) {
        let has_passed = |time: Nanos| quiet >= QUIET_PATIENCE || now > time + PATIENCE;
        if let Some(group) = &self.group
            && has_passed(group.last_end)
        {
            self.close_group(out);
        }
        if let Some(held) = &self.held
            && has_passed(held.end)
            && !self.group_may_be_second_wave()
        {
            self.report_held(out);
        }
    }

    fn join_group(&mut self, block: &Block, ids: Ids, request: &SlowRequest<'_>) {
        let root = block.root();
        let resource_hash = match self.mixes_only_clients {
            true => 0,
            false => xxh3_64(block.resource.as_bytes()),
        };
        let kind = xxh3_64_with_seed(request.client.as_bytes(), resource_hash);
        let group = self.group.get_or_insert_with(|| StallGroup {
            first_start: root.start,
            first_end: root.end,
            last_end: root.end,
            first_kind: kind,
            ..StallGroup::default()
        });
        group.first_start = group.first_start.min(root.start);
        group.last_end = group.last_end.max(root.end);
        group.is_mixed |= kind != group.first_kind;
        group.requests += 1;
        group.released += u32::from(!block.gave_up);
        group.on_storage += u32::from(request.cause == Cause::Storage);
        group.leases += u32::from(block.resource == "leases");
        group.leader_elections += u32::from(client::is_leader_election(request.client));
        if group.victims.len() < SPAN_LINKS {
            group.victims.push(ids);
        }
    }

    /// Decides whether the group is a new stall, a second wave, or ordinary slowness.
    fn close_group(&mut self, out: &mut impl FnMut(&Stall)) {
        let may_be_second_wave = self.group_may_be_second_wave();
        let Some(group) = self.group.take() else {
            return;
        };
        let start = group.first_start.max(self.last_stall_end);
        let fill = group.first_end - start;
        let drain = group.last_end - group.first_end;
        let is_crowd = group.is_mixed && group.released >= self.requests_needed(&group);

        if is_crowd && fill >= SHORTEST.max(FILL_TO_DRAIN * drain) {
            // A long drain may be the start of steady slowness, even after a real stall.
            if drain >= SHORTEST {
                self.add_to_background(&group);
            }
            self.report_held(out);
            self.held = Some(empty_stall(&group, start));
            self.add_to_held(group);
        } else if is_crowd && may_be_second_wave && drain <= SECOND_WAVE_DRAIN {
            self.add_to_held(group);
        } else {
            self.add_to_background(&group);
        }
    }

    /// Whether the group was waiting when the held stall was released, and ended soon after it.
    fn group_may_be_second_wave(&self) -> bool {
        let (Some(group), Some(held)) = (&self.group, &self.held) else {
            return false;
        };
        group.first_start < held.first_release && group.first_end < self.last_stall_end + SHORTEST
    }

    /// How many requests the group must have released to be more than chance.
    fn requests_needed(&self, group: &StallGroup) -> u32 {
        let window = CHANCE_WINDOW + group.last_end - group.first_end;
        let usual = self.rate_at(group.first_end) * seconds(window);
        let beyond_chance = (usual.round() as u32).saturating_add(CHANCE_MARGIN);
        beyond_chance.max(FEWEST_REQUESTS)
    }

    /// Slow requests a second outside stalls, as an exponential moving average.
    fn rate_at(&self, time: Nanos) -> f64 {
        let age = (time - self.background.time).max(0);
        self.background.per_second * (-seconds(age) / seconds(RATE_MEMORY)).exp()
    }

    fn add_to_background(&mut self, group: &StallGroup) {
        let increase = f64::from(group.requests) / seconds(RATE_MEMORY);
        self.background = SlowRate {
            per_second: self.rate_at(group.first_end) + increase,
            time: group.last_end,
        };
    }

    fn add_to_held(&mut self, group: StallGroup) {
        let Some(stall) = &mut self.held else {
            return;
        };
        stall.end = stall.end.max(group.first_end);
        if group.on_storage > 0 {
            stall.cause = Cause::Storage;
        }
        stall.requests += group.requests;
        stall.leases += group.leases;
        stall.leader_elections += group.leader_elections;
        stall.victims.extend(group.victims);
        stall.victims.truncate(SPAN_LINKS);
        self.last_stall_end = stall.end;
    }

    fn report_held(&mut self, out: &mut impl FnMut(&Stall)) {
        let Some(held) = self.held.take() else {
            return;
        };
        out(&Stall {
            ids: held.ids,
            start: held.start,
            end: held.end,
            cause: held.cause,
            requests: held.requests,
            leases: held.leases,
            leader_elections: held.leader_elections,
            victims: held.victims,
        });
    }
}

/// The stall that a group begins, without its requests. Its ids come from the first of them.
fn empty_stall(group: &StallGroup, start: Nanos) -> HeldStall {
    let first_victim = group.victims.first().copied().unwrap_or_default();
    let hash = Ids::hash(&["stall", &first_victim.span().to_string()], &[]);
    HeldStall {
        ids: Ids::new(hash, ""),
        start,
        end: group.first_end,
        first_release: group.first_end,
        cause: Cause::Other,
        ..HeldStall::default()
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::analyze::server::test_blocks;
    use crate::model::Verb;

    const RELEASE: [Range<i64>; 3] = [0..3000, 900..3010, 2400..3040];

    #[derive(Default)]
    struct Detector {
        stalls: Stalls,
        found: Vec<Stall>,
    }

    impl Detector {
        /// Adds requests that waited for storage, each from a client of its own.
        fn add(&mut self, requests: impl IntoIterator<Item = Range<i64>>, gave_up: bool) {
            for (index, millis) in requests.into_iter().enumerate() {
                let mut block = test_blocks::request(Verb::Get, millis);
                block.gave_up = gave_up;
                let request = SlowRequest {
                    client: &index.to_string(),
                    cause: Cause::Storage,
                    times: Default::default(),
                };
                let out = &mut |stall: &Stall| self.found.push(stall.clone());
                self.stalls.add(&block, Ids::default(), &request, out);
            }
        }

        /// Steps to a time, and returns the stalls so far in milliseconds.
        fn advance(&mut self, now_millis: i64, quiet: Nanos) -> Vec<(i64, i64)> {
            let out = &mut |stall: &Stall| self.found.push(stall.clone());
            self.stalls.advance(now_millis * MILLI, quiet, out);
            let millis = |stall: &Stall| (stall.start / MILLI, stall.end / MILLI);
            self.found.iter().map(millis).collect()
        }
    }

    #[test]
    fn a_stall_is_reported_once_the_log_has_moved_on_or_gone_quiet() {
        let mut detector = Detector::default();
        detector.add(RELEASE, false);
        assert_eq!(detector.advance(4040, 0), []);
        assert_eq!(detector.advance(4041, 0), [(0, 3000)]);

        let mut detector = Detector::default();
        detector.add(RELEASE, false);
        assert_eq!(detector.advance(3040, QUIET_PATIENCE - 1), []);
        assert_eq!(detector.advance(3040, QUIET_PATIENCE), [(0, 3000)]);
    }

    #[test]
    fn requests_that_reach_their_deadline_were_not_released() {
        let mut detector = Detector::default();
        detector.add(RELEASE, true);
        assert_eq!(detector.advance(9000, 0), []);
    }

    #[test]
    fn a_second_wave_joins_the_stall_even_after_a_restart() {
        let mut detector = Detector::default();
        detector.add(RELEASE, false);
        detector.add([100..3200, 200..3201], false);
        detector.stalls = Stalls::restore(detector.stalls.save());
        detector.add(Some(300..3202), false);
        assert_eq!(detector.advance(9000, 0), [(0, 3200)]);
        assert_eq!(detector.found[0].requests, 6);
    }

    #[test]
    fn three_requests_are_chance_on_a_server_that_is_steadily_slow() {
        let mut detector = Detector::default();
        detector.add((0..20).map(|index| index * 100..index * 100 + 900), false);
        detector.add(RELEASE, false);
        assert_eq!(detector.advance(9000, 0), []);
    }

    #[test]
    fn a_clock_that_is_set_back_starts_afresh() {
        let mut detector = Detector::default();
        let later = RELEASE.map(|millis| millis.start + 60_000..millis.end + 60_000);
        detector.add(later, false);
        detector.add(RELEASE, false);
        assert_eq!(detector.advance(9000, 0), [(60_000, 63_000), (0, 3000)]);
    }
}
