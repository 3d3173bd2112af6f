//! The list of CRDs.
//!
//! The apiserver names a CRD when it is created, changed or removed. From 1.28 a start also names
//! every CRD again, which is called its listing here. Until the listing is over the old list
//! stands, so that the count shows no dip. Then the CRDs that were not named again are dropped.

use std::collections::BTreeMap;

use compact_str::{CompactString, format_compact};

use crate::checkpoint::{self, ListingWait};
use crate::limits::NAMES;
use crate::model::Fact;
use crate::time::{Nanos, SECOND};

const FIRST_MINOR_THAT_LISTS: u16 = 28;
/// The listing is over when no name has come for this long.
const LISTING_GAP: Nanos = 5 * SECOND;
/// A server that has served for this long without naming a CRD has none, or does not log them.
const LISTING_DELAY: Nanos = 30 * SECOND;

/// The plural of each CRD of a group, and whether it has been named since the last start.
type Plurals = BTreeMap<CompactString, bool>;

#[derive(Clone, Debug, Default)]
pub struct Crds {
    /// No group is empty.
    groups: BTreeMap<CompactString, Plurals>,
    /// The number of CRDs in all groups.
    count: usize,
    /// What was last said about the list being complete, if anything.
    is_complete: Option<bool>,
    /// The log holds a start that lists CRDs, and nothing shows that a name was missed since.
    is_from_start: bool,
    /// A CRD has been named since the last start.
    has_names: bool,
    /// When a custom group was served before any name had come.
    unnamed_since: Option<Nanos>,
    /// The names from before the last start await confirmation.
    is_listing: bool,
    listing_wait: Option<ListingWait>,
}

impl Crds {
    pub fn restore(saved: &checkpoint::Crds) -> Self {
        let mut groups = BTreeMap::<CompactString, Plurals>::new();
        for (name, is_confirmed) in &saved.names {
            if let Some((plural, group)) = name.split_once('.') {
                let plurals = groups.entry(group.into()).or_default();
                plurals.insert(plural.into(), *is_confirmed);
            }
        }
        Self {
            count: groups.values().map(Plurals::len).sum(),
            groups,
            is_complete: saved.is_complete,
            is_from_start: saved.is_from_start,
            has_names: saved.has_names,
            unnamed_since: saved.unnamed_since,
            is_listing: saved.is_listing,
            listing_wait: saved.listing_wait,
        }
    }

    pub fn save(&self) -> checkpoint::Crds {
        let mut names = BTreeMap::new();
        for (group, plurals) in &self.groups {
            for (plural, is_confirmed) in plurals {
                names.insert(format_compact!("{plural}.{group}"), *is_confirmed);
            }
        }
        checkpoint::Crds {
            names,
            is_complete: self.is_complete,
            is_from_start: self.is_from_start,
            has_names: self.has_names,
            unnamed_since: self.unnamed_since,
            is_listing: self.is_listing,
            listing_wait: self.listing_wait,
        }
    }

