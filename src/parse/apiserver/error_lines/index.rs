//! Finds the rules that match a line, in one pass over its text.

use super::rule::{Line, Rule};
use crate::text::Phrases;

pub struct Index {
    rules: Vec<&'static Rule>,
    /// It has a row for each rule.
    phrases: Phrases,
}

impl Index {
    pub fn new(tables: &[&'static [Rule]]) -> Self {
        let rules: Vec<&Rule> = tables.iter().copied().flatten().collect();
        let phrases = Phrases::new(rules.iter().map(|rule| rule.phrases));
        Self { rules, phrases }
    }

    /// The rules that match, each with its place among all the rules, in that order.
    pub fn matches(&self, line: &Line<'_>) -> impl Iterator<Item = (usize, &'static Rule)> {
        let places = self.phrases.rows_in(line.text);
        let candidates = places.into_iter().map(|place| (place, self.rules[place]));
        candidates.filter(|(_, rule)| rule.fits(line))
    }
}
