//! A regular expression over text, with ASCII's letters, digits and case.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// It is compiled on first use. Its matches must start and end between characters.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            compiled: OnceLock::new(),
        }
    }

    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let regex = RegexBuilder::new(self.source).unicode(false).build();
            regex.expect("the pattern is valid")
        })
    }

    /// Replaces the group named `secret` in each match for which `is_secret` holds.
    pub fn replace<'a>(
        &self,
        text: &'a str,
        replacement: &str,
        is_secret: fn(&Captures<'_>) -> bool,
    ) -> Cow<'a, str> {
        // This allocates nothing, and nearly every text ends here.
        if !self.regex().is_match(text.as_bytes()) {
            return text.into();
        }
        let mut kept = String::new();
        let mut copied = 0;
        let mut position = 0;
        while let Some(found) = self.regex().captures_at(text.as_bytes(), position) {
            let secret = found.name("secret").expect("the pattern has the group");
            if is_secret(&found) {
                kept.push_str(&text[copied..secret.start()]);
                kept.push_str(replacement);
                copied = secret.end();
                position = secret.end();
            } else if secret.start() > found.get_match().start() {
                // A harmless value may itself be the name of a secret one.
                position = secret.start();
            } else {
                position = secret.end();
            }
        }
        if copied == 0 {
            return text.into();
        }
        kept.push_str(&text[copied..]);
        kept.into()
    }
}
