//! The bundles that name a folder after a node.

use jiff::civil::{Date, DateTime};

use super::place::Parts;
use crate::model::Identity;

/// A support case has a number of at least this many digits.
const CASE_DIGITS: usize = 7;

/// Fills in the host, and the cluster if the folder shows that too. The innermost folder wins.
pub fn find_node(parts: &Parts<'_>, identity: &mut Identity) {
    let holder = match parts.folders {
        [.., holder, "pods", _, _] | [.., holder, "containers"] | [.., holder] => holder,
        [] => return,
    };
    if let Some(cluster) = kind_cluster(holder) {
        identity.host = (*holder).into();
        identity.cluster = cluster.into();
        return;
    }
    let mut outwards = parts.folders.iter().rev();
    if let Some(host) = outwards.find_map(|name| sosreport_host(name).or(rancher_host(name))) {
        identity.host = host.into();
    }
}

/// `kind export logs`: `CLUSTER-control-plane`, `CLUSTER-control-plane2` and so on. Other people's
/// machines are often called `worker`, so those folders are not taken for kind's.
fn kind_cluster(folder: &str) -> Option<&str> {
    let unnumbered = folder.trim_end_matches(|digit: char| digit.is_ascii_digit());
    unnumbered.strip_suffix("-control-plane")
}

/// `sosreport-HOST-CASE-2027-01-02-RANDOM`, with or without the case.
fn sosreport_host(folder: &str) -> Option<&str> {
    let (dated, _random) = folder.strip_prefix("sosreport-")?.rsplit_once('-')?;
    let (name, date) = split_end(dated, "2027-01-02".len())?;
    date.parse::<Date>().ok()?;
    match name.rsplit_once('-') {
        Some((host, case)) if case.len() >= CASE_DIGITS && case.parse::<u64>().is_ok() => {
            Some(host)
        }
        _ => Some(name),
    }
}

/// Rancher's log collector: `HOST-2027-01-02_03_04_05`.
fn rancher_host(folder: &str) -> Option<&str> {
    let (host, time) = split_end(folder, "2027-01-02_03_04_05".len())?;
    DateTime::strptime("%Y-%m-%d_%H_%M_%S", time).ok()?;
    Some(host)
}

/// Splits at the dash that has this many bytes after it.
fn split_end(name: &str, bytes: usize) -> Option<(&str, &str)> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(bytes)?)?;
    Some((start.strip_suffix('-')?, end))
}
