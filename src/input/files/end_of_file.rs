//! Decides what happens when a file gives no more bytes. It touches no file and reads no clock.

use super::state::{Extent, Status};
use crate::time::{ABANDONED, Nanos};

pub struct EndOfFile {
    pub status: Status,
    /// No later file is open.
    pub is_newest: bool,
    /// It is not clear yet how much of this text the next file repeats.
    pub is_handing_over: bool,
    /// The line that lacks its line break closes a block, and so is evidently whole.
    pub line_ends_a_block: bool,
    /// How the next file with text starts, if none of it has been read.
    pub next: Option<NextFile>,
}

#[derive(Clone, Copy)]
pub enum NextFile {
    StartsWithRecord,
    StartsWithinLine,
    /// Its first line is not whole yet.
    Unclear {
        changed: Nanos,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    /// The file was truncated during the read, or is still being compressed. Its rest comes before
    /// the later files, and a listing must find it.
    Search,
    /// The later files must wait until it is clear where the next one starts.
    Wait,
    GoOn {
        line: LastLine,
        stage: StageChange,
    },
}

/// What becomes of a last line that lacks its line break.
#[derive(Debug, PartialEq, Eq)]
pub enum LastLine {
    Keep,
    End,
    MoveToNextFile,
}

#[derive(Debug, PartialEq, Eq)]
pub enum StageChange {
    None,
    Finish,
    ExpectMore,
}

impl EndOfFile {
    pub fn decide(&self, now: Nanos) -> Decision {
        if self.status.unread > 0 && !self.status.state.is_given_up() {
            return Decision::Search;
        }
        if self.is_handing_over {
            return Decision::Wait;
        }
        let line = match self.next {
            _ if !self.status.is_within_line => LastLine::Keep,
            Some(NextFile::StartsWithinLine) => LastLine::MoveToNextFile,
            Some(NextFile::Unclear { changed }) if now - changed < ABANDONED => {
                return Decision::Wait;
            }
            _ if self.is_line_over(now) => LastLine::End,
            _ => LastLine::Keep,
        };
        let stage = self.stage_change(now);
        Decision::GoOn { line, stage }
    }

    fn is_line_over(&self, now: Nanos) -> bool {
        let Status { state, .. } = self.status;
        let is_abandoned = now - self.status.changed >= ABANDONED;
        let cannot_grow =
            state.is_given_up() || self.status.is_packed || state.extent() == Extent::Short;
        is_abandoned || self.line_ends_a_block || (cannot_grow && !self.is_newest)
    }

    fn stage_change(&self, now: Nanos) -> StageChange {
        let Status { state, .. } = self.status;
        let is_live = self.is_newest && !self.status.is_deleted;
        if is_live || !state.is_open() {
            StageChange::None
        } else if state.was_written_late() && !self.status.is_settled(now) {
            StageChange::ExpectMore
        } else {
            StageChange::Finish
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::state::State;
    use super::*;
    use crate::time::SECOND;

    fn rotated() -> EndOfFile {
        EndOfFile {
            status: Status::open(1),
            is_newest: false,
            is_handing_over: false,
            line_ends_a_block: false,
            next: Some(NextFile::StartsWithRecord),
        }
    }

    fn go_on(line: LastLine, stage: StageChange) -> Decision {
        Decision::GoOn { line, stage }
    }

    #[test]
    fn unread_rest_holds_up_later_files_unless_it_is_lost() {
        let mut end = rotated();
        end.status.unread = 10;
        assert_eq!(end.decide(0), Decision::Search);
        end.status.state.fail();
        assert_eq!(end.decide(0), go_on(LastLine::Keep, StageChange::Finish));
    }

    #[test]
    fn half_a_line_of_the_live_file_waits_for_a_minute_unless_it_ends_a_block() {
        let mut end = rotated();
        end.is_newest = true;
        end.next = None;
        end.status.is_within_line = true;
        let kept = go_on(LastLine::Keep, StageChange::None);
        let ended = go_on(LastLine::End, StageChange::None);
        assert_eq!(end.decide(59 * SECOND), kept);
        assert_eq!(end.decide(60 * SECOND), ended);
        end.line_ends_a_block = true;
        assert_eq!(end.decide(0), ended);
    }

    #[test]
    fn line_that_straddles_two_files_moves_once_the_next_one_shows_it() {
        let mut end = rotated();
        end.status.is_within_line = true;
        end.next = Some(NextFile::Unclear { changed: SECOND });
        assert_eq!(end.decide(60 * SECOND), Decision::Wait);
        let ended = go_on(LastLine::End, StageChange::Finish);
        assert_eq!(end.decide(61 * SECOND), ended);
        end.next = Some(NextFile::StartsWithinLine);
        let moved = go_on(LastLine::MoveToNextFile, StageChange::Finish);
        assert_eq!(end.decide(2 * SECOND), moved);
    }

    #[test]
    fn half_a_line_ends_at_once_only_in_a_rotation_that_cannot_grow() {
        let mut end = rotated();
        end.status.is_within_line = true;
        assert_eq!(end.decide(0), go_on(LastLine::Keep, StageChange::Finish));
        end.status.is_packed = true;
        assert_eq!(end.decide(0), go_on(LastLine::End, StageChange::Finish));
    }

    #[test]
    fn rotation_that_was_written_late_is_finished_once_it_has_settled() {
        let mut end = rotated();
        end.status = end.status.after(State::finish).after(State::grow);
        let unfinished = go_on(LastLine::Keep, StageChange::ExpectMore);
        assert_eq!(end.decide(4 * SECOND), unfinished);
        let finished = go_on(LastLine::Keep, StageChange::Finish);
        assert_eq!(end.decide(5 * SECOND), finished);
    }
}
