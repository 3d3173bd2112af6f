//! Programs whose lines turn up beside the apiserver's.

const OTHERS: &[&str] = &[
    "authenticator",
    "cloud-controller-manager",
    "cluster-autoscaler",
    "containerd",
    "controller-manager",
    "coredns",
    "crio",
    "dockerd",
    "etcd",
    "konnectivity",
    "kube-apiserver-cert-regeneration-controller",
    "kube-apiserver-cert-syncer",
    "kube-apiserver-check-endpoints",
    "kube-apiserver-insecure-readyz",
    "kube-controller-manager",
    "kube-proxy",
    "kube-scheduler",
    "kubelet",
    "scheduler",
];

/// Whether a container, unit, file or log stream of this name belongs to a known program that is
/// no apiserver.
pub fn is_foreign(name: &str) -> bool {
    let is_program = |program: &&str| {
        name.strip_prefix(program)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.', '_']))
    };
    OTHERS.iter().any(is_program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_start_with_the_whole_name_of_a_program() {
        assert!(is_foreign("etcd"));
        assert!(is_foreign("kube-proxy-x7k2p"));
        assert!(!is_foreign("etcdctl"));
        assert!(!is_foreign("kube-apiserver-cp-1"));
    }
}
