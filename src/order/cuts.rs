//! Finds the records that have lost their end in one file, and are whole in another.
//!
//! A terminal cuts lines at its width, and a copy of a growing log ends in the middle of one.

use std::ops::Range;

use super::outline::Outline;
use super::sort::Key;

/// How many entries of one microsecond are compared.
const MOST_ENTRIES: usize = 256;

/// An entry that has been compared with the others of its time.
pub struct Compared<'a> {
    pub server: usize,
    pub key: Key,
    pub payload: &'a [u8],
    /// If it is a cut copy, the key of the server's whole record.
    pub whole: Option<Key>,
}

/// Takes all entries in order, and hands them on in the same order.
#[derive(Default)]
pub struct Cuts {
    /// The entries of one time.
    waiting: Vec<Waiting>,
    payloads: Vec<u8>,
}

struct Waiting {
    server: usize,
    key: Key,
    payload: Range<usize>,
}

impl Cuts {
    pub fn add(
        &mut self,
        server: usize,
        key: &Key,
        payload: &[u8],
        out: &mut impl FnMut(Compared<'_>),
    ) {
        let is_later = self
            .waiting
            .last()
            .is_some_and(|last| last.key.major != key.major);
        if is_later || self.waiting.len() == MOST_ENTRIES {
            self.flush(out);
        }
        // An entry without an outline is neither cut nor the whole of one that is.
        if self.waiting.is_empty() && Outline::split(payload).0.length == 0 {
            out(Compared {
                server,
                key: *key,
                payload,
                whole: None,
            });
            return;
        }
        let start = self.payloads.len();
        self.payloads.extend_from_slice(payload);
        self.waiting.push(Waiting {
            server,
            key: *key,
            payload: start..self.payloads.len(),
        });
    }

    pub fn flush(&mut self, out: &mut impl FnMut(Compared<'_>)) {
        for entry in &self.waiting {
            out(Compared {
                server: entry.server,
                key: entry.key,
                payload: &self.payloads[entry.payload.clone()],
                whole: self.find_whole(entry),
            });
        }
        self.waiting.clear();
        self.payloads.clear();
    }

    fn outline(&self, entry: &Waiting) -> Outline<'_> {
        Outline::split(&self.payloads[entry.payload.clone()]).0
    }

    fn find_whole(&self, entry: &Waiting) -> Option<Key> {
        let outline = self.outline(entry);
        if outline.length == 0 {
            return None;
        }
        let longer = self.waiting.iter().filter(|other| {
            other.server == entry.server && outline.is_beginning_of(&self.outline(other))
        });
        // A file that holds both shows that they are two records.
        let file = |entry: &Waiting| (entry.key.stream, entry.key.file);
        if longer.clone().any(|other| file(other) == file(entry)) {
            return None;
        }
        let longest = longer.max_by_key(|other| self.outline(other).length);
        longest.map(|whole| whole.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::Nanos;

    const WHOLE: &str = "Failed calling webhook, failing closed a.example.com: EOF";

    fn is_cut(server: usize, major: Nanos, file: u32, text: &str) -> bool {
        let payload = |text| {
            let mut payload = Vec::new();
            Outline::write(text, &mut payload);
            payload
        };
        let mut is_cut = false;
        let mut note = |entry: Compared<'_>| is_cut |= entry.whole.is_some();
        let mut cuts = Cuts::default();
        let key = Key {
            major,
            file,
            ..Key::default()
        };
        cuts.add(server, &key, &payload(text), &mut note);
        cuts.add(0, &Key::default(), &payload(WHOLE), &mut note);
        cuts.flush(&mut note);
        is_cut
    }

    #[test]
    fn only_a_beginning_of_the_same_time_and_server_in_another_file_is_cut() {
        let beginning = &WHOLE[..50];
        assert!(is_cut(0, 0, 1, beginning));
        assert!(!is_cut(1, 0, 1, beginning));
        assert!(!is_cut(0, 1, 1, beginning));
        assert!(!is_cut(0, 0, 0, beginning));
        assert!(!is_cut(0, 0, 1, WHOLE));
        assert!(!is_cut(0, 0, 1, &beginning.replace(" a.", " b.")));
    }
}
