//! Joins each audit log to the apiserver that it lies beside.

use super::grouping::{Groups, Member};
use crate::model::Component;

/// An audit log goes to the server whose host it names. If it names none, it goes to the one nearest
/// to it in the folder tree, unless another is as near or another audit log has as good a claim.
pub fn join_audit_logs(groups: &mut Groups<'_>) {
    let members = groups.members;
    let all: Vec<Group<'_>> = groups
        .lists()
        .filter(|list| members[list[0]].server.component == Component::Apiserver)
        .map(|list| Group::new(list, members))
        .collect();
    let (servers, audit_logs): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|group| group.members.iter().any(|member| member.has_own_log));
    let mut claims = Vec::new();
    for audit_log in audit_logs {
        let scored = servers
            .iter()
            .filter_map(|&server| Some((audit_log.closeness(server)?, server)));
        let scored: Vec<_> = scored.collect();
        let best = scored.iter().map(|(closeness, _)| *closeness).max();
        let nearest: Vec<_> = scored
            .iter()
            .filter(|(closeness, _)| Some(*closeness) == best)
            .collect();
        if let [&(closeness, server)] = nearest[..] {
            claims.push(Claim {
                audit_log,
                server,
                closeness,
            });
        }
    }
    for claim in &claims {
        if !claims.iter().any(|rival| claim.loses_to(rival)) {
            groups.join(claim.server.first, claim.audit_log.first);
        }
    }
}

struct Group<'a> {
    /// The index of its first member.
    first: usize,
    members: Vec<&'a Member>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    is_same_host: bool,
    shared_folders: usize,
}

struct Claim<'a> {
    audit_log: &'a Group<'a>,
    server: &'a Group<'a>,
    closeness: Closeness,
}

impl Claim<'_> {
    /// Audit logs that lie equally near and follow one another in time are parts of one.
    fn loses_to(&self, rival: &Self) -> bool {
        let is_concurrent = || {
            self.audit_log
                .pairs(rival.audit_log)
                .any(|(own, other)| own.overlaps(other))
        };
        self.server.first == rival.server.first
            && self.audit_log.first != rival.audit_log.first
            && (rival.closeness > self.closeness
                || (rival.closeness == self.closeness && is_concurrent()))
    }
}

impl<'a> Group<'a> {
    fn new(list: &[usize], members: &'a [Member]) -> Self {
        Self {
            first: list[0],
            members: list.iter().map(|&index| &members[index]).collect(),
        }
    }

    fn pairs(&self, other: &Self) -> impl Iterator<Item = (&'a Member, &'a Member)> {
        let with_others = |&own| other.members.iter().map(move |&other| (own, other));
        self.members.iter().flat_map(with_others)
    }

    /// `None` if the two are known to be of different servers.
    fn closeness(&self, server: &Self) -> Option<Closeness> {
        let mut closeness = Closeness {
            is_same_host: false,
            shared_folders: 0,
        };
        let mut is_other_host = false;
        for (own, other) in self.pairs(server) {
            if own.is_named_apart(other) {
                return None;
            }
            if let (Some(own_host), Some(other_host)) = (own.host(), other.host()) {
                closeness.is_same_host |= own_host.name == other_host.name;
                is_other_host |= own_host.is_certain
                    && other_host.is_certain
                    && own_host.name != other_host.name;
            }
            let folders = own.folder().iter().zip(other.folder());
            let shared = folders.take_while(|(own, other)| own == other).count();
            closeness.shared_folders = closeness.shared_folders.max(shared);
        }
        (closeness.is_same_host || !is_other_host).then_some(closeness)
    }
}
