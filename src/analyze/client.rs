//! Short, stable names for clients: no version, host or person.

use crate::text::scan;
use crate::text::{clip, split_at_byte};

const LONGEST_PART: usize = 63;

/// `kube-scheduler/v1.34.3 (linux/amd64) kubernetes/df11db1/leader-election` gives `kube-scheduler/leader-election`.
#[inline]
pub fn of_user_agent<'a>(agent: &'a str, buffer: &'a mut String) -> &'a str {
    let program = program(agent);
    match role(agent).filter(|role| *role != program) {
        Some(role) => {
            buffer.clear();
            buffer.extend([program, "/", role]);
            buffer
        }
        None => program,
    }
}

/// A service account or system user; `None` for a person.
pub fn of_user(user: &str) -> Option<&str> {
    let name = user.strip_prefix("system:")?;
    // After `system:node`, `system:ovn-node` and their like comes a host.
    Some(match split_at_byte(name, b':') {
        Some((kind, host)) if kind != "serviceaccount" => &user[..user.len() - host.len() - 1],
        _ => user,
    })
}

#[inline]
fn program(agent: &str) -> &str {
    let bytes = clip(agent, LONGEST_PART).as_bytes();
    let may_end_name = |start| scan::find(bytes, start, |window| !window.alphanumeric());
    let ends_name = |&at: &usize| match &bytes[at..] {
        // A version, or a part of a host's name.
        [b'-' | b'_', b'0'..=b'9', ..] | [b'-' | b'_', b'v', b'0'..=b'9', ..] => true,
        [b'-' | b'_', ..] => false,
        _ => true,
    };
    let length = std::iter::successors(may_end_name(0), |at| may_end_name(at + 1))
        .find(ends_name)
        .unwrap_or(bytes.len());
    let name = match &bytes[length..] {
        [b'.', b'0'..=b'9', ..] => agent[..length].trim_end_matches(|c: char| c.is_ascii_digit()),
        _ => &agent[..length],
    };
    if name.is_empty() { "unknown" } else { name }
}

/// What client-go puts after `kubernetes/COMMIT/`.
#[inline]
fn role(agent: &str) -> Option<&str> {
    let bytes = agent.as_bytes();
    let last = scan::rfind(bytes, b'/')?;
    if !bytes[..scan::rfind(&bytes[..last], b'/')?].ends_with(b" kubernetes") {
        return None;
    }
    let is_account = bytes[last + 1..].starts_with(b"system:serviceaccount:");
    let start = 1 + if is_account {
        scan::rfind(bytes, b':')?
    } else {
        last
    };
    let is_plain = scan::find(bytes, start, |window| {
        !(window.between(b'a', b'z') | window.equal(b'-'))
    })
    .is_none();
    let role = &agent[start..];
    (is_plain && (1..=LONGEST_PART).contains(&role.len())).then_some(role)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_agents_lose_versions_and_hosts() {
        for (agent, client) in [
            (
                "kubelet/v1.30.2 (linux/amd64) kubernetes/3968350",
                "kubelet",
            ),
            (
                "kube-scheduler/v1.30.2 (linux/amd64) kubernetes/3968350/leader-election",
                "kube-scheduler/leader-election",
            ),
            (
                "kube-controller-manager/v1.28.4 (linux/amd64) kubernetes/565/system:serviceaccount:kube-system:job-controller",
                "kube-controller-manager/job-controller",
            ),
            (
                "kube-controller-manager/v1.28.13 (linux/amd64) kubernetes/024ab2a/kube-controller-manager",
                "kube-controller-manager",
            ),
            (
                "agent/v0.0.0 (linux/amd64) kubernetes/$Format/node-17",
                "agent",
            ),
            (
                "terraform-provider-kubernetes_v2.23.0_x5/v0.0.0",
                "terraform-provider-kubernetes",
            ),
            ("k3s-supervisor@edge-1/v1.28.4+k3s1", "k3s-supervisor"),
            ("kubectl1.30/v1.30.2", "kubectl"),
            ("kubectl.exe/v1.30.2", "kubectl"),
            ("<script>", "unknown"),
        ] {
            assert_eq!(of_user_agent(agent, &mut String::new()), client);
        }
    }

    #[test]
    fn people_and_nodes_are_not_named() {
        assert_eq!(of_user("system:node:worker-3"), Some("system:node"));
        assert_eq!(
            of_user("system:serviceaccount:ci:runner"),
            Some("system:serviceaccount:ci:runner")
        );
        assert_eq!(of_user("system:ovn-node:worker-3"), Some("system:ovn-node"));
        assert_eq!(of_user("someone@example.com"), None);
    }
}
