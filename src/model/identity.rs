//! Whose log it is, as its path and the flags say.

/// Namespaces that hold a cluster's own control plane. Any other holds a hosted one.
const OWN_NAMESPACES: [&str; 2] = ["kube-system", "openshift-kube-apiserver"];

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The label of records that name no apiserver: the pod, else a name that survives rotation.
    pub name: String,
    pub pod: Option<Pod>,
    /// `--apiserver`, which replaces every name but a pod's.
    pub given: Option<String>,
}

/// The namespace and the container are empty where only the pod's name is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub container: String,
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
            Some(pod) if !OWN_NAMESPACES.contains(&pod.namespace.as_str()) => &pod.namespace,
            _ => "",
        }
    }
}
