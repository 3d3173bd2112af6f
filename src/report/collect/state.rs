//! What is true of an apiserver at the end of the window, however long before the window it was logged.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use compact_str::CompactString;

use super::table::OTHER;
use crate::limits::LABEL_BYTES;
use crate::model::Fact;
use crate::report::bounds::CRD_GROUPS;
use crate::text::clip;
use crate::time::Nanos;

/// Each value has the time at which it was logged.
#[derive(Default)]
pub struct State {
    pub version: Option<(Nanos, CompactString)>,
    pub traces_enabled: Option<(Nanos, Option<bool>)>,
    pub crds: Option<(Nanos, CrdList)>,
    has_restarted_since: bool,
}

#[derive(Default)]
pub struct CrdList {
    pub groups: BTreeMap<CompactString, u64>,
    pub is_complete: bool,
}

impl State {
    pub fn accept(&mut self, time: Nanos, fact: &Fact<'_>) {
        match *fact {
            Fact::Start { version } => {
                self.version = Some((time, clip(version, LABEL_BYTES).into()))
            }
            Fact::TracesEnabled(is_enabled) => self.traces_enabled = Some((time, is_enabled)),
            Fact::CrdsComplete(is_complete) => self.crds_at(time).is_complete = is_complete,
            Fact::Crds { group, count } => {
                let groups = &mut self.crds_at(time).groups;
                groups.remove(group);
                if count > 0 {
                    groups.insert(group.into(), count);
                }
            }
            _ => {}
        }
    }

    /// Whether a process prints traces may show only after the window.
    pub fn accept_later(&mut self, time: Nanos, fact: &Fact<'_>) {
        let is_unknown = self
            .traces_enabled
            .is_none_or(|(_, is_enabled)| is_enabled.is_none());
        match fact {
            Fact::Start { .. } => self.has_restarted_since = true,
            Fact::TracesEnabled(_) if is_unknown && !self.has_restarted_since => {
                self.accept(time, fact)
            }
            _ => {}
        }
    }

    fn crds_at(&mut self, time: Nanos) -> &mut CrdList {
        let (as_of, list) = self.crds.get_or_insert_default();
        *as_of = time;
        list
    }

    /// Two logs of one apiserver each tell its whole state, so the later one holds.
    pub fn merge(&mut self, mut other: Self) {
        fn keep_later<T>(own: &mut Option<(Nanos, T)>, other: Option<(Nanos, T)>) {
            *own = own
                .take()
                .into_iter()
                .chain(other)
                .max_by_key(|(time, _)| *time);
        }
        other.crds.iter_mut().for_each(|(_, list)| list.shorten());
        keep_later(&mut self.version, other.version);
        keep_later(&mut self.traces_enabled, other.traces_enabled);
        keep_later(&mut self.crds, other.crds);
    }
}

impl CrdList {
    fn shorten(&mut self) {
        let mut groups: Vec<_> = std::mem::take(&mut self.groups).into_iter().collect();
        groups.sort_by_key(|(_, count)| Reverse(*count));
        for (rank, (group, count)) in groups.into_iter().enumerate() {
            *self
                .groups
                .entry(
                    if rank < CRD_GROUPS {
                        clip(&group, LABEL_BYTES)
                    } else {
                        OTHER
                    }
                    .into(),
                )
                .or_default() += count;
        }
    }
}
