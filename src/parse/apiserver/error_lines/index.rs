//! Finds the rules that match a line, in one pass over its text.

use regex::bytes::{RegexSet, RegexSetBuilder};

use super::rule::{Line, Rule};

pub struct Index {
    rules: Vec<&'static Rule>,
    /// One pattern for each rule. Only the states that a log reaches are ever built.
    phrases: RegexSet,
}

impl Index {
    pub fn new(tables: &[&'static [Rule]]) -> Self {
        let rules: Vec<&Rule> = tables.iter().copied().flatten().collect();
        let patterns = rules.iter().map(|rule| {
            let phrases = rule.phrases.iter().map(|phrase| regex::escape(phrase));
            phrases.collect::<Vec<_>>().join("|")
        });
        let phrases = RegexSetBuilder::new(patterns).unicode(false).build();
        Self {
            phrases: phrases.expect("escaped phrases are valid"),
            rules,
        }
    }

    /// The rules that match, each with its place among all the rules, in that order.
    pub fn matches(&self, line: &Line<'_>) -> impl Iterator<Item = (usize, &'static Rule)> {
        let places = self.phrases.matches(line.text.as_bytes()).into_iter();
        let candidates = places.map(|place| (place, self.rules[place]));
        candidates.filter(|(_, rule)| rule.fits(line))
    }
}
