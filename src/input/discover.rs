//! From the paths on the command line to sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::Pattern;
use walkdir::{DirEntry, WalkDir};

use super::klog_names::KlogName;
use super::names::{self, Layout, file_name, in_canonical_folder, is_glob, without_extensions};
use super::source::Source;
use super::{audit_logs, layouts};
use crate::model::{Identity, hosted_cluster};
use crate::text::printable;
use crate::text::programs::{Program, may_name_trouble};

/// Where kubeadm, kind, RKE2, Talos, OpenShift, hosted control planes, kOps and k3s under OpenRC
/// put the logs of the control plane.
pub const USUAL_PATHS: [&str; 9] = [
    "/var/log/pods/*_*/kube-apiserver/*.log",
    "/var/log/pods/*_etcd*/etcd/*.log",
    "/var/log/pods/*_kube-controller-manager*/kube-controller-manager/*.log",
    "/var/log/pods/*kube-scheduler*/kube-scheduler/*.log",
    "/var/log/kube-apiserver*.log",
    "/var/log/etcd*.log",
    "/var/log/kube-controller-manager*.log",
    "/var/log/kube-scheduler*.log",
    "/var/log/k3s*.log",
];

/// A source's name has at most this many parts of its path.
const NAME_PARTS: usize = 8;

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
        search.has_match = false;
        search.broken_link = None;
        search.argument(argument);
        if !search.has_match {
            search.no_match(argument);
        }
    }
    let mut sources: Vec<_> = search.sources.into_values().collect();
    leave_out_klog_copies(&mut sources);
    leave_out_applications(&mut sources);
    name_apart(&mut sources);
    for source in &mut sources {
        let identity = &mut source.identity;
        identity.is_program_doubted = source.is_explicit && may_name_trouble(&identity.program);
    }
    let mut identities: Vec<_> = sources.iter_mut().map(|log| &mut log.identity).collect();
    audit_logs::name_after_servers(&mut identities);
    for identity in identities {
        identity.given = apiserver.map(str::to_owned);
    }
    // Of two sources that lead to one file, the first reads it. That should be the one with the
    // file's own name.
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
    /// The current argument has led to something that exists.
    has_match: bool,
    /// A log of the current argument that is a link to nothing.
    broken_link: Option<PathBuf>,
}

impl Search {
    /// Where Docker runs the pods, their logs are links into its own folder, which a container sees
    /// only if it is mounted. A broken link beside logs that can be read is merely a stale one.
    fn no_match(&mut self, argument: &Path) {
        if let Some(link) = self.broken_link.take()
            && let Ok(target) = fs::read_link(&link)
        {
            let advice = format!(
                "it is a link to {}, which is missing. In a container, mount that folder too; on \
                 a node that runs Docker, set the chart's dockerLogDir",
                printable(&target.to_string_lossy())
            );
            self.unreadable(&link, io::Error::other(advice));
        } else {
            self.found.missing.push(argument.into());
        }
    }

