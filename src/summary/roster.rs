//! The names of the apiservers, in the order in which the report lists them.

use compact_str::CompactString;

use super::bounds::APISERVERS;
use super::context::Rank;
use super::table::OTHER;

/// An apiserver's index is its place in this list. The list is always in the order of rank, so a
/// newcomer can change the indexes of others.
#[derive(Clone, Default, PartialEq)]
pub struct Roster {
    listed: Vec<Entry>,
    /// Apiservers past the bound share one more index, under the name `other`.
    has_overflowed: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// The lowest rank among the servers of this name.
    rank: Rank,
    name: CompactString,
}

impl Roster {
    pub fn add(&mut self, name: &str, rank: Rank) {
        match self.position(name) {
            Some(index) => self.listed[index].rank = self.listed[index].rank.min(rank),
            None => self.listed.push(Entry {
                rank,
                name: name.into(),
            }),
        }
        self.listed.sort();
        if self.listed.len() > APISERVERS {
            self.listed.pop();
            self.has_overflowed = true;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.has_overflowed |= other.has_overflowed;
        for entry in &other.listed {
            self.add(&entry.name, entry.rank);
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.listed.iter().position(|entry| entry.name == name)
    }

    /// The index under which a name that has been added is counted.
    pub fn index_of(&self, name: &str) -> usize {
        self.position(name)
            .or_else(|| self.position(OTHER))
            .unwrap_or(self.listed.len())
    }

    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.listed.iter().map(|entry| &*entry.name).collect();
        if self.has_overflowed && !names.contains(&OTHER) {
            names.push(OTHER);
        }
        names
    }

    /// For each index of this roster, the index of the same apiserver in one that has grown from
    /// it.
    pub fn indexes_in(&self, grown: &Self) -> Vec<usize> {
        let names = self.names().into_iter();
        names.map(|name| grown.index_of(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apiserver_is_listed_at_the_lowest_rank_of_its_servers() {
        let mut roster = Roster::default();
        roster.add("a", (2, 0));
        roster.add("b", (1, 0));
        let before = roster.clone();
        roster.add("a", (0, 0));
        assert_eq!(before.names(), ["b", "a"]);
        assert_eq!(roster.names(), ["a", "b"]);
        assert_eq!(before.indexes_in(&roster), [1, 0]);
    }

    #[test]
    fn the_highest_ranks_become_other_even_if_they_came_first() {
        let mut roster = Roster::default();
        for log in (0..300).rev() {
            roster.add(&log.to_string(), (log, 0));
        }
        assert_eq!(roster.names()[APISERVERS - 1..], ["255", OTHER]);
        assert_eq!(roster.index_of("299"), APISERVERS);
    }
}
