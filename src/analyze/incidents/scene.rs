//! One spell as the rules see it, and the questions that they ask of it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use compact_str::CompactString;

use super::kinds::is_request;
use super::spells::{LULL, Spell};
use crate::analyze::signals::{Signals, second_of};
use crate::checkpoint::{Second, Signal, SignalKind};
use crate::model::{Cause, Component, RequestLog, Server, Testimony};
use crate::time::{Interval, Nanos, SECOND};

/// How far before a spell the rules may look.
const LOOKBACK: Second = 45;
/// A server that starts or stops turns requests away for about this long.
const RESTART: Nanos = 10 * SECOND;

/// One server's log.
pub struct Source<'a> {
    pub server: &'a Server,
    pub signals: &'a Signals,
    /// The time for which its silence is evidence.
    pub covered: Option<Interval>,
    pub voters: Option<u32>,
    /// Its totals hold the incidents of the signals up to this second already.
    pub counted_until: Second,
}

/// A signal, with the log and the second in which it stands.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub server: &'a Server,
    pub second: Second,
    /// That of the signal, unless another log has told more.
    pub kind: SignalKind,
    signal: &'a Signal,
}

impl Deref for Seen<'_> {
    type Target = Signal;

    fn deref(&self) -> &Signal {
        self.signal
    }
}

impl<'a> Seen<'a> {
    pub fn name(&self) -> &'a str {
        &self.signal.name
    }

    pub fn line(&self) -> &'a str {
        &self.signal.line
    }

    /// Its line, at the time when that was logged.
    pub fn quote(&self) -> Testimony {
        let mut testimony = self.saying(self.line.clone());
        if self.total == 0 {
            testimony.time = self.interval.start;
        }
        testimony
    }

    pub fn mean(&self) -> Nanos {
        self.total / self.count.max(1) as i64
    }

    pub fn saying(&self, line: String) -> Testimony {
        Testimony {
            time: self.interval.end,
            source: self.server.name.clone(),
            line,
        }
    }
}

/// Some signals, in the order of their starts.
#[derive(Clone, Default)]
pub struct Set<'a>(pub Vec<Seen<'a>>);

impl<'a> Set<'a> {
    pub fn filter(&self, is_wanted: impl Fn(&Seen<'a>) -> bool) -> Self {
        Self(self.0.iter().copied().filter(is_wanted).collect())
    }

    pub fn of(&self, is_wanted: impl Fn(SignalKind) -> bool) -> Self {
        self.filter(|seen| is_wanted(seen.kind))
    }

    pub fn on(&self, server: &str) -> Self {
        self.filter(|seen| seen.server.name == server)
    }

    pub fn during(&self, interval: Interval) -> Self {
        self.filter(|seen| seen.interval.overlaps(interval))
    }

    /// Takes out the signals that pass the test.
    pub fn extract(&mut self, test: impl Fn(&Seen<'a>) -> bool) -> Self {
        Self(self.0.extract_if(.., |seen| test(seen)).collect())
    }

    pub fn first(&self) -> Option<&Seen<'a>> {
        self.0.first()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|seen| seen.count).sum()
    }

    pub fn total(&self) -> Nanos {
        let totals = self.0.iter().map(|seen| seen.total);
        totals.fold(0, Nanos::saturating_add)
    }

    pub fn interval(&self) -> Option<Interval> {
        self.0
            .iter()
            .map(|seen| seen.interval)
            .reduce(Interval::hull)
    }

    /// In how many different seconds they were logged.
    pub fn seconds(&self) -> usize {
        let seconds: BTreeSet<_> = self.0.iter().map(|seen| seen.second).collect();
        seconds.len()
    }

    pub fn names(&self) -> BTreeSet<&'a str> {
        self.0.iter().map(Seen::name).collect()
    }

    /// The labels of their servers.
    pub fn servers(&self) -> BTreeSet<&'a str> {
        self.0.iter().map(|seen| &*seen.server.name).collect()
    }

    /// Their servers, as subjects of an incident.
    pub fn subjects(&self) -> Vec<CompactString> {
        let subjects: BTreeSet<_> = self.0.iter().map(|seen| seen.server.subject()).collect();
        subjects.into_iter().collect()
    }

    /// The sum of a measure for each name. Signals that have lost theirs are left out.
    pub fn by_name(&self, measure: impl Fn(&Signal) -> i64) -> BTreeMap<&'a str, i64> {
        let mut sums = BTreeMap::<_, i64>::new();
        for seen in self.0.iter().filter(|seen| !seen.name.is_empty()) {
            let sum = sums.entry(seen.name()).or_default();
            *sum = sum.saturating_add(measure(seen));
        }
        sums
    }

    /// The signals of the name that has the most of a measure.
    pub fn of_top_name(&self, measure: impl Fn(&Signal) -> i64) -> Self {
        let top = self.by_name(measure).into_iter().max_by_key(|sum| sum.1);
        self.filter(|seen| top.is_some_and(|(name, _)| seen.name == name))
    }

    /// Cuts them wherever there is a lull.
    pub fn runs(&self) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        let mut reached = Nanos::MIN;
        for &seen in &self.0 {
            match runs.last_mut() {
                Some(run) if seen.interval.start - LULL <= reached => run.0.push(seen),
                _ => runs.push(Self(vec![seen])),
            }
            reached = reached.max(seen.interval.end);
        }
        runs
    }

    /// For each server and kind, the line of the longest, or the first if they have no durations.
    pub fn quotes(&self) -> Vec<Testimony> {
        let mut by_server = BTreeMap::<_, &Seen<'_>>::new();
        for seen in self.0.iter().filter(|seen| !seen.line.is_empty()) {
            let kept = by_server
                .entry((&seen.server.name, seen.kind))
                .or_insert(seen);
            if seen.mean() > kept.mean() {
                *kept = seen;
            }
        }
        by_server.into_values().map(Seen::quote).collect()
    }
}

