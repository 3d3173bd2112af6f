//! Lines that name CRDs and their groups.

use crate::limits::LABEL_BYTES;
use crate::model::Event;
use crate::text::split_at_byte;

/// Groups with a dot that no CRD defines: Kubernetes' own, and those of well-known aggregated API servers.
fn is_not_custom(group: &str) -> bool {
    matches!(
        group,
        "admissionregistration.k8s.io"
            | "apiextensions.k8s.io"
            | "apiregistration.k8s.io"
            | "authentication.k8s.io"
            | "authorization.k8s.io"
            | "certificates.k8s.io"
            | "coordination.k8s.io"
            | "discovery.k8s.io"
            | "events.k8s.io"
            | "flowcontrol.apiserver.k8s.io"
            | "internal.apiserver.k8s.io"
            | "networking.k8s.io"
            | "node.k8s.io"
            | "rbac.authorization.k8s.io"
            | "resource.k8s.io"
            | "scheduling.k8s.io"
            | "storage.k8s.io"
            | "storagemigration.k8s.io"
            | "metrics.k8s.io"
            | "custom.metrics.k8s.io"
            | "external.metrics.k8s.io"
            | "metrics.eks.amazonaws.com"
            | "apps.openshift.io"
            | "build.openshift.io"
            | "image.openshift.io"
            | "oauth.openshift.io"
            | "project.openshift.io"
            | "route.openshift.io"
            | "template.openshift.io"
            | "user.openshift.io"
            | "packages.operators.coreos.com"
            | "controlplane.antrea.io"
            | "stats.antrea.io"
            | "system.antrea.io"
            | "subresources.kubevirt.io"
            | "upload.cdi.kubevirt.io"
            | "tap.linkerd.io"
            | "data.packaging.carvel.dev"
            | "projectcalico.org"
    )
}

/// What follows `Adding GroupVersion `: `GROUP VERSION to ResourceManager`. The core group is empty.
pub fn registration(text: &str) -> Option<Event<'_>> {
    let (group, rest) = split_at_byte(text, b' ')
        .filter(|(group, _)| !is_not_custom(group) && group.contains('.'))?;
    let (version, rest) = split_at_byte(rest, b' ')?;
    rest.starts_with("to ")
        .then_some(Event::CrdRegistered { group, version })
}

/// What follows `Updating CRD OpenAPI spec because `.
pub fn change(text: &str) -> Option<Event<'_>> {
    match split_at_byte(text, b' ').filter(|(name, _)| name.len() <= LABEL_BYTES)? {
        (name, rest) if rest.starts_with("changed") => Some(Event::CrdNamed(name)),
        (name, rest) if rest.starts_with("was removed") => Some(Event::CrdRemoved(name)),
        _ => None,
    }
}
