//! Finds the rules that match a line, in one pass over its text.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use smallvec::SmallVec;

use super::rule::{Line, Rule};

/// The searcher's states are whole tables up to this depth. A DFA or a set of regular expressions
/// would be quicker, but takes 3 MiB.
const DENSE_DEPTH: usize = 4;

pub struct Index {
    rules: Vec<&'static Rule>,
    phrases: AhoCorasick,
    /// For each phrase, the place of its rule.
    rule_of: Vec<usize>,
}

impl Index {
    pub fn new(tables: &[&'static [Rule]]) -> Self {
        let rules: Vec<&Rule> = tables.iter().copied().flatten().collect();
        let mut phrases = Vec::new();
        let mut rule_of = Vec::new();
        for (place, rule) in rules.iter().enumerate() {
            phrases.extend_from_slice(rule.phrases);
            rule_of.resize(phrases.len(), place);
        }
        let phrases = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .dense_depth(DENSE_DEPTH)
            .build(phrases)
            .expect("the phrases are few");
        Self {
            rules,
            phrases,
            rule_of,
        }
    }

    /// The rules that match, each with its place among all the rules, in that order.
    pub fn matches(&self, line: &Line<'_>) -> impl Iterator<Item = (usize, &'static Rule)> {
        let found = self.phrases.find_overlapping_iter(line.text);
        let mut places: SmallVec<[usize; 8]> =
            found.map(|found| self.rule_of[found.pattern()]).collect();
        places.sort_unstable();
        places.dedup();
        let candidates = places.into_iter().map(|place| (place, self.rules[place]));
        candidates.filter(|(_, rule)| rule.fits(line))
    }
}
