//! Gives each server of a bundle a label that no other has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use compact_str::CompactString;

use super::grouping::{Groups, Member, Naming};
use super::planes::separate_control_planes;
use crate::model::{Server, prefixed};

/// A server, and the indexes of its streams.
pub struct Named {
    pub server: Server,
    pub members: Vec<usize>,
}

/// The servers in the order of their components and labels.
pub fn name_servers(groups: &Groups<'_>) -> Vec<Named> {
    let mut leaders: Vec<Member> = Vec::new();
    for list in groups.lists() {
        let members = list.iter().map(|&index| &groups.members[index]);
        let best = members.min_by_key(|member| {
            let lacks_container = member
                .server
                .pod
                .as_ref()
                .is_none_or(|pod| pod.container.is_empty());
            let name = &member.server.name;
            (
                member.naming,
                !member.has_own_log,
                lacks_container,
                name.len(),
                name,
                &member.path,
            )
        });
        leaders.extend(best.cloned());
    }
    let mut namesakes: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, leader) in leaders.iter().enumerate() {
        namesakes
            .entry((leader.server.component, leader.server.name.clone()))
            .or_default()
            .push(index);
    }
    for indexes in namesakes.values().filter(|indexes| indexes.len() > 1) {
        let is_file = |index: &usize| leaders[*index].naming == Naming::File;
        let (files, others): (Vec<usize>, Vec<usize>) = indexes.iter().copied().partition(is_file);
        prefix_folders(&mut leaders, files);
        if others.len() > 1 {
            prefix_clusters(&mut leaders, &others);
        }
    }
    separate_control_planes(&mut leaders);
    let mut servers = Vec::new();
    for (leader, list) in leaders.into_iter().zip(groups.lists()) {
        servers.push(Named {
            server: leader.server,
            members: list.to_vec(),
        });
    }
    servers.sort_by_key(|named| (named.server.component, named.server.name.clone()));
    for (rank, named) in servers.iter_mut().enumerate() {
        named.server.rank = (rank, 0);
    }
    servers
}

/// Files of the same name get as many of their folders as it takes to differ.
fn prefix_folders(leaders: &mut [Member], mut alike: Vec<usize>) {
    let mut depth = 0;
    while !alike.is_empty() {
        let mut uses: BTreeMap<CompactString, usize> = BTreeMap::new();
        alike.retain(|&index| {
            let leader = &mut leaders[index];
            let Some(folder) = leader.folder().iter().nth_back(depth) else {
                return false;
            };
            leader.server.name = prefixed(&folder.to_string_lossy(), &leader.server.name);
            *uses.entry(leader.server.name.clone()).or_default() += 1;
            true
        });
        alike.retain(|&index| uses[&leaders[index].server.name] > 1);
        depth += 1;
    }
}

/// Pods or hosts of the same name are in different clusters. Where the logs name none, the folder or
/// file at which their paths part does, for everything in it.
fn prefix_clusters(leaders: &mut [Member], alike: &[usize]) {
    let first = &leaders[alike[0]].path;
    let depths = alike
        .iter()
        .map(|&index| shared_depth(first, &leaders[index].path));
    let common_depth = depths.min().unwrap_or(0);
    // All are found before any is applied, as a branch becomes the cluster of what lies in it.
    let branches: Vec<Option<PathBuf>> = alike
        .iter()
        .map(|&index| branch(leaders, index, alike))
        .collect();
    for (&index, branch) in alike.iter().zip(&branches) {
        let server = &mut leaders[index].server;
        let prefix = match branch {
            Some(branch) => {
                let parts = branch.iter().skip(common_depth);
                PathBuf::from_iter(parts).to_string_lossy().into_owned()
            }
            None => server.cluster.to_string(),
        };
        if !prefix.is_empty() {
            server.name = prefixed(&prefix, &server.name);
        }
    }
    for branch in branches.iter().flatten() {
        for leader in leaders.iter_mut() {
            if leader.server.cluster.is_empty() && leader.path.starts_with(branch) {
                leader.server.cluster = branch.to_string_lossy().into();
            }
        }
    }
}

/// The shortest start of a leader's path that no namesake in its cluster shares. It is `None` if
/// there is no such namesake.
fn branch(leaders: &[Member], index: usize, alike: &[usize]) -> Option<PathBuf> {
    let own = &leaders[index];
    let others = alike.iter().filter(|&&other| other != index);
    let rivals = others
        .map(|&other| &leaders[other])
        .filter(|other| other.server.cluster == own.server.cluster);
    let depth = rivals
        .map(|rival| shared_depth(&own.path, &rival.path))
        .max()?;
    Some(own.path.iter().take(depth + 1).collect())
}

fn shared_depth(one: &Path, other: &Path) -> usize {
    one.iter()
        .zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}