    /// Takes a wanted path that leads to no file. A link whose folder is there is being rotated.
    fn note_if_broken_link(&mut self, path: &Path) {
        let Ok(target) = fs::read_link(path) else {
            return;
        };
        let target = path.with_file_name(target);
        let Some(folder) = target.parent() else {
            return;
        };
        match fs::metadata(folder).and_then(|_| fs::metadata(&target)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.unreadable(path, error);
            }
            Err(_) if !folder.exists() => self.broken_link = Some(path.into()),
            _ => {}
        }
    }

    fn argument(&mut self, path: &Path) {
        if path == "-" {
            self.pipe(path);
            return;
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => self.folder(path),
            Ok(metadata) if metadata.is_file() => self.file(path).is_explicit = true,
            Ok(_) => self.pipe(path),
            Err(error) => match path.to_str() {
                Some(pattern) if is_glob(pattern) => self.glob(pattern),
                // Its rotations may be there, and it may come back.
                _ if error.kind() == io::ErrorKind::NotFound => {
                    self.add(path).is_explicit = true;
                    self.note_if_broken_link(path);
                }
                _ => self.unreadable(path, error),
            },
        }
    }

    /// Between a rename and the new file a log has only rotations. So the pattern is widened, to
    /// find the rotations of a matching name too.
    fn glob(&mut self, pattern: &str) {
        let wanted = Pattern::new(&file_name(pattern.as_ref())).unwrap_or_default();
        let mut widened = pattern.to_owned();
        if !pattern.ends_with(['*', '/']) {
            widened.push('*');
        }
        // The rotations of a log come one after another, and it need be added only once.
        let mut last_log = PathBuf::new();
        for found in glob::glob(&widened).into_iter().flatten() {
            match found {
                Ok(path) => self.glob_match(path, &wanted, &mut last_log),
                Err(error) => {
                    let path = error.path().to_owned();
                    self.unreadable(&path, error.into());
                }
            }
        }
    }

    fn glob_match(&mut self, path: PathBuf, wanted: &Pattern, last_log: &mut PathBuf) {
        let name = file_name(&path);
        let is_ignored = names::is_ignored(&name);
        if wanted.matches(&name)
            && let Ok(metadata) = fs::metadata(&path)
        {
            if metadata.is_dir() {
                self.folder(&path);
            } else if metadata.is_file() && !is_ignored {
                self.file(&path);
                *last_log = path;
            }
            return;
        }
        if wanted.matches(&name) {
            self.note_if_broken_link(&path);
        }
        let (base, _) = names::split_rotation(&name);
        let log = path.with_file_name(&base);
        if !is_ignored && log != *last_log && wanted.matches(&base) && !log.is_symlink() {
            self.add(&log);
            *last_log = log;
        }
    }

    fn folder(&mut self, root: &Path) {
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let is_visited = |entry: &DirEntry| {
            entry.depth() == 0 || !names::is_ignored(&entry.file_name().to_string_lossy())
        };
        for entry in walk.filter_entry(is_visited) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || !is_wanted(&entry) => {}
                Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                    self.file(entry.path());
                }
                Ok(entry) => self.note_if_broken_link(entry.path()),
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    if let Some(error) = error.into_io_error()
                        && error.kind() != io::ErrorKind::NotFound
                    {
                        self.unreadable(&path, error);
                    }
                }
            }
        }
    }

    fn pipe(&mut self, path: &Path) {
        self.has_match = true;
        if !self.found.pipes.iter().any(|pipe| pipe == path) {
            self.found.pipes.push(path.into());
        }
    }

    fn unreadable(&mut self, path: &Path, error: io::Error) {
        self.has_match = true;
        self.found.unreadable.push((path.into(), error));
    }

    fn file(&mut self, path: &Path) -> &mut Source {
        self.has_match = true;
        self.add(path)
    }

    /// Adds a path, which need not exist, to its source. A link keeps its own name as its target
    /// changes, unless the target is a pod's log.
    fn add(&mut self, path: &Path) -> &mut Source {
        let own_path = in_canonical_folder(path);
        let mut target_path = own_path.clone();
        if own_path.is_symlink() {
            target_path = fs::canonicalize(&own_path).unwrap_or(target_path);
        }
        let own = LogName::of(&own_path);
        let target = LogName::of(&target_path);
        let (pod, telling_path) = match names::pod_of(&target.folder, &target.base) {
            Some(pod) => (Some(pod), &target_path),
            None => (names::pod_of(&own.folder, &own.base), &own_path),
        };
        let place = layouts::place(telling_path, false);
        let key = match &pod {
            Some((pod, _)) => format!("{}/{}/{}", pod.namespace, pod.name, pod.container),
            None => own.folder.join(&own.base).to_string_lossy().into_owned(),
        };
        let source = self.sources.entry(key.clone()).or_default();
        source.key = key;
        if matches!(pod, Some((_, Layout::Kubelet))) {
            source.stems.insert((target.folder, None));
        } else {
            source.stems.insert((own.folder, Some(own.base)));
            source.stems.insert((target.folder, Some(target.base)));
        }
        // Stored state depends on the labels, so only the layouts of `pod_of` may name a pod here.
        source.identity = Identity {
            pod: pod.map(|(pod, _)| pod),
            ..place.identity
        };
        source.named.insert(target_path);
        source
    }
}

