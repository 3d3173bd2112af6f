//! A source is one log: all the files that it has had through rotations, restarts and new pod folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::names::{self, Age, Layout};
use crate::model::Identity;

/// A folder, and the name in it whose rotations belong to the source; with no name, the kubelet's numbered logs.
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

#[derive(Clone, Debug)]
pub struct Candidate {
    pub path: PathBuf,
    /// A rotated file, unlike a live one, may be a copy of another file.
    pub may_be_copy: bool,
}

impl Source {
    /// Every file of the log, oldest first.
    pub fn all_files(&self) -> Vec<Candidate> {
        let mut paths = Vec::new();
        for (folder, base) in &self.stems {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let name = name.to_string_lossy();
                let stem = base
                    .as_deref()
                    .and_then(|base| base.split('.').next())
                    .unwrap_or_default();
                if name.starts_with(stem)
                    && (!names::is_ignored(&name) || base.as_deref() == Some(&name))
                {
                    let (found, _) = names::split_rotation(&name);
                    if base.as_ref().map_or_else(
                        || names::restart_number(&found).is_some(),
                        |base| *base == found,
                    ) {
                        paths.push(entry.path());
                    }
                }
            }
        }
        oldest_first(paths.iter().chain(&self.named).collect::<BTreeSet<_>>())
    }

    /// Takes what a later search found of the log. Returns whether that changed anything.
    pub fn update(&mut self, found: &Self) -> bool {
        // A pod's folder can miss a search, as when it cannot be listed for a moment.
        let mut stems = found.stems.clone();
        for stem in self.stems.difference(&found.stems) {
            let (folder, file_name) = stem;
            if file_name.is_none() && folder.is_dir() {
                stems.insert(stem.clone());
            }
        }
        let has_changed = stems != self.stems || found.named != self.named;
        self.stems = stems;
        self.named.clone_from(&found.named);
        has_changed
    }

    pub fn named_files(&self) -> Vec<Candidate> {
        oldest_first(&self.named)
    }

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

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path)
        .and_then(|metadata| metadata.modified())
        .ok()
}

/// Names order the files of one stem, as gzip gives an old file a new time. The newest file's last change
/// orders the stems.
fn oldest_first<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<Candidate> {
    let mut stems: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for path in paths {
        let folder = path.parent().unwrap_or(path);
        let (base, age) =
            names::split_rotation(&path.file_name().unwrap_or_default().to_string_lossy());
        let is_second_name =
            names::pod_of(folder, &base).is_some_and(|(_, layout)| layout == Layout::Containers);
        let candidate = Candidate {
            path: path.clone(),
            may_be_copy: age != Age::Live || is_second_name,
        };
        let restart = names::restart_number(&base);
        stems
            .entry((folder, restart.is_none().then_some(base)))
            .or_default()
            .push(((restart, age), candidate));
    }
    let mut stems: Vec<_> = stems.into_values().collect();
    stems
        .iter_mut()
        .for_each(|files| files.sort_by(|one, other| one.0.cmp(&other.0)));
    stems.sort_by_cached_key(|files| {
        files
            .iter()
            .rev()
            .find_map(|(_, file)| modified(&file.path))
    });
    stems
        .into_iter()
        .flatten()
        .map(|(_, candidate)| candidate)
        .collect()
}
