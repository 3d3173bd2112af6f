//! Whose log a source is, as its path and the flags say.

use super::Server;

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The label of records that name no apiserver: the pod, else a name that survives rotation.
    pub name: String,
    pub pod: Option<Pod>,
    /// `--apiserver`, which replaces every name but a pod's.
    pub given: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub container: String,
}

impl Identity {
    /// The `apiserver` label.
    pub fn label<'a>(&'a self, server: &'a Server) -> &'a str {
        match server.name.as_str() {
            "" => self.own_label(),
            name => self
                .given
                .as_deref()
                .filter(|_| !server.is_pod)
                .unwrap_or(name),
        }
    }

    /// The `apiserver` label of records that name no apiserver.
    pub fn own_label(&self) -> &str {
        self.given
            .as_deref()
            .filter(|_| self.pod.is_none())
            .unwrap_or(&self.name)
    }
}