/// Leaves out what is plainly no part of the control plane, unless the folder is that one container's.
fn is_wanted(entry: &DirEntry) -> bool {
    let log = LogName::of(entry.path());
    match names::pod_of(&log.folder, &log.base) {
        Some((_, Layout::Kubelet)) if entry.depth() == 1 => true,
        Some((pod, _)) => matches!(
            &*pod.container,
            "kube-apiserver" | "apiserver" | "etcd" | "kube-controller-manager" | "kube-scheduler"
        ),
        None => {
            let program = KlogName::of(&log.base).map_or(&*log.base, |name| name.program);
            Program::of(program) != Program::Other
        }
    }
}

/// An etcd or a scheduler in a namespace that has no apiserver is some application's.
fn leave_out_applications(sources: &mut Vec<Source>) {
    let is_beside = |source: &Source| Program::of(&source.identity.program).is_beside_apiserver();
    let apiservers = sources.iter().filter(|source| !is_beside(source));
    let clusters: BTreeSet<String> = apiservers
        .map(|one| one.identity.cluster().into())
        .collect();
    sources.retain(|source| {
        let pod = source.identity.pod.as_ref();
        let is_hosted = pod.is_some_and(|pod| !hosted_cluster(&pod.namespace).is_empty());
        source.is_explicit || !is_hosted || clusters.contains(source.identity.cluster())
    });
}

/// Of the logs that klog writes for one program and host, keeps that of the lowest severity.
fn leave_out_klog_copies(sources: &mut Vec<Source>) {
    let keys: Vec<_> = sources.iter().map(|source| source.key.clone()).collect();
    let logs: Vec<_> = keys.iter().filter_map(|key| klog_log(key)).collect();
    sources.retain(|source| {
        let Some((folder, name)) = klog_log(&source.key) else {
            return true;
        };
        let mut neighbours = logs.iter().filter(|(other, _)| *other == folder);
        !neighbours.any(|(_, other)| name.is_copy_of(other))
    });
}

/// The folder and the name in a source's key, if the name is one of klog's.
fn klog_log(key: &str) -> Option<(&str, KlogName<'_>)> {
    let (folder, base) = key.rsplit_once('/')?;
    Some((folder, KlogName::of(base)?))
}

/// A file's folder, and its name before any rotation.
struct LogName {
    folder: PathBuf,
    base: String,
}

impl LogName {
    fn of(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let (base, _) = names::split_rotation(&file_name(&path));
        let folder = path.parent().unwrap_or(&path).into();
        Self { folder, base }
    }
}

/// Names each source after its pod or file, and after as much of its namespace or folders as it
/// takes to differ.
fn name_apart(sources: &mut [Source]) {
    let mut ambiguous: Vec<_> = sources.iter_mut().collect();
    for parts in 1..=NAME_PARTS {
        let mut uses = BTreeMap::<String, usize>::new();
        for source in &mut ambiguous {
            source.identity.name = name(source, parts);
            *uses.entry(source.identity.name.clone()).or_default() += 1;
        }
        ambiguous.retain(|source| uses[&source.identity.name] > 1);
    }
    // Two files of one pod, or names that differ only in their extension, are one apiserver.
    for source in ambiguous {
        source.identity.name = name(source, 1);
    }
}

/// The last parts of the source's path, or of its `namespace/pod`.
fn name(source: &Source, parts: usize) -> String {
    let path = match &source.identity.pod {
        Some(pod) => &format!("{}/{}", pod.namespace, pod.name),
        None => &path_to_name(&source.key),
    };
    let start = match path.rmatch_indices('/').nth(parts - 1) {
        Some((slash, _)) => slash + 1,
        None => 0,
    };
    printable(&path[start..]).into_owned()
}

