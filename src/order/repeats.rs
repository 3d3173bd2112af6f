//! Decides how often an entry counts that one file holds several times.
//!
//! A file that was saved twice over, or whose pages overlap, repeats a whole run of records. An
//! apiserver in a storm of errors now and then logs the same line twice in one microsecond, among
//! lines that it logs once. So an entry's repeats are copies as far as a run of three entries around
//! it is repeated too. What is left over is real.

use std::collections::VecDeque;

use super::entry::Repeats;

const RUN: usize = 3;

/// Takes the different entries of one server, in order.
#[derive(Default)]
pub struct RepeatFilter {
    /// How often each of the last entries that were decided was held.
    decided: VecDeque<u32>,
    /// Repeated entries that wait for the ones after them.
    waiting: VecDeque<Waiting>,
}

struct Waiting {
    times: u32,
    repeats: Repeats,
    payload: Vec<u8>,
}

impl RepeatFilter {
    /// `times` is how often the file that holds it most often does. `out` is called once for each
    /// time that it really happened.
    pub fn add(
        &mut self,
        times: u32,
        repeats: Repeats,
        payload: &[u8],
        out: &mut impl FnMut(&[u8]),
    ) {
        if times == 1 && self.waiting.is_empty() {
            self.remember(1);
            out(payload);
            return;
        }
        self.waiting.push_back(Waiting {
            times,
            repeats,
            payload: payload.to_vec(),
        });
        // No run of repeats reaches past an entry that is held once.
        let undecided = if times == 1 { 0 } else { RUN - 1 };
        while self.waiting.len() > undecided {
            self.decide_first(out);
        }
    }

    pub fn finish(&mut self, out: &mut impl FnMut(&[u8])) {
        while !self.waiting.is_empty() {
            self.decide_first(out);
        }
    }

    fn decide_first(&mut self, out: &mut impl FnMut(&[u8])) {
        let later = self.waiting.iter().map(|entry| entry.times);
        let around: Vec<u32> = self.decided.iter().copied().chain(later).collect();
        let runs = around.windows(RUN.min(around.len()));
        let copies = runs
            .filter_map(|run| run.iter().min())
            .max()
            .copied()
            .unwrap_or(1);
        let Some(first) = self.waiting.pop_front() else {
            return;
        };
        let count = match first.repeats {
            Repeats::AreCopies => 1,
            Repeats::MayBeReal => (first.times / copies).max(1),
            Repeats::AreReal => first.times,
        };
        for _ in 0..count {
            out(&first.payload);
        }
        self.remember(first.times);
    }

    fn remember(&mut self, times: u32) {
        if self.decided.len() == RUN - 1 {
            self.decided.pop_front();
        }
        self.decided.push_back(times);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(times: &[u32], repeats: Repeats) -> Vec<u32> {
        let mut counts = vec![0; times.len()];
        let mut order = Vec::new();
        let mut count = |payload: &[u8]| {
            counts[usize::from(payload[0])] += 1;
            order.push(payload[0]);
        };
        let mut filter = RepeatFilter::default();
        for (index, &times) in (0..).zip(times) {
            filter.add(times, repeats, &[index], &mut count);
        }
        filter.finish(&mut count);
        assert!(order.is_sorted());
        counts
    }

    #[test]
    fn a_line_that_is_logged_twice_among_others_counts_twice() {
        for times in [&[2, 1, 1, 1][..], &[1, 2, 2, 1, 3], &[1, 1, 2]] {
            assert_eq!(counts(times, Repeats::MayBeReal), times);
        }
    }

    #[test]
    fn a_run_that_is_repeated_counts_once_but_for_its_own_twins() {
        assert_eq!(counts(&[1, 2, 2, 3, 3, 3, 1], Repeats::MayBeReal), [1; 7]);
        assert_eq!(counts(&[2, 2, 4, 2], Repeats::MayBeReal), [1, 1, 2, 1]);
        assert_eq!(counts(&[2], Repeats::MayBeReal), [1]);
    }

    #[test]
    fn an_entry_with_an_id_counts_once_and_one_without_a_time_always() {
        assert_eq!(counts(&[1, 2, 1], Repeats::AreCopies), [1, 1, 1]);
        assert_eq!(counts(&[2, 2, 2], Repeats::AreReal), [2, 2, 2]);
    }
}
