//! Tells apart the control planes of a bundle whose logs do not name their clusters.
//!
//! One control plane's trouble must not be blamed on another's etcd. People keep each in a folder of
//! its own, but they also keep each node so. A folder is more than a node if it holds two apiservers
//! or two members, and is a whole control plane if it holds a member that has no peers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::grouping::Member;
use crate::model::Component;

/// Gives those that have no cluster their control plane's folder as one, if there are several.
pub fn separate_control_planes(leaders: &mut [Member]) {
    let unnamed = leaders
        .iter_mut()
        .filter(|one| one.server.cluster.is_empty());
    separate(unnamed.collect(), 1);
}

/// The paths of `members` agree in fewer than `depth` parts.
fn separate(members: Vec<&mut Member>, depth: usize) {
    let mut by_folder = BTreeMap::<PathBuf, Vec<&mut Member>>::new();
    for member in members {
        if member.folder().iter().count() >= depth {
            let folder = member.folder().iter().take(depth).collect();
            by_folder.entry(folder).or_default().push(member);
        }
    }
    let with_apiserver = || {
        by_folder
            .values()
            .filter(|own| count(own, Component::Apiserver) > 0)
    };
    let are_apart = with_apiserver().count() > 1 && with_apiserver().any(|own| is_whole(own));
    for (folder, mut members) in by_folder {
        if are_apart {
            set_cluster(&mut members, &folder);
        }
        if count(&members, Component::Apiserver) > 1 {
            separate(members, depth + 1);
        }
    }
}

fn is_whole(members: &[&mut Member]) -> bool {
    members.iter().any(|member| member.is_lone_member)
        || count(members, Component::Apiserver) > 1
        || count(members, Component::Datastore) > 1
}

fn count(members: &[&mut Member], component: Component) -> usize {
    let is_wanted = |one: &&&mut Member| one.server.component == component && one.has_own_log;
    members.iter().filter(is_wanted).count()
}

fn set_cluster(members: &mut [&mut Member], folder: &Path) {
    for member in members {
        member.server.cluster = folder.to_string_lossy().into();
    }
}