    /// Repeats all that has been said and still holds.
    pub fn announce(&self, out: &mut impl FnMut(&Fact<'_>)) {
        for (group, plurals) in &self.groups {
            out(&count_of(group, plurals));
        }
        if let Some(is_complete) = self.is_complete {
            out(&Fact::CrdsComplete(is_complete));
        }
    }

    pub fn start(&mut self, minor: u16, out: &mut impl FnMut(&Fact<'_>)) {
        self.is_from_start = minor >= FIRST_MINOR_THAT_LISTS;
        self.is_listing = self.is_from_start && self.count > 0;
        self.has_names = false;
        self.unnamed_since = None;
        self.listing_wait = None;
        if !self.is_listing {
            self.report_complete(false, out);
            return;
        }
        for is_confirmed in self.groups.values_mut().flat_map(Plurals::values_mut) {
            *is_confirmed = false;
        }
    }

    pub fn serving(&mut self, time: Nanos) {
        if self.is_listing && self.listing_wait.is_none() {
            self.wait_for_names(time, LISTING_DELAY);
        }
    }

    /// A custom group is being served.
    pub fn registered(&mut self, time: Nanos) {
        if !self.has_names && self.unnamed_since.is_none() {
            self.unnamed_since = Some(time);
        }
    }

    /// The CRD `PLURAL.GROUP` exists.
    pub fn named(&mut self, name: &str, time: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        let Some((plural, group)) = name.split_once('.') else {
            return;
        };
        self.note_name(time);
        let plurals = self.groups.get(group);
        let is_known = plurals.is_some_and(|plurals| plurals.contains_key(plural));
        if is_known || self.count < NAMES {
            self.confirm(plural, group, time, out);
        } else {
            self.is_from_start = false;
        }
        self.report_complete(self.is_from_start, out);
    }

    /// The CRD `PLURAL.GROUP` no longer exists.
    pub fn removed(&mut self, name: &str, time: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        let Some((plural, group)) = name.split_once('.') else {
            return;
        };
        self.note_name(time);
        if let Some(plurals) = self.groups.get_mut(group)
            && plurals.contains_key(plural)
        {
            plurals.remove(plural);
            self.count -= 1;
            out(&count_of(group, plurals));
            if plurals.is_empty() {
                self.groups.remove(group);
            }
        }
        self.report_complete(self.is_from_start, out);
    }

    pub fn advance(&mut self, now: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        if let Some(wait) = self.listing_wait
            && now - wait.since >= wait.patience
        {
            self.end_listing(out);
        }
    }

    fn note_name(&mut self, time: Nanos) {
        // If names begin long after the first custom group, the verbosity was raised in between,
        // and the listing was missed.
        if let Some(since) = self.unnamed_since
            && time - since >= LISTING_DELAY
        {
            self.is_from_start = false;
        }
        self.unnamed_since = None;
        self.has_names = true;
    }

    fn confirm(&mut self, plural: &str, group: &str, time: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        let plurals = self.groups.entry(group.into()).or_default();
        let was_confirmed = plurals.insert(plural.into(), true);
        if was_confirmed.is_none() {
            self.count += 1;
            out(&count_of(group, plurals));
        }
        if self.is_listing && was_confirmed != Some(true) {
            self.wait_for_names(time, LISTING_GAP);
        }
    }

    fn wait_for_names(&mut self, since: Nanos, patience: Nanos) {
        self.listing_wait = Some(ListingWait { since, patience });
    }

    fn end_listing(&mut self, out: &mut impl FnMut(&Fact<'_>)) {
        self.is_listing = false;
        self.listing_wait = None;
        for (group, plurals) in &mut self.groups {
            let before = plurals.len();
            plurals.retain(|_, is_confirmed| *is_confirmed);
            if plurals.len() < before {
                self.count -= before - plurals.len();
                out(&count_of(group, plurals));
            }
        }
        self.groups.retain(|_, plurals| !plurals.is_empty());
        self.report_complete(self.is_from_start && self.has_names, out);
    }

    fn report_complete(&mut self, is_complete: bool, out: &mut impl FnMut(&Fact<'_>)) {
        self.is_complete = Some(is_complete);
        out(&Fact::CrdsComplete(is_complete));
    }
}

fn count_of<'a>(group: &'a str, plurals: &Plurals) -> Fact<'a> {
    Fact::Crds {
        group,
        count: plurals.len() as u64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ignore(_: &Fact<'_>) {}

    fn names(crds: &Crds) -> Vec<CompactString> {
        crds.save().names.into_keys().collect()
    }

    fn started_with(names: &[&str]) -> Crds {
        let mut crds = Crds::default();
        crds.start(FIRST_MINOR_THAT_LISTS, &mut ignore);
        for name in names {
            crds.named(name, 0, &mut ignore);
        }
        crds
    }

    #[test]
    fn the_old_list_stands_until_the_listing_is_over() {
        let mut crds = started_with(&["as.x.io", "bs.x.io"]);
        crds.start(FIRST_MINOR_THAT_LISTS, &mut ignore);
        crds.named("as.x.io", SECOND, &mut ignore);
        let mut crds = Crds::restore(&crds.save());

        let mut facts = Vec::new();
        let mut out = |fact: &Fact<'_>| facts.push(format!("{fact:?}"));
        crds.advance(SECOND + LISTING_GAP - 1, &mut out);
        assert_eq!(names(&crds), ["as.x.io", "bs.x.io"]);
        crds.advance(SECOND + LISTING_GAP, &mut out);
        assert_eq!(names(&crds), ["as.x.io"]);
        assert_eq!(
            facts,
            [r#"Crds { group: "x.io", count: 1 }"#, "CrdsComplete(true)"]
        );
    }

    #[test]
    fn a_start_that_names_nothing_leaves_an_empty_incomplete_list() {
        let mut crds = started_with(&["as.x.io"]);
        crds.start(FIRST_MINOR_THAT_LISTS, &mut ignore);
        crds.serving(0);
        crds.advance(LISTING_DELAY, &mut ignore);
        assert!(names(&crds).is_empty());
        assert_eq!(crds.is_complete, Some(false));
    }

    #[test]
    fn names_that_begin_late_are_not_complete() {
        for (time, is_complete) in [(LISTING_DELAY - 1, true), (LISTING_DELAY, false)] {
            let mut crds = started_with(&[]);
            crds.registered(0);
            crds.named("as.x.io", time, &mut ignore);
            assert_eq!(crds.is_complete, Some(is_complete));
        }
    }

    #[test]
    fn a_group_goes_with_its_last_crd() {
        let mut crds = started_with(&["as.x.io"]);
        crds.removed("bs.x.io", 0, &mut ignore);
        assert_eq!(crds.count, 1);
        crds.removed("as.x.io", 0, &mut ignore);
        assert_eq!(crds.count, 0);
        assert!(crds.groups.is_empty());
    }
}
