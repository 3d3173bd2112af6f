//! The I/O of a scan: opens the listed files, and compares their contents for the planner.

use std::collections::HashSet;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::content::{Content, Version, id_of};
use super::fingerprint::{Fingerprint, Fit, begin_alike, first_line};
use super::listing::Untracked;
use super::state::FileId;
use super::tracked::{OpenFile, Tracked};
use crate::input::compression::strip_ending;
use crate::input::names::file_name;
use crate::input::source::Candidate;

/// A file that repeats a tracked one. It is not compared again until it changes.
#[derive(Clone, Copy)]
pub struct Duplicate {
    pub id: FileId,
    pub version: Version,
    pub original: FileId,
}

/// The name under which the open file of a tracked text was found.
pub struct Sighting {
    pub text: usize,
    pub path: PathBuf,
    pub rank: Option<usize>,
}

/// An untracked file, and what is known of it.
pub struct Found {
    pub file: OpenFile,
    pub facts: Untracked,
    /// The end of a plain file when it was opened.
    end: Option<Fingerprint>,
}

#[derive(Default)]
pub struct Observation {
    pub sightings: Vec<Sighting>,
    pub found: Vec<Found>,
    /// The known duplicates that are still there, unchanged.
    pub duplicates: Vec<Duplicate>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
    /// A name led to another file by the time that it was opened.
    pub has_missed_a_file: bool,
    /// An untracked file was truncated or first written during the comparisons.
    pub is_disturbed: bool,
}

/// `taken` holds the files that other logs read. Nothing in `tracked` is changed.
pub fn observe(
    candidates: Vec<Candidate>,
    tracked: &mut [Tracked],
    duplicates: &[Duplicate],
    taken: &HashSet<FileId>,
) -> Observation {
    let mut observer = Observer {
        tracked,
        duplicates,
        taken,
        seen: Observation::default(),
    };
    let missing = tracked.iter().filter(|text| text.state.is_missing());
    let renamed: Vec<_> = missing.filter_map(find_by_inode).collect();
    for (rank, candidate) in candidates.into_iter().enumerate() {
        observer.visit(candidate, Some(rank));
    }
    for candidate in renamed {
        observer.visit(candidate, None);
    }
    let mut seen = observer.seen;
    for found in &mut seen.found {
        found.compare_with_tracked(tracked);
    }
    compare_with_each_other(&mut seen.found);
    // A file that was truncated since it was opened has failed to fit its own saved text, and would
    // pass for new. So this check comes after every comparison.
    seen.is_disturbed = !seen.found.iter_mut().all(Found::is_intact);
    seen
}

/// The file under whatever name it has in the folder where it was last seen.
fn find_by_inode(text: &Tracked) -> Option<Candidate> {
    let (_, inode) = text.id;
    let entries = fs::read_dir(text.path.parent()?).ok()?;
    let entry = entries.flatten().find(|entry| entry.ino() == inode)?;
    Some(Candidate {
        path: entry.path(),
        may_be_copy: false,
    })
}

fn is_beside_original(path: &Path) -> bool {
    let name = file_name(path);
    strip_ending(&name).is_some_and(|original| path.with_file_name(original).exists())
}

struct Observer<'a> {
    tracked: &'a [Tracked],
    duplicates: &'a [Duplicate],
    taken: &'a HashSet<FileId>,
    seen: Observation,
}

impl Observer<'_> {
    fn visit(&mut self, candidate: Candidate, rank: Option<usize>) {
        if let Err(error) = self.open(&candidate, rank)
            && error.kind() != io::ErrorKind::NotFound
        {
            self.seen.unreadable.push((candidate.path, error));
        }
    }

    fn open(&mut self, candidate: &Candidate, rank: Option<usize>) -> io::Result<()> {
        let path = candidate.path.clone();
        let metadata = fs::metadata(&path)?;
        let id = id_of(&metadata);
        let has_it_open = |text: &Tracked| text.id == id && text.state.is_open();
        if let Some(text) = self.tracked.iter().position(has_it_open) {
            self.seen.sightings.push(Sighting { text, path, rank });
            return Ok(());
        }
        let is_second_name = self.seen.found.iter().any(|found| found.facts.id == id);
        if !metadata.is_file() || self.taken.contains(&id) || is_second_name {
            return Ok(());
        }
        let mut content = Content::open(&path)?;
        if content.id() != id {
            self.seen.has_missed_a_file = true;
            return Ok(());
        }
        let is_same = |known: &&Duplicate| known.id == id && known.version == content.version();
        if let Some(duplicate) = self.duplicates.iter().find(is_same) {
            self.seen.duplicates.push(*duplicate);
            return Ok(());
        }
        // This comes before the head is read: once the original is gone, the head is there.
        let is_beside_original = is_beside_original(&path);
        let file = OpenFile {
            path,
            rank,
            head: content.head(),
            content,
        };
        let mut found = Found::new(file, candidate.may_be_copy);
        found.facts.is_beside_original = is_beside_original;
        self.seen.found.push(found);
        Ok(())
    }
}

impl Found {
    fn new(mut file: OpenFile, may_be_copy: bool) -> Self {
        let facts = Untracked {
            id: file.content.id(),
            size: file.content.size(),
            modified: file.content.modified(),
            is_listed: file.rank.is_some(),
            may_be_copy,
            is_packed: file.content.is_packed(),
            has_text: !file.head.is_empty(),
            has_first_line: first_line(&file.head).is_some(),
            ..Untracked::default()
        };
        let end = if facts.is_packed {
            None
        } else {
            Some(file.content.end())
        };
        Self { file, facts, end }
    }

    fn compare_with_tracked(&mut self, tracked: &mut [Tracked]) {
        for (index, text) in tracked.iter_mut().enumerate() {
            let is_alike = begin_alike(&text.fingerprint.head, &self.file.head);
            match text.content() {
                Some(content) if is_alike => self.compare_with(content),
                Some(_) => {}
                None => match text.fit(&mut self.file.content, &self.file.head) {
                    Fit::Unrelated => {}
                    fit => self.facts.fits.push((index, fit)),
                },
            }
        }
    }

    /// Notes whether either of two files that begin alike holds all of the other.
    fn compare_with(&mut self, other: &mut Content) {
        let own = &mut self.file.content;
        let own_end = own.end();
        if other.has_tail(&own_end) {
            self.facts.repeats.push(other.id());
        }
        let other_end = other.end();
        // This spares unpacking a growing compressed copy a second time at every scan.
        let is_too_short = own.is_packed() && own_end.offset < other_end.offset;
        if !is_too_short && own.has_tail(&other_end) {
            self.facts.extends.push(other.id());
        }
    }

    /// Whether the file is as it was when it was opened, but for having grown. One that was empty
    /// may have been written and copied since.
    fn is_intact(&mut self) -> bool {
        let OpenFile { content, head, .. } = &mut self.file;
        let new_head = content.head();
        new_head.starts_with(head)
            && new_head.is_empty() == head.is_empty()
            && self.end.as_ref().is_none_or(|end| content.has_tail(end))
    }
}

fn compare_with_each_other(mut found: &mut [Found]) {
    while let [one, others @ ..] = found {
        for other in others.iter_mut() {
            if !begin_alike(&one.file.head, &other.file.head) {
                continue;
            }
            one.compare_with(&mut other.file.content);
            if one.facts.repeats.contains(&other.facts.id) {
                other.facts.extends.push(one.facts.id);
            }
            if one.facts.extends.contains(&other.facts.id) {
                other.facts.repeats.push(one.facts.id);
            }
        }
        found = others;
    }
}
