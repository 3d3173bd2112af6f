//! The list of CRDs. From 1.28 a start names every CRD again; until it has, the old list stands, so no dip shows.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::limits::NAMES;
use crate::model::Fact;
use crate::text::split_at_byte;
use crate::time::{Nanos, SECOND};

const FIRST_MINOR_THAT_LISTS: u16 = 28;
/// The listing is over when no name has come for this long.
const LISTING_GAP: Nanos = 5 * SECOND;
/// A server that has served for this long without naming a CRD has none, or does not log them.
const LISTING_DELAY: Nanos = 30 * SECOND;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Crds {
    /// By group, each plural and whether it has been named since the last start.
    groups: BTreeMap<CompactString, BTreeMap<CompactString, bool>>,
    count: usize,
    /// The log holds a start that lists CRDs, and nothing shows that a name has been missed since.
    is_from_start: bool,
    has_names: bool,
    /// When a custom group was served before any name had come.
    unnamed_since: Option<Nanos>,
    /// Names from before the last start await confirmation.
    is_listing: bool,
    /// The last sign of the listing, and how long to wait after it.
    wait: Option<(Nanos, Nanos)>,
}

impl Crds {
    pub fn start(&mut self, minor: u16, out: &mut impl FnMut(&Fact<'_>)) {
        let lists = minor >= FIRST_MINOR_THAT_LISTS;
        (self.is_from_start, self.is_listing) = (lists, lists && self.count > 0);
        (self.has_names, self.unnamed_since, self.wait) = (false, None, None);
        if self.is_listing {
            self.groups
                .values_mut()
                .flat_map(BTreeMap::values_mut)
                .for_each(|is_confirmed| *is_confirmed = false);
        } else {
            out(&Fact::CrdsComplete(false));
        }
    }

    pub fn serving(&mut self, time: Nanos) {
        if self.is_listing {
            self.wait.get_or_insert((time, LISTING_DELAY));
        }
    }

    pub fn registered(&mut self, time: Nanos) {
        if !self.has_names {
            self.unnamed_since.get_or_insert(time);
        }
    }

    pub fn change(
        &mut self,
        name: &str,
        exists: bool,
        time: Nanos,
        out: &mut impl FnMut(&Fact<'_>),
    ) {
        let Some((plural, group)) = split_at_byte(name, b'.') else {
            return;
        };
        // Names that begin long after the first custom group mean that verbosity was raised in between.
        self.is_from_start &= self
            .unnamed_since
            .take()
            .is_none_or(|since| time - since < LISTING_DELAY);
        self.has_names = true;
        let plurals = self.groups.entry(group.into()).or_default();
        let before = plurals.len();
        if !exists {
            plurals.remove(plural);
        } else if self.count >= NAMES && !plurals.contains_key(plural) {
            self.is_from_start = false;
        } else if plurals.insert(plural.into(), true) != Some(true) && self.is_listing {
            self.wait = Some((time, LISTING_GAP));
        }
        let count = plurals.len();
        self.count = self.count + count - before;
        if count == 0 {
            self.groups.remove(group);
        }
        if count != before {
            out(&Fact::Crds {
                group,
                count: count as u64,
            });
        }
        out(&Fact::CrdsComplete(self.is_from_start));
    }

    #[inline]
    pub fn advance(&mut self, now: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        if self.wait.is_some_and(|(since, wait)| now - since >= wait) {
            self.end_listing(out);
        }
    }

    #[cold]
    fn end_listing(&mut self, out: &mut impl FnMut(&Fact<'_>)) {
        (self.is_listing, self.wait) = (false, None);
        self.groups.retain(|group, plurals| {
            let before = plurals.len();
            plurals.retain(|_, is_confirmed| *is_confirmed);
            if plurals.len() < before {
                self.count -= before - plurals.len();
                out(&Fact::Crds {
                    group,
                    count: plurals.len() as u64,
                });
            }
            !plurals.is_empty()
        });
        out(&Fact::CrdsComplete(self.is_from_start && self.has_names));
    }
}
