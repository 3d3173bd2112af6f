//! Lines that name CRDs and their groups.

use super::kind::{Emit, LineKind};
use crate::limits::LABEL_BYTES;
use crate::model::{Event, Message};
use crate::text::split_at_byte;
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    let text = message.text;
    let event = if let Some(rest) = text.strip_prefix("Adding GroupVersion ") {
        registration(rest)
    } else if let Some(rest) = text.strip_prefix("Updating CRD OpenAPI spec because ") {
        change(rest)
    } else {
        return false;
    };
    if let Some(event) = event {
        emit(event);
    }
    true
}

/// Reads `GROUP VERSION to ResourceManager`. The core group is empty.
fn registration(text: &str) -> Option<Event<'_>> {
    let (group, rest) = split_at_byte(text, b' ')?;
    if is_not_custom(group) || !group.contains('.') {
        return None;
    }
    let (version, rest) = split_at_byte(rest, b' ')?;
    if !rest.starts_with("to ") {
        return None;
    }
    Some(Event::CrdRegistered { group, version })
}

/// Reads `NAME changed` or `NAME was removed`.
fn change(text: &str) -> Option<Event<'_>> {
    let (name, rest) = split_at_byte(text, b' ')?;
    if name.len() > LABEL_BYTES {
        None
    } else if rest.starts_with("changed") {
        Some(Event::CrdNamed(name))
    } else if rest.starts_with("was removed") {
        Some(Event::CrdRemoved(name))
    } else {
        None
    }
}

/// Groups with a dot that no CRD defines: Kubernetes' own, and those of well-known aggregated APIs.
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

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn only_custom_groups_are_registered() {
        let events = |group: &str| {
            let text = format!("Adding GroupVersion {group} v1 to ResourceManager");
            KIND.events_of_info("handler.go", &text)
        };
        assert_eq!(
            events("shop.io"),
            [r#"CrdRegistered { group: "shop.io", version: "v1" }"#]
        );
        for built_in in ["", "apps", "metrics.k8s.io"] {
            assert!(events(built_in).is_empty(), "{built_in}");
        }
    }

    #[test]
    fn changes_and_removals_name_the_crd() {
        let events = |what: &str| {
            let text = format!("Updating CRD OpenAPI spec because carts.shop.io {what}");
            KIND.events_of_info("controller.go", &text)
        };
        assert_eq!(events("changed"), [r#"CrdNamed("carts.shop.io")"#]);
        assert_eq!(events("was removed"), [r#"CrdRemoved("carts.shop.io")"#]);
    }
}
