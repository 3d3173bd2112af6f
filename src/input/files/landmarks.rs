//! Checksums of lines that were read, by which they are recognized in a trimmed or cut file.
//!
//! Remembering every line would take memory without bound. So the latest lines are all remembered,
//! and of the older ones a few dozen, spread evenly over the text.

use std::collections::HashMap;

use memchr::memchr_iter;
use xxhash_rust::xxh3::xxh3_64;

/// No landmark is this long, so a longer line is taken in pieces.
pub const LINE_BYTES: u64 = 256 << 10;
/// At least this many of the latest lines are remembered.
const RECENT_LINES: usize = 1000;
/// At most this many older lines are remembered.
const OLDER_LINES: usize = 64;
/// The list is thinned when it has this many.
const MOST_LINES: usize = 1280;
const STORED_BYTES: usize = size_of::<u128>();

/// One whole line, with its line break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Landmark {
    pub start: u64,
    pub length: u32,
    pub checksum: u32,
}

impl Landmark {
    pub fn of(line: &[u8], start: u64) -> Self {
        Self {
            start,
            length: line.len() as u32,
            checksum: xxh3_64(line) as u32,
        }
    }

    pub fn end(self) -> u64 {
        self.start.saturating_add(self.length.into())
    }

    fn pack(self) -> u128 {
        u128::from(self.start) << u64::BITS
            | u128::from(self.length) << u32::BITS
            | u128::from(self.checksum)
    }

    fn unpack(packed: u128) -> Self {
        Self {
            start: (packed >> u64::BITS) as u64,
            length: (packed >> u32::BITS) as u32,
            checksum: packed as u32,
        }
    }
}

/// In the order of the text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Landmarks(Vec<Landmark>);

impl Landmarks {
    pub fn save(&self) -> Vec<u8> {
        let packed = self.0.iter().map(|landmark| landmark.pack());
        packed.flat_map(u128::to_be_bytes).collect()
    }

    pub fn restore(bytes: &[u8]) -> Self {
        let (stored, _) = bytes.as_chunks::<STORED_BYTES>();
        let packed = stored.iter().copied().map(u128::from_be_bytes);
        Self(packed.map(Landmark::unpack).collect())
    }

    pub fn all(&self) -> &[Landmark] {
        &self.0
    }

    /// Indexes into [`Landmarks::all`].
    pub fn by_checksum(&self) -> HashMap<u32, Vec<usize>> {
        let mut by_checksum: HashMap<_, Vec<_>> = HashMap::new();
        for (index, line) in self.0.iter().enumerate() {
            by_checksum.entry(line.checksum).or_default().push(index);
        }
        by_checksum
    }

    /// For each landmark, how many bytes before it are in no landmark.
    pub fn gap_bytes(&self) -> Vec<u64> {
        let mut gap_bytes = Vec::new();
        let mut remembered = 0;
        for line in &self.0 {
            gap_bytes.push(line.start.saturating_sub(remembered));
            remembered += u64::from(line.length);
        }
        gap_bytes
    }

    /// Whether some line before the last remembered one is not remembered.
    pub fn has_gaps(&self) -> bool {
        let remembered: u64 = self.0.iter().map(|line| u64::from(line.length)).sum();
        remembered < self.end()
    }

    fn end(&self) -> u64 {
        self.0.last().map_or(0, |last| last.end())
    }

    /// Remembers up to `limit` more of the whole lines in `bytes`, which stand at `offset`.
    pub fn record(&mut self, bytes: &[u8], offset: u64, limit: usize) {
        let mut room = limit;
        let mut start = 0;
        for line_break in memchr_iter(b'\n', bytes) {
            let line = &bytes[start..=line_break];
            let line_offset = offset + start as u64;
            let may_be_part = start == 0 && offset > self.end();
            start = line_break + 1;
            if may_be_part || line_offset < self.end() {
                continue;
            }
            self.push(Landmark::of(line, line_offset));
            room -= 1;
            if room == 0 {
                return;
            }
        }
    }

    /// Remembers a line that comes after all the others.
    pub fn push(&mut self, line: Landmark) {
        self.0.push(line);
        if self.0.len() >= MOST_LINES {
            self.thin(RECENT_LINES);
        }
    }

    /// Keeps only the even spread.
    pub fn forget_recent(&mut self) {
        if self.0.len() > OLDER_LINES {
            self.thin(0);
        }
    }

    /// Keeps this many of the latest lines, and the first line of each stretch of the text. The
    /// stretches double as the text grows, so the lines that were kept before stay evenly spread.
    fn thin(&mut self, recent_lines: usize) {
        let stretch = self.end().div_ceil(OLDER_LINES as u64).next_power_of_two();
        let recent = self.0.split_off(self.0.len().saturating_sub(recent_lines));
        self.0.dedup_by_key(|line| line.start / stretch);
        self.0.extend(recent);
        self.0.shrink_to_fit();
    }

    /// The lines that a file holds if it lacks the first `shift` bytes and goes on to `end`.
    pub fn shifted(&self, shift: u64, end: u64) -> Self {
        let moved = self.0.iter().filter_map(|line| {
            let start = line.start.checked_sub(shift)?;
            Some(Landmark { start, ..*line })
        });
        Self(moved.filter(|line| line.end() <= end).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(landmarks: &Landmarks) -> Vec<u64> {
        landmarks.all().iter().map(|line| line.start).collect()
    }

    #[test]
    fn only_whole_lines_are_remembered_and_each_once() {
        let mut landmarks = Landmarks::default();
        landmarks.record(b"one\ntwo\nth", 0, usize::MAX);
        landmarks.record(b"o\nthree\n", 6, usize::MAX);
        assert!(!landmarks.has_gaps());
        landmarks.record(b"ix\nseven\neight\n", 25, 1);
        assert_eq!(starts(&landmarks), [0, 4, 8, 28]);
        assert!(landmarks.has_gaps());
        assert_eq!(starts(&landmarks.shifted(4, 10)), [0, 4]);
        assert_eq!(Landmarks::restore(&landmarks.save()), landmarks);
    }

    #[test]
    fn long_text_keeps_its_latest_lines_and_a_spread_of_the_others() {
        let text: String = (0..100_000).map(|line| format!("{line:09}\n")).collect();
        let mut landmarks = Landmarks::default();
        landmarks.record(text.as_bytes(), 0, usize::MAX);
        let starts = starts(&landmarks);
        assert!(starts.len() < MOST_LINES);
        assert_eq!(starts[0], 0);
        assert_eq!(starts[starts.len() - RECENT_LINES], 990_000);
        let widest = starts.windows(2).map(|pair| pair[1] - pair[0]).max();
        assert!(widest < Some(text.len() as u64 / 32), "{widest:?}");
    }
}
