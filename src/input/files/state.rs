//! The states of a tracked text, and every transition between them.

use crate::checkpoint::{FilePosition, FileStage};
use crate::time::{Nanos, SECOND};

/// Device and inode.
pub type FileId = (u64, u64);

/// A file that has not changed for this long is no longer being copied, compressed, or written
/// after its deletion.
pub const SETTLED: Nanos = 5 * SECOND;

/// Whether a file is known to hold the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Presence {
    Open,
    /// The file is open, but a read has failed, and that loss has been reported.
    Failed,
    /// The text is being looked for. Every text starts so after a restart.
    #[default]
    Missing,
    /// The search has ended, but the file that took its place may turn out to go on with it.
    Vanished,
    /// The search has ended and any loss has been reported. The text may still come back.
    Gone,
}

/// How much of the text that was read is in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// The file is a copy that was made before the last bytes that were read from the original.
    Short,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    presence: Presence,
    stage: FileStage,
    extent: Extent,
}

impl State {
    pub fn restore(position: &FilePosition) -> Self {
        let mut state = Self {
            stage: position.stage,
            ..Self::default()
        };
        if position.is_gone {
            state.presence = Presence::Gone;
        }
        if position.is_short_copy {
            state.extent = Extent::Short;
        }
        state
    }

    /// A file that holds the text has been opened.
    pub fn attach(&mut self, extent: Extent) {
        self.presence = Presence::Open;
        self.extent = extent;
    }

    /// The file no longer holds the text, or has been closed.
    pub fn detach(&mut self) {
        self.presence = match self.presence {
            Presence::Open | Presence::Missing => Presence::Missing,
            Presence::Vanished => Presence::Vanished,
            Presence::Failed | Presence::Gone => Presence::Gone,
        };
    }

    /// No file holds the text.
    pub fn vanish(&mut self) {
        self.presence = Presence::Vanished;
    }

    /// Any loss has been reported.
    pub fn give_up(&mut self) {
        self.presence = Presence::Gone;
    }

    /// A read of the open file has failed.
    pub fn fail(&mut self) {
        self.presence = Presence::Failed;
    }

    /// More text has been read.
    pub fn grow(&mut self) {
        if self.is_finished() {
            self.stage = FileStage::WrittenLate;
        }
    }

    /// All of the text has been read, and no more is expected.
    pub fn finish(&mut self) {
        self.stage = if self.was_written_late() {
            FileStage::FinishedLate
        } else {
            FileStage::Finished
        };
    }

    /// There is more of the text to read, or there may be soon.
    pub fn expect_more(&mut self) {
        self.stage = if self.was_written_late() {
            FileStage::WrittenLate
        } else {
            FileStage::Active
        };
    }

    pub fn stage(self) -> FileStage {
        self.stage
    }

    pub fn extent(self) -> Extent {
        self.extent
    }

    pub fn is_open(self) -> bool {
        matches!(self.presence, Presence::Open | Presence::Failed)
    }

    pub fn is_missing(self) -> bool {
        self.presence == Presence::Missing
    }

    pub fn has_vanished(self) -> bool {
        self.presence == Presence::Vanished
    }

    /// Whether the unread rest is out of reach, and any loss has been reported.
    pub fn is_given_up(self) -> bool {
        matches!(self.presence, Presence::Failed | Presence::Gone)
    }

    /// Whether losing the file would lose nothing.
    pub fn is_finished(self) -> bool {
        matches!(self.stage, FileStage::Finished | FileStage::FinishedLate)
    }

    pub fn was_written_late(self) -> bool {
        matches!(self.stage, FileStage::WrittenLate | FileStage::FinishedLate)
    }
}

/// All that the pure decisions know of a tracked text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub state: State,
    /// The file that holds the text, or last held it.
    pub id: FileId,
    pub offset: u64,
    pub unread: u64,
    /// When the file last changed, was deleted, or lost the text.
    pub changed: Nanos,
    pub has_text: bool,
    pub has_first_line: bool,
    pub is_within_line: bool,
    /// The last listing had the file under one of the log's names.
    pub is_listed: bool,
    pub is_deleted: bool,
    pub is_packed: bool,
}

impl Status {
    pub fn is_settled(&self, now: Nanos) -> bool {
        now - self.changed >= SETTLED
    }
}

#[cfg(test)]
impl Status {
    /// A plain, listed file that has been read to its end.
    pub fn open(inode: u64) -> Self {
        let mut state = State::default();
        state.attach(Extent::Whole);
        Self {
            state,
            id: (0, inode),
            offset: 5000,
            has_text: true,
            has_first_line: true,
            is_listed: true,
            ..Self::default()
        }
    }

    pub fn after(mut self, transition: impl FnOnce(&mut State)) -> Self {
        transition(&mut self.state);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_after_the_finish_is_late() {
        let mut state = State::default();
        state.grow();
        assert_eq!(state.stage(), FileStage::Active);
        state.finish();
        assert_eq!(state.stage(), FileStage::Finished);
        state.grow();
        assert_eq!(state.stage(), FileStage::WrittenLate);
        state.finish();
        assert_eq!(state.stage(), FileStage::FinishedLate);
        state.expect_more();
        assert_eq!(state.stage(), FileStage::WrittenLate);
    }

    #[test]
    fn text_whose_loss_was_reported_is_not_looked_for() {
        let open = Status::open(1);
        assert!(open.after(State::detach).state.is_missing());
        let failed = open.after(State::fail).after(State::detach);
        assert_eq!(failed.state.presence, Presence::Gone);
    }
}
