//! Decides which resources may be labels.
//!
//! Anyone can put any word where a resource goes in a URL. To bound the cardinality, a word becomes
//! a label only once the apiserver has served it.

use std::collections::BTreeSet;
use std::ops::Range;

use compact_str::CompactString;
use hashbrown::HashSet;

use crate::limits::NAMES;

/// These are labels from their first request on, even if that is refused. The last five stand for
/// paths outside the resource API.
const BUILT_IN: &[&str] = &[
    "apiservices",
    "certificatesigningrequests",
    "clusterrolebindings",
    "clusterroles",
    "configmaps",
    "cronjobs",
    "csinodes",
    "customresourcedefinitions",
    "daemonsets",
    "deployments",
    "endpoints",
    "endpointslices",
    "events",
    "horizontalpodautoscalers",
    "ingresses",
    "jobs",
    "leases",
    "namespaces",
    "networkpolicies",
    "nodes",
    "persistentvolumeclaims",
    "persistentvolumes",
    "poddisruptionbudgets",
    "pods",
    "replicasets",
    "resourcequotas",
    "rolebindings",
    "roles",
    "secrets",
    "serviceaccounts",
    "services",
    "statefulsets",
    "storageclasses",
    "subjectaccessreviews",
    "tokenreviews",
    "volumeattachments",
    "discovery",
    "health",
    "metrics",
    "openapi",
    "version",
];
const LONGEST_NAME: usize = 63;
const SUCCESS: Range<u16> = 200..300;

#[derive(Clone, Debug, Default)]
pub struct Resources {
    known: HashSet<CompactString>,
}

impl Resources {
    pub fn restore(saved: &BTreeSet<CompactString>) -> Self {
        Self {
            known: saved.iter().cloned().collect(),
        }
    }

    pub fn save(&self) -> BTreeSet<CompactString> {
        self.known.iter().cloned().collect()
    }

    /// The label of a request for `resource` that was answered with `code`.
    pub fn label<'a>(&mut self, resource: &'a str, code: Option<u16>) -> &'a str {
        if self.known.contains(resource) {
            return resource;
        }
        let is_served = code.is_some_and(|code| SUCCESS.contains(&code));
        let is_real = (is_served && resource.len() <= LONGEST_NAME) || BUILT_IN.contains(&resource);
        if !is_real {
            return "other";
        }
        if self.known.len() < NAMES {
            self.known.insert(resource.into());
        }
        resource
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_a_label_once_it_has_been_served() {
        let mut resources = Resources::default();
        assert_eq!(resources.label("pods", Some(403)), "pods");
        assert_eq!(resources.label("carts", Some(404)), "other");
        assert_eq!(resources.label("carts", Some(200)), "carts");
        let mut resources = Resources::restore(&resources.save());
        assert_eq!(resources.label("carts", Some(404)), "carts");
    }
}
