//! Keeps a source's list of files in step with the disk, so that every byte is read once.
//!
//! Names and inodes both mislead, so text is known by its content. An open file is followed wherever it is renamed to.
//! When its text is no longer in it, the text is looked for in the other files. A rotated file whose text all stands in
//! another file is a copy, and waits until the original is gone.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::path::PathBuf;

use super::content::{Content, FileId, begin_alike, first_line, id_of};
use super::tracked::{Fit, SETTLED, Tracked};
use super::{Files, Loss};
use crate::input::Candidate;
use crate::limits::FILES_PER_SOURCE;
use crate::time::Nanos;

/// Files that were renamed out of the listing stay open, as they may still be written, up to this many.
const UNLISTED_KEPT: usize = 16;
/// Positions in files that are gone are kept in case they come back.
const MOURNED_KEPT: usize = 4;
/// Text is gone once this many listings in a row lack it while nothing else changes.
const LISTINGS_TO_GIVE_UP: usize = 3;
const MOST_LISTINGS: usize = 16;

/// A file that was found to repeat a tracked one.
pub struct Duplicate {
    id: FileId,
    version: (u64, Nanos),
    of: FileId,
}

/// A listed file that is not tracked.
struct Stranger {
    path: PathBuf,
    may_be_copy: bool,
    rank: Option<usize>,
    content: Content,
    head: Vec<u8>,
}

impl Files {
    /// Looks at every file, and lists the folders if `has_changed` or a file calls for it.
    /// `taken` holds the files that any source reads, and gains those that this one takes.
    pub fn scan(
        &mut self,
        list: impl Fn() -> Vec<Candidate>,
        has_changed: bool,
        taken: &mut HashSet<FileId>,
        now: Nanos,
    ) {
        self.next = 0;
        // A saved file that had no text yet is known by its inode alone, which any file may have by now.
        self.tracked
            .retain(|tracked| tracked.content.is_some() || !tracked.head.is_empty());
        let mut must_list =
            !self.verify(taken, now) | self.let_go(taken, now) | has_changed | self.is_undecided;
        // A listing can miss a file that is renamed or copied meanwhile. Only another proves that a file is gone, or
        // that none comes before a new one.
        let mut calm_listings = 0;
        for _ in 0..MOST_LISTINGS {
            if must_list {
                let before = self.tracked.len();
                let is_calm = self.place(list(), taken, now) & self.verify(taken, now)
                    && self.tracked.len() == before;
                calm_listings = if is_calm { calm_listings + 1 } else { 0 };
                must_list = calm_listings
                    < if self.tracked.iter().any(is_missing) {
                        LISTINGS_TO_GIVE_UP
                    } else {
                        1
                    };
            }
        }
        self.mourn();
        // What waited for missing text to turn up can be placed now.
        if self.is_undecided && calm_listings >= LISTINGS_TO_GIVE_UP {
            self.place(list(), taken, now);
        }
    }

    /// Returns whether every file is as it was, but for having grown. One that was empty may have been copied since.
    fn verify(&mut self, taken: &mut HashSet<FileId>, now: Nanos) -> bool {
        let mut is_intact = true;
        // Newest first: once a file is seen to have text, the files before it have all of theirs.
        for tracked in self.tracked.iter_mut().rev() {
            let before = (tracked.head.is_empty(), tracked.is_deleted());
            if !tracked.verify(now) {
                taken.remove(&tracked.id);
                is_intact = false;
            }
            if before != (tracked.head.is_empty(), tracked.is_deleted()) {
                (self.needs_save, is_intact) = (true, false);
            }
        }
        is_intact
    }

    /// Closes deleted files whose text has been read or stands in a copy. Returns whether there were any.
    fn let_go(&mut self, taken: &mut HashSet<FileId>, now: Nanos) -> bool {
        let (mut has_closed, mut unlisted) = (false, 0);
        for tracked in self
            .tracked
            .iter_mut()
            .rev()
            .filter(|tracked| tracked.content.is_some())
        {
            unlisted += usize::from(tracked.rank.is_none());
            let is_surplus = tracked.rank.is_none() && unlisted > UNLISTED_KEPT;
            let is_over = (tracked.is_deleted() || is_surplus) && now - tracked.changed >= SETTLED;
            if is_over
                && (tracked.unread() == 0
                    || self
                        .duplicates
                        .iter()
                        .any(|duplicate| duplicate.of == tracked.id))
            {
                (tracked.is_sealed, tracked.content, has_closed) =
                    (tracked.unread() == 0, None, true);
                taken.remove(&tracked.id);
            }
        }
        has_closed
    }

