//! Rows by apiserver and name, of a bounded number.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};
use serde::Serialize;

use crate::limits::LABEL_BYTES;
use crate::report::bounds::ROWS;
use crate::text::clip;

pub const OTHER: &str = "other";

pub trait Row: Default {
    /// Heavier rows come first, and stay when room is made.
    fn weight(&self) -> u64;
    fn absorb(&mut self, other: &Self);
}

#[derive(Debug, Serialize)]
pub struct Named<R> {
    pub name: CompactString,
    #[serde(flatten)]
    pub row: R,
}

pub fn total<R: Row>(rows: &[Named<R>]) -> R {
    let mut total = R::default();
    rows.iter().for_each(|named| total.absorb(&named.row));
    total
}

/// When it is full its lighter half is folded into rows named `other`: totals stay exact, and a client that starts
/// to flood late in the log still gets a row.
#[derive(Default)]
pub struct Table<R> {
    rows: HashTable<(usize, Named<R>)>,
    hasher: DefaultHashBuilder,
    pub has_folded: bool,
}

impl<R: Row> Table<R> {
    #[inline]
    pub fn row(&mut self, server: usize, name: &str) -> &mut R {
        if self.rows.len() >= ROWS {
            self.fold();
        }
        let (name, hasher) = (clip(name, LABEL_BYTES), &self.hasher);
        let entry = self.rows.entry(
            hasher.hash_one((server, name)),
            |(own, named)| *own == server && named.name == name,
            |(server, named)| hasher.hash_one((*server, named.name.as_str())),
        );
        &mut entry
            .or_insert_with(|| {
                (
                    server,
                    Named {
                        name: name.into(),
                        row: R::default(),
                    },
                )
            })
            .into_mut()
            .1
            .row
    }

    #[cold]
    fn fold(&mut self) {
        self.has_folded = true;
        let rows = self.take(|_| true);
        for (rank, (server, named)) in rows.iter().enumerate() {
            self.row(*server, if rank < ROWS / 2 { &named.name } else { OTHER })
                .absorb(&named.row);
        }
    }

    fn take(&mut self, is_wanted: impl Fn(usize) -> bool) -> Vec<(usize, Named<R>)> {
        let mut rows: Vec<_> = self
            .rows
            .extract_if(|(server, _)| is_wanted(*server))
            .collect();
        rows.sort_by_cached_key(|(server, Named { name, row })| {
            (name == OTHER, Reverse(row.weight()), name.clone(), *server)
        });
        rows
    }

    /// Removes an apiserver's rows: the heaviest first, and `other` last.
    pub fn rows_of(&mut self, server: usize) -> Vec<Named<R>> {
        self.take(|own| own == server)
            .into_iter()
            .map(|(_, named)| named)
            .collect()
    }
}
