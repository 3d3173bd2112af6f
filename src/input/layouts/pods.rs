//! The layouts that name a pod.

use super::place::{Parts, Place, Stage};
use crate::input::names::{Layout, pod_of, restart_number};
use crate::model::Pod;

/// CloudWatch numbers the parts of an export with this many digits.
const PART_DIGITS: usize = 6;
/// EKS ends the name of each log stream with its instance's id.
const INSTANCE_DIGITS: usize = 32;

/// `pods/NAMESPACE_POD_UID/CONTAINER/0.log` and `containers/POD_NAMESPACE_CONTAINER-ID.log`, on a
/// node and in the bundles of kind, sosreport and Rancher.
pub fn kubelet(parts: &Parts<'_>, place: &mut Place) -> bool {
    let (pod, holder) = match pod_of(parts.folder, parts.base) {
        Some((pod, Layout::Kubelet)) => {
            place.order.series = parts.folder.into();
            place.order.number = restart_number(parts.base).unwrap_or_default().into();
            (pod, parts.above(2))
        }
        Some((pod, Layout::Containers)) => {
            place.order.series = parts.folder.join(parts.base);
            place.is_second_name = true;
            (pod, parts.folder)
        }
        _ => return false,
    };
    let container = format!("{}_{}_{}", pod.namespace, pod.name, pod.container);
    place.log = holder.join(container);
    let is_usual_folder = ["pods", "containers", "podlogs"].map(|name| holder.ends_with(name));
    match holder.parent() {
        Some(root) if is_usual_folder.contains(&true) => place.set_pod(pod, root),
        _ => place.set_pod(pod, holder),
    }
    true
}

/// `namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/`, with `current.log`, `previous.log`,
/// `previous.insecure.log` and `rotated/0.log.TIME`.
pub fn must_gather(parts: &Parts<'_>, place: &mut Place) -> bool {
    const LEVELS: usize = 7;
    let is_rotated = parts.folder.ends_with("rotated");
    let own_levels = usize::from(is_rotated);
    let logs = parts.above(own_levels);
    let Some((pod, Layout::MustGather)) = pod_of(logs, "current.log") else {
        return false;
    };
    place.set_pod(pod, parts.above(own_levels + LEVELS));
    place.log = logs.join("current.log");
    place.identity.path.clone_from(&place.log);
    if is_rotated {
        place.order.stage = Stage::Rotated;
        place.order.number = restart_number(parts.base).unwrap_or_default().into();
    } else if parts.base.starts_with("previous") {
        place.order.stage = Stage::Previous;
    }
    true
}

/// `NAMESPACE/POD/logs.txt`, which holds all of the pod's containers. Much else has that name, such
/// as what `minikube logs` writes, so the path alone is not enough.
pub fn cluster_info_dump(parts: &Parts<'_>, place: &mut Place) -> bool {
    let [.., namespace, name] = parts.folders else {
        return false;
    };
    let is_dump = parts.has_dump_header || *namespace == "kube-system";
    if parts.base != "logs.txt" || !is_dump {
        return false;
    }
    place.set_pod(Pod::new(namespace, name, ""), parts.above(2));
    true
}

/// `TASK/STREAM/000000.gz`, as CloudWatch exports a log group to S3.
pub fn cloudwatch_export(parts: &Parts<'_>, place: &mut Place) -> bool {
    let ([.., task, stream], PART_DIGITS, Ok(number)) =
        (parts.folders, parts.base.len(), parts.base.parse())
    else {
        return false;
    };
    // EKS names a server's audit stream after its log stream.
    let name = stream.replacen("kube-apiserver-audit-", "kube-apiserver-", 1);
    let program = match name.rsplit_once('-') {
        Some((program, id)) if id.len() == INSTANCE_DIGITS => program,
        _ => "",
    };
    let is_task = uuid::Uuid::try_parse(task).is_ok();
    if !is_task && program.is_empty() {
        return false;
    }
    let root = parts.above(if is_task { 2 } else { 1 });
    place.set_pod(Pod::new("", &name, ""), root);
    place.identity.program = program.into();
    place.log = parts.folder.into();
    place.order.number = number;
    true
}

/// Rancher's log collector: `DISTRIBUTION/podlogs/NAMESPACE-POD` and `NAMESPACE-POD-previous`, which
/// hold all of the pod's containers. RKE1 has Docker's `k8s_CONTAINER_POD_NAMESPACE_UID_RESTART`.
pub fn rancher(parts: &Parts<'_>, place: &mut Place) -> bool {
    let [.., "k3s" | "k8s" | "kubeadm" | "rke" | "rke2", "podlogs"] = parts.folders else {
        return false;
    };
    let words: Vec<_> = parts.base.split('_').collect();
    if let ["k8s", container, name, namespace, _uid, _restart] = words[..] {
        place.set_pod(Pod::new(namespace, name, container), parts.above(1));
        return true;
    }
    let mut current = parts.base;
    if let Some(name) = current.strip_suffix("-previous") {
        current = name;
        place.order.stage = Stage::Previous;
    }
    // Both names may have dashes. Most of the namespaces that are collected end alike.
    let pod = match current.split_once("-system-") {
        Some((start, name)) => Pod::new(&format!("{start}-system"), name, ""),
        None => Pod::new("", current, ""),
    };
    place.set_pod(pod, parts.above(1));
    place.log = parts.folder.join(current);
    place.identity.path.clone_from(&place.log);
    true
}

/// sosreport names an output after its command, with `_` for each space and `=`:
/// `sos_commands/…/kubectl_--namespace_NAMESPACE_logs_POD_-c_CONTAINER`.
pub fn sosreport(parts: &Parts<'_>, place: &mut Place) -> bool {
    let words: Vec<_> = parts.base.split('_').collect();
    let after = |wanted: &[&str]| {
        let pair = words.windows(2).find(|pair| wanted.contains(&pair[0]));
        pair.map_or("", |pair| pair[1])
    };
    let name = after(&["logs"]);
    let is_kubectl = words.contains(&"kubectl") || words.starts_with(&["oc"]);
    if !is_kubectl || name.is_empty() || name.starts_with('-') {
        return false;
    }
    let pod = Pod::new(after(&["--namespace", "-n"]), name, after(&["-c"]));
    place.set_sosreport_pod(pod);
    true
}