pub struct Scene<'a> {
    pub spell: Spell,
    /// The signals of the spell that nothing has explained so far.
    pub open: Set<'a>,
    /// Every signal from a while before the spell to just after it.
    pub around: Set<'a>,
    pub sources: &'a [Source<'a>],
    restarts: Set<'a>,
}

impl<'a> Scene<'a> {
    /// The signals up to the second `judged` belong to earlier spells.
    pub fn new(spell: Spell, judged: Second, sources: &'a [Source<'a>]) -> Self {
        let mut around = Set::default();
        for source in sources {
            let seconds = spell.first - LOOKBACK..=spell.last + 1;
            for (&second, signals) in source.signals.range(seconds) {
                // Symptoms are most of the signals, and those of earlier spells tell nothing.
                let is_needed = |signal: &&Signal| second > judged || !is_request(signal.kind);
                around
                    .0
                    .extend(signals.iter().filter(is_needed).map(|signal| Seen {
                        server: source.server,
                        second,
                        kind: signal.kind,
                        signal,
                    }));
            }
        }
        leave_out_second_request_log(&mut around);
        take_causes_from_annotations(&mut around);
        around.0.sort_by_key(|seen| seen.interval.start);
        let near = spell.interval.widened(LULL);
        let open = around.filter(|seen| {
            (judged + 1..=spell.last).contains(&seen.second) && seen.interval.overlaps(near)
        });
        Self {
            spell,
            open,
            restarts: around.of(|kind| kind == SignalKind::Restart),
            around,
            sources,
        }
    }

    /// How many requests a request log shows an apiserver to have answered in that time.
    pub fn served(&self, apiserver: &str, interval: Interval) -> u64 {
        let served = self.around.filter(|seen| {
            matches!(seen.kind, SignalKind::Served(_))
                && seen.server.name == apiserver
                && seen.interval.overlaps(interval)
        });
        served.count()
    }

    pub fn is_restarting(&self, apiserver: &str, interval: Interval) -> bool {
        self.starts_or_ends(apiserver, interval.widened(RESTART))
    }

    pub fn starts_or_ends(&self, apiserver: &str, interval: Interval) -> bool {
        let mut restarts = self.restarts.0.iter();
        restarts.any(|seen| seen.server.name == apiserver && seen.interval.overlaps(interval))
    }

    /// How many members the datastore has, if any of their logs says.
    pub fn voters(&self) -> Option<u32> {
        self.sources.iter().filter_map(|source| source.voters).max()
    }

    /// How many members have a log that covers that time.
    pub fn members_heard(&self, interval: Interval) -> usize {
        let mut names = BTreeSet::new();
        for source in self.sources {
            let covers = source.covered.is_some_and(|own| own.contains(interval));
            if covers && source.server.component == Component::Datastore {
                names.insert(&source.server.name);
            }
        }
        names.len()
    }

    pub fn are_all_members_heard(&self, interval: Interval) -> bool {
        let heard = self.members_heard(interval);
        self.voters().is_some_and(|voters| heard >= voters as usize)
    }
}

/// An apiserver's `"HTTP"` lines are the requests of its audit log again.
fn leave_out_second_request_log(signals: &mut Set<'_>) {
    let audited = signals.of(|kind| kind == SignalKind::Served(RequestLog::Audit));
    let audited = audited.servers();
    signals.0.retain(|seen| match seen.kind {
        SignalKind::Served(RequestLog::Httplog) | SignalKind::Throttled(RequestLog::Httplog) => {
            !audited.contains(&*seen.server.name)
        }
        _ => true,
    });
}

/// A trace prints no call of less than 500 ms, but the audit event of its request adds them up.
fn take_causes_from_annotations<'a>(signals: &mut Set<'a>) {
    let key = |seen: &Seen<'a>| (seen.name(), second_of(seen.interval.start), seen.second);
    let mut causes = BTreeMap::new();
    for seen in &signals.0 {
        if let SignalKind::Annotated(cause) = seen.kind {
            causes.insert(key(seen), cause);
        }
    }
    for seen in &mut signals.0 {
        seen.kind = match (seen.kind, causes.get(&key(seen))) {
            (SignalKind::Slow(Cause::Other), Some(&cause)) => SignalKind::Slow(cause),
            (SignalKind::SlowList(Cause::Other), Some(&cause)) => SignalKind::SlowList(cause),
            (kind, _) => kind,
        };
    }
}
