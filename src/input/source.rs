//! A source is one log: all the files that it has had through rotations, restarts and new pod
//! folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::names::{self, Age, Layout, file_name};
use crate::model::Identity;

/// A folder, and the name in it whose rotations belong to the source. With no name, the kubelet's
/// numbered logs belong to it.
pub type Stem = (PathBuf, Option<String>);

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Stays the same as the files change.
    pub key: String,
    pub identity: Identity,
    pub stems: BTreeSet<Stem>,
    /// The files that the command line leads to, without their siblings.
    pub named: BTreeSet<PathBuf>,
    /// One of them was named itself, not through a folder or a glob.
    pub is_explicit: bool,
}

/// A path that may be a file of a log.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub path: PathBuf,
    /// A rotated file, unlike a live one, may be a copy of another file.
    pub may_be_copy: bool,
}

impl Source {
    /// Every file of the log, oldest first.
    pub fn all_files(&self) -> Vec<Candidate> {
        let mut paths = self.named.clone();
        for (folder, base) in &self.stems {
            let Ok(entries) = fs::read_dir(folder) else {
                continue;
            };
            for entry in entries.flatten() {
                if belongs_to(base.as_deref(), &entry.file_name().to_string_lossy()) {
                    paths.insert(entry.path());
                }
            }
        }
        oldest_first(&paths)
    }

    /// Takes what a later search found of the log. Returns whether that changed anything.
    pub fn update(&mut self, found: &Self) -> bool {
        // A pod's folder can miss a search, as when it cannot be listed for a moment.
        let mut stems = found.stems.clone();
        for stem in self.stems.difference(&found.stems) {
            let (folder, base) = stem;
            if base.is_none() && folder.is_dir() {
                stems.insert(stem.clone());
            }
        }
        let has_changed = stems != self.stems || found.named != self.named;
        self.stems = stems;
        self.named.clone_from(&found.named);
        has_changed
    }

    /// Whether the log is reached through a symbolic link, and named after that.
    pub fn is_link(&self) -> bool {
        self.stems.len() > 1 && self.identity.pod.is_none()
    }

    /// While this stays the same, no file has come or gone.
    pub fn folder_times(&self) -> Vec<Option<SystemTime>> {
        self.stems
            .iter()
            .map(|(folder, _)| modified(folder))
            .collect()
    }
}

/// Whether a name is that of a stem's live file or of one of its rotations.
fn belongs_to(base: Option<&str>, name: &str) -> bool {
    if names::is_ignored(name) && base != Some(name) {
        return false;
    }
    let Some(base) = base else {
        let (unrotated, _) = names::split_rotation(name);
        return names::restart_number(&unrotated).is_some();
    };
    // A folder may hold thousands of other files, and this spares them the pattern.
    let first_word = base.split('.').next().unwrap_or_default();
    if !name.starts_with(first_word) {
        return false;
    }
    let (unrotated, _) = names::split_rotation(name);
    unrotated == base
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

/// A file of one stem. The fields are in the order by which the files sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rotation<'a> {
    restart: Option<u32>,
    age: Age,
    path: &'a Path,
    may_be_copy: bool,
}

/// Names order the files of one stem, as compression gives an old file a new time. The last change
/// of the newest file orders the stems.
fn oldest_first(paths: &BTreeSet<PathBuf>) -> Vec<Candidate> {
    let mut by_stem: BTreeMap<_, Vec<Rotation<'_>>> = BTreeMap::new();
    for path in paths {
        let folder = path.parent().unwrap_or(path);
        let (base, age) = names::split_rotation(&file_name(path));
        let is_second_name = matches!(names::pod_of(folder, &base), Some((_, Layout::Containers)));
        let restart = names::restart_number(&base);
        let stem = match restart {
            Some(_) => (folder, None),
            None => (folder, Some(base)),
        };
        by_stem.entry(stem).or_default().push(Rotation {
            restart,
            may_be_copy: age != Age::Live || is_second_name,
            age,
            path,
        });
    }
    let mut stems: Vec<_> = by_stem.into_values().collect();
    for files in &mut stems {
        files.sort();
    }
    stems.sort_by_cached_key(|files| files.iter().rev().find_map(|file| modified(file.path)));
    let files = stems.into_iter().flatten();
    files
        .map(|file| Candidate {
            path: file.path.into(),
            may_be_copy: file.may_be_copy,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubelet_files_are_listed_by_restart_and_then_by_age() {
        let folder = tempfile::tempdir().unwrap();
        let expected = [
            ("2.log.20270102-030405.gz", true),
            ("2.log.20270102-040000", true),
            ("2.log", false),
            ("10.log", false),
        ];
        let others = ["notes.log", "2.log.20270102-040000.tmp"];
        for name in expected.map(|(name, _)| name).into_iter().chain(others) {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let source = Source {
            stems: [(folder.path().into(), None)].into(),
            ..Source::default()
        };
        let listed: Vec<_> = source
            .all_files()
            .iter()
            .map(|file| (file_name(&file.path), file.may_be_copy))
            .collect();
        assert_eq!(listed, expected.map(|(name, copy)| (name.into(), copy)));
    }
}
