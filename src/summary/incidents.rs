//! The incidents that a summary keeps, and the leases that separate controllers lost.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::bounds::INCIDENTS;
use super::values::Seen;
use super::window::Window;
use crate::model::{Incident, IncidentNews, RootCause};
use crate::time::Nanos;

#[derive(Debug, Default)]
pub struct Incidents {
    /// By start, cause and the first apiserver, which together tell any two apart.
    kept: BTreeMap<(Nanos, RootCause, CompactString), Incident>,
    /// How many were dropped for longer ones.
    pub left_out: u64,
    /// By the name of the lease.
    pub lost_leases: BTreeMap<CompactString, Seen>,
}

impl Incidents {
    /// Keeps an incident that touches the window. A later telling replaces an earlier one.
    pub(super) fn add(&mut self, owner: &str, news: IncidentNews<'_>, window: &Window) {
        let incident = news.incident;
        let is_before = window.since.is_some_and(|since| incident.end < since.0);
        if news.is_last && !is_before && !window.is_over(incident.start) {
            let key = (incident.start, incident.cause, owner.into());
            self.kept.insert(key, incident.clone());
            self.drop_shortest();
        }
    }

    pub(super) fn add_lost_lease(&mut self, program: &str, time: Nanos) {
        if self.lost_leases.len() < INCIDENTS || self.lost_leases.contains_key(program) {
            *self.lost_leases.entry(program.into()).or_default() += Seen::once(time);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.kept.extend(other.kept);
        self.left_out += other.left_out;
        self.drop_shortest();
        for (program, seen) in other.lost_leases {
            *self.lost_leases.entry(program).or_default() += seen;
        }
    }

    /// One that names a cause outlasts any that does not.
    fn drop_shortest(&mut self) {
        while self.kept.len() > INCIDENTS {
            let least = self.kept.iter().min_by_key(|(_, incident)| {
                (!incident.cause.is_vague(), incident.end - incident.start)
            });
            if let Some(key) = least.map(|(key, _)| key.clone()) {
                self.kept.remove(&key);
                self.left_out += 1;
            }
        }
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Incident) -> bool) {
        self.kept.retain(|_, incident| is_kept(incident));
    }

    /// In the order of their starts.
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Incident> {
        self.kept.values()
    }
}
