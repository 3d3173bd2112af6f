//! Reads the keys under which the apiserver stores objects:
//! `/PREFIX/[GROUP/]RESOURCE/[NAMESPACE/]NAME`. Only extensions have the group.

use crate::analyze::server::BUILT_IN_RESOURCES;

/// The default of `--etcd-prefix`, and OpenShift's two.
const USUAL_PREFIXES: [&str; 3] = ["registry", "kubernetes.io", "openshift.io"];
/// Any other prefix may have this many segments.
const PREFIX_SEGMENTS: usize = 3;
const LONGEST_NAME: usize = 63;

/// The folders that are not named after their resource.
const RENAMED: [(&str, &str); 6] = [
    ("minions", "nodes"),
    ("services/specs", "services"),
    ("services/endpoints", "endpoints"),
    ("controllers", "replicationcontrollers"),
    ("ingress", "ingresses"),
    ("podsecuritypolicy", "podsecuritypolicies"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StorageKey<'a> {
    /// The plural name under which the apiserver serves it.
    pub resource: &'a str,
    /// `NAMESPACE/NAME` or `NAME`. A list's key has less, or the name at which its page starts.
    pub object: &'a str,
}

impl<'a> StorageKey<'a> {
    /// It is `None` for a key that is not of an apiserver's making.
    pub fn parse(key: &'a str) -> Option<Self> {
        let mut rest = key.trim_start_matches('/');
        let mut is_after_prefix = false;
        for _ in 0..=PREFIX_SEGMENTS {
            let (first, after) = split_segment(rest);
            let is_prefix = USUAL_PREFIXES.contains(&first);
            if is_after_prefix || (!is_prefix && is_known_folder(rest)) {
                return Self::without_prefix(rest);
            }
            is_after_prefix = is_prefix;
            rest = after;
        }
        None
    }

    /// Reads a key as the apiserver's traces print it.
    pub fn without_prefix(key: &'a str) -> Option<Self> {
        let key = key.trim_matches('/');
        if let Some(renamed) = renamed(key) {
            return Some(renamed);
        }
        let (mut resource, mut object) = split_segment(key);
        if resource.contains('.') {
            (resource, object) = split_segment(object);
        }
        is_plural(resource).then_some(Self { resource, object })
    }
}

fn split_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

fn renamed(path: &str) -> Option<StorageKey<'_>> {
    RENAMED.iter().find_map(|(folder, resource)| {
        let object = match path.strip_prefix(folder)? {
            "" => "",
            rest => rest.strip_prefix('/')?,
        };
        Some(StorageKey { resource, object })
    })
}

/// Whether the path begins with a built-in resource or with an API group.
fn is_known_folder(path: &str) -> bool {
    let (first, rest) = split_segment(path);
    let is_group = first.contains('.') && !is_known_resource(rest);
    is_known_resource(path) || is_group || first.ends_with(".k8s.io")
}

fn is_known_resource(path: &str) -> bool {
    let (first, _) = split_segment(path);
    BUILT_IN_RESOURCES.contains(&first)
        || USUAL_PREFIXES.contains(&first)
        || renamed(path).is_some()
}

fn is_plural(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.len() <= LONGEST_NAME
        && name.bytes().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_names_its_resource_under_any_prefix() {
        for (key, resource, object) in [
            ("/registry/pods/shop/web", "pods", "shop/web"),
            ("/registry/pods/", "pods", ""),
            ("/registry/health", "health", ""),
            ("/registry/minions/n", "nodes", "n"),
            ("/registry/services/specs/a/b", "services", "a/b"),
            ("/registry/services/endpoints/a/b", "endpoints", "a/b"),
            ("/registry/ingressclasses/a", "ingressclasses", "a"),
            ("/registry/shop.io/carts/a/b", "carts", "a/b"),
            ("/kubernetes.io/pods/registry/a", "pods", "registry/a"),
            ("/openshift.io/routes/a/b", "routes", "a/b"),
            ("/tenants/7/leases/a/b", "leases", "a/b"),
            ("/tenant-7/shop.io/carts/a", "carts", "a"),
            ("/prod.example.com/pods/a/b", "pods", "a/b"),
            ("/prod.example.com/registry/widgets/a", "widgets", "a"),
        ] {
            let wanted = StorageKey { resource, object };
            assert_eq!(StorageKey::parse(key), Some(wanted), "{key}");
        }
    }

    #[test]
    fn other_keys_name_none() {
        for key in ["", "compact_rev_key", "/a/b/c/d/pods", "/registry/Pods!/a"] {
            assert_eq!(StorageKey::parse(key), None, "{key}");
        }
    }
}
