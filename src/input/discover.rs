//! From the paths on the command line to sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::Pattern;
use walkdir::WalkDir;

use super::names::{self, Layout};
use super::source::Source;
use crate::text::printable;
use crate::text::programs::is_foreign;

/// Where kubeadm, kind, RKE2, Talos, OpenShift, hosted control planes, kOps and k3s under OpenRC put the log.
pub const USUAL_PATHS: [&str; 3] = [
    "/var/log/pods/*_*/kube-apiserver/*.log",
    "/var/log/kube-apiserver*.log",
    "/var/log/k3s*.log",
];

#[derive(Debug, Default)]
pub struct Discovery {
    pub sources: Vec<Source>,
    /// Standard input, and other things that can be read only once.
    pub pipes: Vec<PathBuf>,
    /// Arguments that lead to nothing.
    pub missing: Vec<PathBuf>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// `apiserver` is the flag of that name.
pub fn discover(arguments: &[PathBuf], apiserver: Option<&str>) -> Discovery {
    let mut search = Search::default();
    for argument in arguments {
        let before = search.hits;
        search.argument(argument);
        if search.hits == before {
            search.found.missing.push(argument.clone());
        }
    }
    let mut sources: Vec<_> = search.sources.into_values().collect();
    name_apart(&mut sources);
    sources
        .iter_mut()
        .for_each(|source| source.identity.given = apiserver.map(str::to_owned));
    // Of two sources that lead to one file, the first reads it. That should be the one with the file's own name.
    sources.sort_by_key(Source::is_link);
    Discovery {
        sources,
        ..search.found
    }
}

#[derive(Default)]
struct Search {
    found: Discovery,
    sources: BTreeMap<String, Source>,
    hits: usize,
}

impl Search {
    fn argument(&mut self, path: &Path) {
        let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']));
        match (fs::metadata(path), pattern) {
            _ if path == "-" => self.pipe(path),
            (Ok(metadata), _) if metadata.is_dir() => self.folder(path),
            (Ok(metadata), _) if metadata.is_file() => self.file(path, true),
            (Ok(_), _) => self.pipe(path),
            (Err(_), Some(pattern)) if Pattern::new(pattern).is_ok() => self.glob(pattern),
            (Err(error), _) if error.kind() == io::ErrorKind::NotFound => self.absent(path, true),
            (Err(error), _) => self.unreadable(path, error),
        }
    }

    /// Between a rename and the new file a log has only rotations, so those of a matching name are looked for too.
    fn glob(&mut self, pattern: &str) {
        let name = Pattern::new(&file_name(pattern.as_ref())).unwrap_or_default();
        let widened = if pattern.ends_with(['*', '/']) {
            pattern.into()
        } else {
            format!("{pattern}*")
        };
        let mut last_log = PathBuf::new();
        for found in glob::glob(&widened).into_iter().flatten() {
            let found = found.map_err(|error| (error.path().to_owned(), error.into()));
            let Ok(path) = found.map_err(|(path, error)| self.unreadable(&path, error)) else {
                continue;
            };
            let found = file_name(&path);
            match name.matches(&found).then(|| fs::metadata(&path)) {
                Some(Ok(metadata)) if metadata.is_dir() => self.folder(&path),
                _ if names::is_ignored(&found) => {}
                Some(Ok(metadata)) if metadata.is_file() => {
                    self.file(&path, false);
                    last_log = path;
                }
                Some(Ok(_)) => {}
                _ => {
                    let log = path.with_file_name(names::split_rotation(&found).0);
                    if log != last_log && name.matches(&file_name(&log)) && !log.is_symlink() {
                        self.absent(&log, false);
                        last_log = log;
                    }
                }
            }
        }
    }

    /// A file that is not there. Its rotations may be, and it may come back.
    fn absent(&mut self, path: &Path, is_explicit: bool) {
        self.file(path, is_explicit);
        self.hits -= 1;
    }

