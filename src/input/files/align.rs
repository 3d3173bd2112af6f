//! Finds the part of an earlier text with which a file starts.
//!
//! A trimmed or cut file starts with one unbroken piece of the earlier text. So every landmark in
//! that piece stands in the file, and all are moved by the same shift. A line of the file that
//! equals a landmark proposes a shift, and the landmarks after it confirm the shift or end it.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use super::landmarks::{LINE_BYTES, Landmark, Landmarks};

/// One line can be the same by chance, as in a stack trace.
const LINES_TO_CONFIRM: usize = 2;

/// A run of landmarks in a file. Offsets are those of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// How many bytes of the earlier text come before the start of the file.
    pub shift: u64,
    /// Where the first landmark starts.
    pub start: u64,
    /// Where the last landmark that was found ends.
    pub known: u64,
    /// Where the file ends, if nothing up to there differs from the earlier text.
    pub open_end: Option<u64>,
    /// The lines after `known` are no landmarks, so nothing shows whether they differ.
    pub ends_in_gap: bool,
    /// How many of the landmarks that were found are like no other. Only those are evidence.
    pub distinct_lines: usize,
    /// The index of the landmark that must come next.
    next: usize,
}

impl Alignment {
    pub fn is_confirmed(&self) -> bool {
        self.distinct_lines >= LINES_TO_CONFIRM
    }
}

/// The run that reaches furthest into the file. The earlier text had `text_bytes`, so no line that
/// starts later can be of it.
pub fn align(
    landmarks: &Landmarks,
    text_bytes: u64,
    mut file: impl BufRead,
) -> io::Result<Option<Alignment>> {
    let mut search = Search::new(landmarks);
    let mut line = Vec::new();
    let mut offset = 0;
    while !search.is_over() {
        line.clear();
        let mut piece = file.by_ref().take(LINE_BYTES);
        let length = piece.read_until(b'\n', &mut line)? as u64;
        if length < LINE_BYTES && !line.ends_with(b"\n") {
            search.end_of_file(offset + length);
            break;
        }
        search.line(Landmark::of(&line, offset));
        if offset >= text_bytes {
            break;
        }
        offset += length;
    }
    Ok(search.best)
}

struct Search<'a> {
    landmarks: &'a [Landmark],
    /// Indexes into `landmarks`.
    by_checksum: HashMap<u32, Vec<usize>>,
    /// The runs that no line has contradicted yet.
    running: Vec<Alignment>,
    best: Option<Alignment>,
}

impl<'a> Search<'a> {
    fn new(landmarks: &'a Landmarks) -> Self {
        Self {
            landmarks: landmarks.all(),
            by_checksum: landmarks.by_checksum(),
            running: Vec::new(),
            best: None,
        }
    }

    fn is_over(&self) -> bool {
        self.running.is_empty() && self.best.is_some_and(|best| best.is_confirmed())
    }

    fn line(&mut self, line: Landmark) {
        self.start_runs(line);
        for mut run in std::mem::take(&mut self.running) {
            let moved = Landmark {
                start: line.start + run.shift,
                ..line
            };
            match self.landmarks.get(run.next) {
                Some(expected) if moved.end() <= expected.start => self.running.push(run),
                Some(expected) if moved == *expected => {
                    run.next += 1;
                    run.known = line.end();
                    if self.by_checksum[&line.checksum].len() == 1 {
                        run.distinct_lines += 1;
                    }
                    self.running.push(run);
                }
                _ => self.end_run(run),
            }
        }
    }

    /// A run starts only at the first landmark that the file would hold under its shift.
    fn start_runs(&mut self, line: Landmark) {
        for &index in self.by_checksum.get(&line.checksum).into_iter().flatten() {
            let Some(shift) = self.landmarks[index].start.checked_sub(line.start) else {
                continue;
            };
            if index == 0 || self.landmarks[index - 1].start < shift {
                self.running.push(Alignment {
                    shift,
                    start: line.start,
                    next: index,
                    ..Alignment::default()
                });
            }
        }
    }

    fn end_of_file(&mut self, end: u64) {
        for mut run in std::mem::take(&mut self.running) {
            let expected = self.landmarks.get(run.next);
            if expected.is_none_or(|expected| end + run.shift < expected.end()) {
                run.open_end = Some(end);
                run.ends_in_gap = expected.is_some_and(|next| next.start > run.known + run.shift);
            }
            self.end_run(run);
        }
    }

    fn end_run(&mut self, run: Alignment) {
        let reaches_an_edge = run.start == 0 || run.next == self.landmarks.len();
        let is_credible = run.is_confirmed() || (run.distinct_lines > 0 && reaches_an_edge);
        if is_credible && self.best.is_none_or(|best| run.known > best.known) {
            self.best = Some(run);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn landmarks_of(text: &str) -> Landmarks {
        let mut landmarks = Landmarks::default();
        landmarks.record(text.as_bytes(), 0, usize::MAX);
        landmarks
    }

    /// The shift, the end of the known lines, and the open end.
    fn find(earlier: &str, file: &str) -> Option<(u64, u64, Option<u64>)> {
        let found = align(
            &landmarks_of(earlier),
            earlier.len() as u64,
            file.as_bytes(),
        )
        .unwrap()?;
        Some((found.shift, found.known, found.open_end))
    }

    #[test]
    fn trimmed_file_is_known_up_to_its_new_lines() {
        let earlier = "aa\nbb\ncc\ndd\n";
        assert_eq!(find(earlier, "cc\ndd\nnew\n"), Some((6, 6, None)));
        assert_eq!(find(earlier, "dd\nnew\n"), Some((9, 3, None)));
        assert_eq!(find(earlier, "c\ndd\nnew\n"), Some((7, 5, None)));
    }

    #[test]
    fn cut_file_is_open_ended_until_a_line_differs() {
        let earlier = "aa\nbb\ncc\ndd\n";
        assert_eq!(find(earlier, "aa\nbb\nc"), Some((0, 6, Some(7))));
        assert_eq!(find(earlier, "aa\nbb\nx\n"), Some((0, 6, None)));
        assert_eq!(find(earlier, "bb\ncc\nxx\ndd\n"), Some((3, 6, None)));
    }

    #[test]
    fn lines_that_recur_are_no_evidence_and_do_not_mislead() {
        assert_eq!(find("aa\naa\naa\n", "aa\naa\n"), None);
        assert_eq!(find("aa\nbb\ncc\ndd\n", "new\nbb\ncc\n"), None);
        let earlier = "aa\n>\nbb\n>\ncc\n";
        assert_eq!(find(earlier, ">\ncc\nnew\n"), Some((8, 5, None)));
    }

    #[test]
    fn file_that_starts_before_the_latest_lines_is_found_too() {
        let text: String = (0..50_000).map(|line| format!("{line:09}\n")).collect();
        let file = format!("{}new\n", &text[123_450..499_900]);
        assert_eq!(find(&text, &file), Some((123_450, 376_450, None)));
    }
}
