//! Pure decisions on when to close a file, report its text as lost, and forget it.

use super::state::{FileId, Status};
use crate::time::Nanos;

/// Files that were renamed out of the listing stay open, as they may still be written, up to this
/// many.
const UNLISTED_KEPT: usize = 16;
/// The positions in this many texts that are gone are kept, in case they come back.
const GONE_KEPT: usize = 4;

/// The indexes of the deleted files whose text has been read, or also stands in a duplicate.
/// `duplicated` holds the files that have a duplicate.
pub fn to_close(tracked: &[Status], duplicated: &[FileId], now: Nanos) -> Vec<usize> {
    let mut closed = Vec::new();
    let mut unlisted = 0;
    for (index, status) in tracked.iter().enumerate().rev() {
        if !status.state.is_open() {
            continue;
        }
        if !status.is_listed {
            unlisted += 1;
        }
        let is_surplus = !status.is_listed && unlisted > UNLISTED_KEPT;
        let has_ended = (status.is_deleted || is_surplus) && status.is_settled(now);
        if has_ended && (status.unread == 0 || duplicated.contains(&status.id)) {
            closed.push(index);
        }
    }
    closed
}

/// Whether a text that no file holds may have had lines that were not read.
pub fn is_loss(status: &Status) -> bool {
    status.has_text && !status.state.is_finished()
}

/// The indexes of the oldest texts that are gone, in ascending order. One that ends within a line
/// stays until that line has been handed on.
pub fn to_forget(tracked: &[Status]) -> Vec<usize> {
    let is_gone = |status: &Status| {
        !status.state.is_open() && status.state.is_given_up() && !status.is_within_line
    };
    let mut gone: Vec<_> = (0..tracked.len())
        .filter(|&index| is_gone(&tracked[index]))
        .collect();
    gone.truncate(gone.len().saturating_sub(GONE_KEPT));
    gone
}

#[cfg(test)]
mod tests {
    use super::super::state::State;
    use super::*;
    use crate::time::SECOND;

    const NONE: [usize; 0] = [];

    fn deleted_at(second: i64, unread: u64) -> Status {
        Status {
            is_deleted: true,
            is_listed: false,
            changed: second * SECOND,
            unread,
            ..Status::open(1)
        }
    }

    #[test]
    fn deleted_file_is_closed_once_it_has_settled() {
        let tracked = [deleted_at(10, 0), Status::open(2)];
        assert_eq!(to_close(&tracked, &[], 14 * SECOND), NONE);
        assert_eq!(to_close(&tracked, &[], 15 * SECOND), [0]);
    }

    #[test]
    fn deleted_file_with_unread_text_stays_open_unless_it_has_a_duplicate() {
        let tracked = [deleted_at(10, 300)];
        assert_eq!(to_close(&tracked, &[], 900 * SECOND), NONE);
        assert_eq!(to_close(&tracked, &[(0, 1)], 900 * SECOND), [0]);
    }

    #[test]
    fn oldest_files_renamed_out_of_the_listing_are_closed() {
        let mut unlisted = Status::open(1);
        unlisted.is_listed = false;
        let tracked = [unlisted; UNLISTED_KEPT + 2];
        assert_eq!(to_close(&tracked, &[], 4 * SECOND), NONE);
        assert_eq!(to_close(&tracked, &[], 5 * SECOND), [1, 0]);
    }

    #[test]
    fn only_an_unfinished_text_is_a_loss() {
        let mut missing = Status::open(1).after(State::detach);
        assert!(is_loss(&missing));
        assert!(!is_loss(&missing.after(State::finish)));
        missing.has_text = false;
        assert!(!is_loss(&missing));
    }

    #[test]
    fn oldest_gone_texts_are_forgotten_but_not_half_a_line() {
        let mut tracked = [Status::open(1).after(State::give_up); GONE_KEPT + 4];
        tracked[0].is_within_line = true;
        tracked[2] = Status::open(2);
        assert_eq!(to_forget(&tracked), [1, 3]);
    }
}
