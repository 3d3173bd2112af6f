//! Whose log it is, as its path and the flags say.

use std::path::PathBuf;

/// Namespaces that hold a cluster's own control plane. Any other holds a hosted one.
const OWN_NAMESPACES: [&str; 5] = [
    "kube-system",
    "openshift-etcd",
    "openshift-kube-apiserver",
    "openshift-kube-controller-manager",
    "openshift-kube-scheduler",
];

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The label of records that name no apiserver: the pod, else a name that survives rotation.
    pub name: String,
    pub pod: Option<Pod>,
    /// `--apiserver`, which replaces every name but a pod's.
    pub given: Option<String>,
    /// The node, where the path shows it.
    pub host: String,
    /// The container, unit or program that the path names, as it is spelled there.
    pub program: String,
    /// The file may be an apiserver's, though its name is another program's.
    pub is_program_doubted: bool,
    /// The cluster, where the path names one.
    pub cluster: String,
    /// The log's live file, without a suffix of rotation or compression. It is absolute, and an
    /// archive is a folder in it.
    pub path: PathBuf,
    /// For a pod's log, the folder that holds the layout. Two clusters' pods differ in it.
    pub root: PathBuf,
}

/// The namespace and the container are empty where only the pod's name is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub container: String,
}

impl Pod {
    pub fn new(namespace: &str, name: &str, container: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
            container: container.into(),
        }
    }
}

impl Identity {
    /// The `apiserver` label of records that name no apiserver.
    pub fn own_label(&self) -> &str {
        match (&self.pod, &self.given) {
            (None, Some(given)) => given,
            _ => &self.name,
        }
    }

    /// The control plane that the log belongs to. It is empty for a cluster's own.
    pub fn cluster(&self) -> &str {
        match &self.pod {
            Some(pod) if self.cluster.is_empty() => hosted_cluster(&pod.namespace),
            _ => &self.cluster,
        }
    }
}

/// The cluster whose apiserver runs in this namespace. It is empty for a cluster's own.
pub fn hosted_cluster(namespace: &str) -> &str {
    if OWN_NAMESPACES.contains(&namespace) {
        ""
    } else {
        namespace
    }
}