    fn pipe(&mut self, path: &Path) {
        self.hits += 1;
        if !self.found.pipes.iter().any(|pipe| pipe == path) {
            self.found.pipes.push(path.into());
        }
    }

    fn unreadable(&mut self, path: &Path, error: io::Error) {
        self.hits += 1;
        self.found.unreadable.push((path.into(), error));
    }

    /// Leaves out what is plainly another program's, unless the folder is that one container's.
    fn folder(&mut self, root: &Path) {
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || !names::is_ignored(&entry.file_name().to_string_lossy())
        }) {
            match entry {
                Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                    let (folder, base) = split(entry.path());
                    let is_wanted = match names::pod_of(&folder, &base) {
                        Some((_, Layout::Kubelet)) if entry.depth() == 1 => true,
                        Some((pod, _)) => matches!(&*pod.container, "kube-apiserver" | "apiserver"),
                        None => !is_foreign(&base),
                    };
                    if is_wanted {
                        self.file(entry.path(), false);
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    if let Some(error) = error
                        .into_io_error()
                        .filter(|error| error.kind() != io::ErrorKind::NotFound)
                    {
                        self.unreadable(&path, error);
                    }
                }
            }
        }
    }

    /// A link keeps its own name as its target changes, unless the target is a pod's log.
    fn file(&mut self, path: &Path, is_explicit: bool) {
        self.hits += 1;
        let (folder, base) = split(path);
        let own = fs::canonicalize(&folder)
            .unwrap_or(folder)
            .join(path.file_name().unwrap_or_default());
        let target = if own.is_symlink() {
            fs::canonicalize(&own).unwrap_or_else(|_| own.clone())
        } else {
            own.clone()
        };
        let ((folder, _), (target_folder, target_base)) = (split(&own), split(&target));
        let pod =
            names::pod_of(&target_folder, &target_base).or_else(|| names::pod_of(&folder, &base));
        let key = match &pod {
            Some((pod, _)) => format!("{}/{}/{}", pod.namespace, pod.name, pod.container),
            None => folder.join(&base).to_string_lossy().into_owned(),
        };
        let source = self.sources.entry(key.clone()).or_insert_with(|| Source {
            key,
            ..Source::default()
        });
        if pod
            .as_ref()
            .is_some_and(|(_, layout)| *layout == Layout::Kubelet)
        {
            source.stems.insert((target_folder, None));
        } else {
            source
                .stems
                .extend([(folder, Some(base)), (target_folder, Some(target_base))]);
        }
        source.identity.pod = pod.map(|(pod, _)| pod);
        source.named.insert(target);
        source.is_explicit |= is_explicit;
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The folder, and the file's name before any rotation.
fn split(path: &Path) -> (PathBuf, String) {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    (
        path.parent().unwrap_or(&path).into(),
        names::split_rotation(&file_name(&path)).0,
    )
}

/// Names each source after its pod or file, and after as much of its namespace or folders as it takes to differ.
fn name_apart(sources: &mut [Source]) {
    let name = |source: &Source, depth: usize| {
        let path = match &source.identity.pod {
            Some(pod) => format!("{}/{}", pod.namespace, pod.name),
            None => [".log", ".txt", ".json", ".csv"]
                .iter()
                .fold(&*source.key, |key, end| {
                    key.strip_suffix(end).unwrap_or(key)
                })
                .into(),
        };
        let start = path
            .rmatch_indices('/')
            .nth(depth)
            .map_or(0, |(slash, _)| slash + 1);
        printable(&path[start..]).into_owned()
    };
    let mut unnamed: Vec<_> = sources.iter_mut().collect();
    for depth in 0..8 {
        let mut uses = BTreeMap::<String, usize>::new();
        for source in &mut unnamed {
            source.identity.name = name(source, depth);
            *uses.entry(source.identity.name.clone()).or_default() += 1;
        }
        unnamed.retain(|source| uses[&source.identity.name] > 1);
    }
    // Two files of one pod, or names that differ only in their ending, are one apiserver.
    for source in unnamed {
        source.identity.name = name(source, 0);
    }
}