    /// Returns whether the files held still meanwhile.
    fn place(
        &mut self,
        candidates: Vec<Candidate>,
        taken: &mut HashSet<FileId>,
        now: Nanos,
    ) -> bool {
        self.is_undecided = false;
        if self.tracked.iter().any(is_missing) {
            self.duplicates.clear();
        }
        let mut strangers = self.open_strangers(candidates, taken);
        self.find_missing(&mut strangers, now);
        // A file that was truncated since it was opened did not fit its own saved text, and would now pass for new.
        let is_still = strangers
            .iter_mut()
            .all(|stranger| stranger.content.head().starts_with(&stranger.head));
        strangers.retain(|_| is_still);
        // Originals before their copies.
        strangers.sort_by_key(|stranger| (stranger.may_be_copy, stranger.content.is_packed));
        let missing = |files: &Self| {
            files
                .tracked
                .iter()
                .filter(|tracked| is_missing(tracked))
                .count()
        };
        let missing_before = missing(self);
        // A file found by its inode alone is no part of the log unless it held missing text.
        for stranger in strangers
            .into_iter()
            .filter(|stranger| stranger.rank.is_some())
        {
            if missing(self) == missing_before {
                self.admit(stranger, taken, now);
            }
        }
        // A file that the listing lacks stays behind the one that it followed.
        let ranked = self.tracked.drain(..).scan(None, |rank, tracked| {
            *rank = tracked.rank.or(*rank);
            Some((*rank, tracked))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        self.tracked
            .extend(ranked.into_iter().map(|(_, tracked)| tracked));
        taken.extend(self.ids());
        is_still && missing(self) == missing_before
    }

    fn open_strangers(
        &mut self,
        candidates: Vec<Candidate>,
        taken: &HashSet<FileId>,
    ) -> Vec<Stranger> {
        self.tracked
            .iter_mut()
            .for_each(|tracked| tracked.rank = None);
        self.unreadable.clear();
        let known_duplicates = std::mem::take(&mut self.duplicates);
        let renamed = self
            .tracked
            .iter()
            .filter(|tracked| is_missing(tracked))
            .filter_map(find_by_inode)
            .collect::<Vec<_>>();
        let listed = candidates
            .into_iter()
            .enumerate()
            .map(|(rank, candidate)| (Some(rank), candidate));
        let mut strangers: Vec<Stranger> = Vec::new();
        for (rank, Candidate { path, may_be_copy }) in
            listed.chain(renamed.into_iter().map(|candidate| (None, candidate)))
        {
            let Ok(metadata) =
                fs::metadata(&path).map_err(|error| self.note_unreadable(&path, error))
            else {
                continue;
            };
            let id = id_of(&metadata);
            if let Some(tracked) = self
                .tracked
                .iter_mut()
                .find(|tracked| tracked.id == id && tracked.content.is_some())
            {
                (tracked.path, tracked.rank) = (path, tracked.rank.max(rank));
                continue;
            }
            if !metadata.is_file()
                || taken.contains(&id)
                || strangers.iter().any(|other| other.content.id() == id)
            {
                continue;
            }
            let Ok(mut content) =
                Content::open(&path).map_err(|error| self.note_unreadable(&path, error))
            else {
                continue;
            };
            let is_known = |duplicate: &&Duplicate| {
                (duplicate.id, duplicate.version) == (id, content.version())
            };
            if content.id() != id {
                self.is_undecided = true;
            } else if let Some(&Duplicate { id, version, of }) =
                known_duplicates.iter().find(is_known)
            {
                self.duplicates.push(Duplicate { id, version, of });
            } else {
                strangers.push(Stranger {
                    path,
                    may_be_copy,
                    rank,
                    head: content.head(),
                    content,
                });
            }
        }
        strangers
    }

    fn note_unreadable(&mut self, path: &std::path::Path, error: std::io::Error) {
        if error.kind() != std::io::ErrorKind::NotFound {
            self.is_undecided = true;
            self.unreadable.push((path.into(), error));
        }
    }

    /// Gives text that has lost its file the file that now holds it: its own if that still does, else a whole copy,
    /// else the oldest new rotation if that is a copy made a moment too early.
    fn find_missing(&mut self, strangers: &mut Vec<Stranger>, now: Nanos) {
        for (wants_own_file, wanted) in
            [(true, Fit::Whole), (false, Fit::Whole), (false, Fit::Short)]
        {
            for tracked in self
                .tracked
                .iter_mut()
                .filter(|tracked| tracked.content.is_none())
            {
                let fits = |(index, stranger): (usize, &mut Stranger)| {
                    let may_be_short = tracked.is_short_copy
                        || (index == 0 && !tracked.is_mourned && !tracked.is_sealed);
                    let is_copy = stranger.may_be_copy && first_line(&stranger.head).is_some();
                    let is_eligible = (stranger.content.id() == tracked.id) == wants_own_file
                        && (wanted == Fit::Whole || (may_be_short && is_copy));
                    is_eligible && tracked.fit(&mut stranger.content, &stranger.head) == wanted
                };
                if let Some(index) = strangers.iter_mut().enumerate().position(fits) {
                    let Stranger {
                        path,
                        rank,
                        content,
                        head,
                        ..
                    } = strangers.remove(index);
                    self.needs_save |= !wants_own_file;
                    tracked.is_short_copy =
                        wanted == Fit::Short || (wants_own_file && tracked.is_short_copy);
                    tracked.rank = rank;
                    tracked.attach(path, content, head, now);
                }
            }
        }
    }

    fn admit(&mut self, mut stranger: Stranger, taken: &mut HashSet<FileId>, now: Nanos) {
        for tracked in self
            .tracked
            .iter_mut()
            .filter(|tracked| begin_alike(&tracked.head, &stranger.head))
        {
            if is_missing(tracked) && stranger.may_be_copy {
                // It may be the start of a zip of that text, whose original the next listing shows.
                self.is_undecided = true;
                return;
            }
            let Some(content) = &mut tracked.content else {
                continue;
            };
            if stranger.may_be_copy && stranger.content.is_within(content) {
                self.duplicates.push(Duplicate {
                    id: stranger.content.id(),
                    version: stranger.content.version(),
                    of: tracked.id,
                });
                return;
            }
            // rsync and editors replace a file with a longer one, and a listing can show a growing zip before its original.
            let gives_way = content.is_deleted() || (content.is_packed && stranger.may_be_copy);
            if gives_way && content.is_within(&mut stranger.content) {
                taken.remove(&tracked.id);
                tracked.is_short_copy &= stranger.content.metadata.len() < tracked.offset;
                (tracked.rank, self.needs_save) = (stranger.rank, true);
                return tracked.attach(stranger.path, stranger.content, stranger.head, now);
            }
        }
        // An empty rotation may be a copy that has just been begun. Its original may have been truncated just now.
        let is_just_begun = stranger.head.is_empty() && now - stranger.content.modified() < SETTLED;
        if stranger.may_be_copy && (is_just_begun || !self.verify(taken, now)) {
            self.is_undecided = true;
        } else if self.tracked.len() >= FILES_PER_SOURCE {
            self.note_unreadable(
                &stranger.path,
                std::io::Error::other(format!("a log may have {FILES_PER_SOURCE} files")),
            );
        } else {
            let mut tracked = Tracked::default();
            tracked.rank = stranger.rank;
            tracked.attach(stranger.path, stranger.content, stranger.head, now);
            self.tracked.push(tracked);
            self.needs_save = true;
        }
    }

    /// Accounts for text that no file holds.
    fn mourn(&mut self) {
        for tracked in self
            .tracked
            .iter_mut()
            .filter(|tracked| is_missing(tracked))
        {
            if !tracked.is_sealed && !tracked.head.is_empty() {
                self.losses.push(Loss {
                    path: tracked.path.clone(),
                    error: None,
                });
            }
            (tracked.is_mourned, self.needs_save) = (true, true);
        }
        let is_gone =
            |tracked: &Tracked| tracked.content.is_none() && !tracked.lines.is_within_line();
        let mut surplus = self
            .tracked
            .iter()
            .filter(|tracked| is_gone(tracked))
            .count()
            .saturating_sub(MOURNED_KEPT);
        self.tracked.retain(|tracked| {
            let is_dropped = is_gone(tracked) && surplus > 0;
            surplus = surplus.saturating_sub(is_dropped.into());
            !is_dropped
        });
    }
}

fn is_missing(tracked: &Tracked) -> bool {
    tracked.content.is_none() && !tracked.is_mourned
}

/// The file under whatever name it has in the folder where it was last seen.
fn find_by_inode(tracked: &Tracked) -> Option<Candidate> {
    let entry = fs::read_dir(tracked.path.parent()?)
        .ok()?
        .flatten()
        .find(|entry| entry.ino() == tracked.id.1)?;
    Some(Candidate {
        path: entry.path(),
        may_be_copy: false,
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;
    use crate::decode::Line;
    use crate::time::now;

    #[test]
    fn a_zip_that_is_listed_before_its_original_is_not_read_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let [plain, zip] = ["a.log.1", "a.log.1.gz"].map(|name| folder.path().join(name));
        let text: String = (0..5000).map(|number| format!("line {number}\n")).collect();
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        let zipped = encoder.finish().unwrap();
        fs::write(&plain, &text).unwrap();
        fs::write(&zip, &zipped[..zipped.len() / 2]).unwrap();

        let (mut files, mut taken, mut read) = (Files::default(), HashSet::new(), String::new());
        for listed in [vec![&zip], vec![&plain, &zip]] {
            let list = || {
                listed
                    .iter()
                    .map(|&path| Candidate {
                        path: path.clone(),
                        may_be_copy: true,
                    })
                    .collect()
            };
            files.scan(list, true, &mut taken, now());
            let mut keep = |line: Line<'_>| {
                let (Line::Whole(line) | Line::Oversized(line)) = line;
                read.extend([line, "\n"]);
            };
            while files.read(&mut [0; 4096], now(), &mut keep) > 0 {}
        }
        assert!(read == text, "{} bytes of {}", read.len(), text.len());
    }
}
