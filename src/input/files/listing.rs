//! What one look at a log's folders found, as plain data for the planner.

use super::fingerprint::Fit;
use super::state::FileId;
use crate::time::Nanos;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Oldest first, and then the files that were found by their inode.
    pub untracked: Vec<Untracked>,
    /// A file was truncated, deleted or first written while the files were compared, so the
    /// comparisons may be wrong.
    pub is_disturbed: bool,
}

/// A file that no tracked text is attached to.
#[derive(Clone, Debug, Default)]
pub struct Untracked {
    pub id: FileId,
    /// Bytes on disk.
    pub size: u64,
    pub modified: Nanos,
    /// It has one of the log's names. Otherwise it only has the inode of a missing text.
    pub is_listed: bool,
    /// It has the name of a rotation.
    pub may_be_copy: bool,
    /// It has a compressor's ending, and a file of the same name without that is there too.
    pub is_beside_original: bool,
    pub is_packed: bool,
    pub has_text: bool,
    pub has_first_line: bool,
    /// How it fits the texts that have no file, by their index. Unrelated ones are left out.
    pub fits: Vec<(usize, Fit)>,
    /// The other files, tracked or not, that start with all of its text.
    pub repeats: Vec<FileId>,
    /// The other files, tracked or not, with all of whose text it starts.
    pub extends: Vec<FileId>,
}

impl Untracked {
    pub fn fit(&self, text: usize) -> Fit {
        let found = self.fits.iter().find(|(index, _)| *index == text);
        found.map_or(Fit::Unrelated, |(_, fit)| *fit)
    }
}
