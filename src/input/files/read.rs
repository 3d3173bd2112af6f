//! Hands out the lines that the last scan saw, oldest file first.

use super::Files;
use super::end_of_file::{Decision, EndOfFile, LastLine, NextFile, StageChange};
use super::fingerprint::first_line;
use super::handover::hand_over;
use super::loss::Loss;
use super::tracked::{Check, Tracked};
use crate::decode::{Line, Lines};
use crate::time::Nanos;

impl Files {
    /// Reads one chunk. Returns 0 once all that the last scan saw has been read.
    pub fn read(&mut self, buffer: &mut [u8], now: Nanos, out: &mut impl FnMut(Line<'_>)) -> usize {
        while self.next < self.tracked.len() {
            let count = self.read_file(self.next, buffer, now, out);
            if count > 0 {
                return count;
            }
            self.leave_file(now, out);
        }
        0
    }

    /// Reads one chunk of a file that is deleted, and open only for its unread rest. Returns 0 if
    /// there is none.
    pub fn read_deleted(
        &mut self,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> usize {
        for index in 0..self.tracked.len() {
            let status = self.tracked[index].status();
            if !status.is_deleted || !status.is_settled(now) {
                continue;
            }
            let count = self.read_file(index, buffer, now, out);
            if count > 0 || self.tracked[index].unread() > 0 {
                return count;
            }
        }
        0
    }

    fn read_file(
        &mut self,
        index: usize,
        buffer: &mut [u8],
        now: Nanos,
        out: &mut impl FnMut(Line<'_>),
    ) -> usize {
        let text = &mut self.tracked[index];
        match text.read(buffer, now, out) {
            Ok(0) => 0,
            Ok(count) => {
                self.needs_save |= text.state.is_finished();
                text.state.grow();
                count
            }
            // A failing disk fails again at each look, and is reported once.
            Err(_) if text.state.is_given_up() => 0,
            Err(error) => {
                text.state.fail();
                self.losses.push(Loss {
                    path: text.path.clone(),
                    error: Some(error),
                });
                0
            }
        }
    }

    /// Deals with the end of the current file. Moves on to the next one, or past them all if they
    /// must wait for another scan.
    fn leave_file(&mut self, now: Nanos, out: &mut impl FnMut(Line<'_>)) {
        let [text, later @ ..] = &mut self.tracked[self.next..] else {
            return;
        };
        // The scan has tried the handover of a text that has no file.
        if text.state.is_open() && (text.unread() == 0 || text.state.is_given_up()) {
            hand_over(text, later, now);
        }
        let is_newest = !later.iter().any(|later| later.state.is_open());
        let successor = later.iter_mut().find(|later| later.has_open_text());
        let has_successor = successor.is_some();
        let is_handing_over = text.fingerprint.offset > 0
            && successor
                .as_ref()
                .is_some_and(|next| next.check != Check::Done);
        let end = EndOfFile {
            is_handing_over,
            status: text.status(),
            is_newest,
            line_ends_a_block: text.lines.ends_a_block(),
            next: successor.as_deref().and_then(start_of),
        };
        let decision = end.decide(now);
        let Decision::GoOn { line, stage } = decision else {
            self.must_list |= decision == Decision::Search;
            self.next = self.tracked.len();
            return;
        };
        match (line, successor) {
            (LastLine::End, _) => text.lines.end_line(out),
            (LastLine::MoveToNextFile, Some(next)) => next.lines = std::mem::take(&mut text.lines),
            _ => {}
        }
        match stage {
            StageChange::None => {}
            StageChange::Finish => text.state.finish(),
            StageChange::ExpectMore => text.state.expect_more(),
        }
        self.needs_save |= text.state != end.status.state;
        if has_successor {
            // A rotation is seldom rewritten, and a log may have a thousand of them.
            text.landmarks.forget_recent();
        }
        self.next += 1;
    }
}

/// How a file starts, unless some of it has been read.
fn start_of(text: &Tracked) -> Option<NextFile> {
    if text.fingerprint.offset > 0 {
        return None;
    }
    let changed = text.changed;
    Some(match first_line(&text.fingerprint.head) {
        Some(line) if Lines::is_continuation(line) => NextFile::StartsWithinLine,
        Some(_) => NextFile::StartsWithRecord,
        None => NextFile::Unclear { changed },
    })
}
