//! What paths say: which log a file is a rotation of, how old it is, and which pod wrote it.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::Pod;

/// Oldest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Numbered(Reverse<u32>),
    Dated(String),
    Live,
}

static ROTATED: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // The audit log's own rotation: audit-2027-01-02T03-04-05.678.log
        r"(.+)-(\d{4}-\d\d-\d\dT[\d.-]+)(\.[a-z]+)",
        // logrotate and the kubelet: 0.log.1, 0.log.20270102-030405, messages-20270102
        r"(.+?\.log)[._-](\d.*|old|bak)()",
        r"(.+?)[.-](\d{8}(?:-?\d+)?|\d{4}-\d\d-\d\d)()",
        r"(.*\D)\.(\d{1,3})()",
    ];
    Regex::new(&format!("(?-u)^(?:{})$", forms.join("|"))).expect("the pattern is valid")
});

/// The name that a file had before it was rotated, and its place among the rotations.
pub fn split_rotation(name: &str) -> (String, Age) {
    let unzipped = name.strip_suffix(".gz");
    let name = unzipped.unwrap_or(name);
    let found = if name.ends_with(".log") && !name.contains('T') {
        None
    } else {
        ROTATED.captures(name.as_bytes())
    };
    let Some((_, parts)) = found.map(|captures| captures.extract::<3>()) else {
        return (
            name.into(),
            if unzipped.is_some() {
                Age::Dated("~".into())
            } else {
                Age::Live
            },
        );
    };
    let [stem, suffix, extension] = parts.map(String::from_utf8_lossy);
    let number = suffix.parse().ok().filter(|_| suffix.len() < 8);
    (
        format!("{stem}{extension}"),
        number.map_or_else(
            || Age::Dated(suffix.into()),
            |number| Age::Numbered(Reverse(number)),
        ),
    )
}

/// Half-written, hidden, or packed in a way that is not read.
pub fn is_ignored(name: &str) -> bool {
    name.starts_with('.')
        || [".tmp", ".xz", ".zst", ".bz2", ".zip", ".lz4", ".swp"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// The kubelet numbers a container's logs by its restarts.
pub fn restart_number(base: &str) -> Option<u32> {
    base.strip_suffix(".log")?.parse().ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `NAMESPACE_POD_UID/CONTAINER/0.log`
    Kubelet,
    /// `POD_NAMESPACE_CONTAINER-ID.log`: on a node a link to the kubelet's file, in a bundle a copy of it.
    Containers,
    /// `namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/current.log`
    MustGather,
}

pub fn pod_of(folder: &Path, base: &str) -> Option<(Pod, Layout)> {
    let upwards: Vec<_> = folder
        .iter()
        .rev()
        .take(7)
        .map(|name| name.to_str().unwrap_or_default())
        .collect();
    let three = |name| <[&str; 3]>::try_from(str::split(name, '_').collect::<Vec<_>>()).ok();
    let ([namespace, name, container], layout) = match upwards[..] {
        [container, pod, ..] if restart_number(base).is_some() => three(pod)
            .map(|[namespace, name, _]| ([namespace, name, container], Layout::Kubelet))?,
        ["logs", container, _, name, "pods", namespace, "namespaces"] => {
            ([namespace, name, container], Layout::MustGather)
        }
        _ => {
            let [name, namespace, container] = three(base.strip_suffix(".log")?)?;
            let (container, _) = container
                .rsplit_once('-')
                .filter(|(_, id)| id.len() == 64)?;
            ([namespace, name, container], Layout::Containers)
        }
    };
    Some((
        Pod {
            namespace: namespace.into(),
            name: name.into(),
            container: container.into(),
        },
        layout,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotations_share_a_base_and_sort_oldest_first() {
        for (base, names) in [
            (
                "0.log",
                &["0.log.20270102-030405.gz", "0.log.20270102-040000", "0.log"][..],
            ),
            (
                "api.log",
                &["api.log.10.gz", "api.log.2.gz", "api.log.1", "api.log"],
            ),
            (
                "audit.log",
                &[
                    "audit-2027-01-02T03-04-05.678.log.gz",
                    "audit-2027-01-03T00-00-00.000.log",
                    "audit.log",
                ],
            ),
            (
                "messages",
                &["messages-20270101", "messages-20270102", "messages"],
            ),
        ] {
            let split: Vec<_> = names.iter().map(|name| split_rotation(name)).collect();
            assert!(split.iter().all(|(found, _)| found == base), "{split:?}");
            assert!(
                split.is_sorted_by(|older, newer| older.1 < newer.1),
                "{split:?}"
            );
        }
    }

    #[test]
    fn numbered_servers_are_no_rotations() {
        for name in ["apiserver-1.log", "apiserver.1.log", "10.0.0.1", "v1.34"] {
            assert_eq!(split_rotation(name), (name.into(), Age::Live));
        }
    }
}