/// A log's path, less what does not tell one server from another.
fn path_to_name(key: &str) -> String {
    if let Some((folder, name)) = klog_log(key)
        && let Some(host) = name.host
    {
        return format!("{folder}/{}.{host}", name.program);
    }
    without_extensions(key).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches a folder that has these files.
    fn search(files: &[&str], argument: &str) -> Discovery {
        let folder = tempfile::tempdir().unwrap();
        for file in files {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        discover(&[folder.path().join(argument)], None)
    }

    fn names_of(found: &Discovery) -> Vec<&str> {
        let sources = found.sources.iter();
        sources.map(|source| &*source.identity.name).collect()
    }

    #[test]
    fn logs_of_one_name_are_told_apart_by_their_folders() {
        let files = ["a/api.log", "a/api.log.1", "b/api.log", "b/other.log"];
        assert_eq!(names_of(&search(&files, "")), ["a/api", "b/api", "other"]);
    }

    #[test]
    fn audit_log_takes_the_name_of_the_only_server_nearest_to_it() {
        let pod = "log/pods/kube-system_api-cp_1/kube-apiserver/0.log";
        for (files, names) in [
            (
                &["a/api.log", "a/audit.log", "b/api.log", "b/audit/audit.log"][..],
                &["a/api", "a/api", "b/api", "b/api"][..],
            ),
            (
                &["log/audit/kube-audit.log", "log/messages", pod],
                &["api-cp", "messages", "api-cp"],
            ),
            // With two servers, or two audit logs, it is not clear.
            (&["a.log", "audit.log", "b.log"], &["a", "audit", "b"]),
            (
                &["a/audit.log", "api.log", "b/audit.log"],
                &["a/audit", "api", "b/audit"],
            ),
        ] {
            assert_eq!(names_of(&search(files, "")), names);
        }
    }

    #[test]
    fn other_layouts_give_the_host_but_change_no_label() {
        let found = search(&["cp/kubernetes-logs/ns/api-exited.log"], "");
        assert_eq!(names_of(&found), ["api-exited"]);
        assert_eq!(found.sources[0].identity.host, "cp");
    }

    #[test]
    fn klog_has_one_log_for_each_host_and_it_is_of_the_lowest_severity() {
        let files = [
            "api.INFO",
            "api.WARNING",
            "api.a.root.log.INFO.20270102-030405.1",
            "api.a.root.log.INFO.20270102-040000.2",
            "api.a.root.log.WARNING.20270102-030405.1",
            "kubelet.a.root.log.INFO.20270102-030405.1",
            "old/api.b.root.log.ERROR.20270102-030405.1",
            "old/api.b.root.log.WARNING.20270102-030405.1",
            "old/api.c.root.log.FATAL.20270102-030405.1",
        ];
        let found = search(&files, "");
        assert_eq!(names_of(&found), ["api.a", "api.b", "api.c"]);
        assert!(found.sources[0].key.ends_with(".INFO"));
        assert!(found.sources[1].key.ends_with(".WARNING"));
        assert_eq!(names_of(&search(&files, "api.[IW]*")), ["api.INFO"]);
    }

    #[test]
    fn links_into_a_missing_folder_are_explained_unless_a_log_is_found_too() {
        let node = tempfile::tempdir().unwrap();
        let link = node.path().join("pods/ns_api_1/kube-apiserver/0.log");
        let target = node.path().join("docker/containers/ab/ab-json.log");
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let glob = node.path().join("pods/*/kube-apiserver/*.log");
        for argument in [glob.clone(), node.path().join("pods"), link.clone()] {
            let found = discover(&[argument], None);
            let [(path, error)] = &found.unreadable[..] else {
                panic!("{found:?}");
            };
            assert_eq!(path, &link);
            assert!(error.to_string().contains(target.to_str().unwrap()));
        }

        fs::write(link.with_file_name("1.log"), "").unwrap();
        let found = discover(&[glob], None);
        assert_eq!(names_of(&found), ["api"]);
        assert!(found.unreadable.is_empty());
    }

    #[test]
    fn glob_finds_a_log_that_has_only_rotations() {
        let found = search(&["api.log.1", "api.logic", "b.log.1.tmp"], "*.log");
        assert_eq!(names_of(&found), ["api"]);
        assert_eq!(found.missing.len(), 1);
    }
}
