//! The layouts that name a program, but no pod.

use super::place::{Parts, Place, Stage};
use crate::input::klog_names::KlogName;

/// With `--log-dir`, klog writes `PROGRAM.HOST.USER.log.SEVERITY.TIME.PID`, and links
/// `PROGRAM.SEVERITY` to the newest.
pub fn klog(parts: &Parts<'_>, place: &mut Place) -> bool {
    let Some(name) = KlogName::of(parts.base) else {
        return false;
    };
    match name.host {
        Some(host) => place.identity.host = host.into(),
        None => place.is_second_name = true,
    }
    place.identity.name = name.program.into();
    place.identity.program = name.program.into();
    true
}

/// `audit_logs/PROGRAM/NODE-audit.log.gz`, `host_service_logs/ROLE/UNIT_service.log` and
/// `nodes/NODE/NODE_logs_UNIT.gz`.
pub fn must_gather(parts: &Parts<'_>, place: &mut Place) -> bool {
    let base = parts.base;
    match parts.folders {
        [.., "audit_logs" | "static-pods", program] => {
            let endings = ["-audit.log", "-termination.log"];
            let Some(host) = endings.iter().find_map(|end| base.strip_suffix(end)) else {
                return false;
            };
            place.identity.host = host.into();
            place.identity.program = (*program).into();
        }
        [.., "host_service_logs", _role] => {
            place.set_unit(base.strip_suffix("_service.log").unwrap_or_default());
        }
        [.., "nodes", node] => match base.split_once("_logs_") {
            Some((host, unit)) if host == *node => {
                place.identity.host = host.into();
                place.set_unit(unit);
            }
            _ => return false,
        },
        _ => return false,
    }
    true
}

/// `journalctl_--no-pager_--unit_UNIT`, which is named after its command.
pub fn sosreport(parts: &Parts<'_>, place: &mut Place) -> bool {
    if !parts.base.starts_with("journalctl_") {
        return false;
    }
    let words: Vec<_> = parts.base.split('_').collect();
    let units: Vec<_> = words
        .windows(2)
        .filter(|pair| pair[0] == "--unit")
        .collect();
    if let [[_, unit]] = units[..] {
        place.set_unit(unit);
    }
    true
}

/// `microk8s inspect`: `snap.microk8s.daemon-NAME/journal.log`.
pub fn microk8s(parts: &Parts<'_>, place: &mut Place) -> bool {
    match parts.folders {
        [.., unit] if unit.starts_with("snap.microk8s.") => place.set_unit(unit),
        _ => return false,
    }
    true
}

/// Rancher's log collector: `journald/UNIT`, and RKE1's `k8s/containerlogs/CONTAINER`.
pub fn rancher(parts: &Parts<'_>, place: &mut Place) -> bool {
    match parts.folders {
        // Other tools have a folder of this name too, for whole journals.
        [.., "journald"] if !parts.base.contains('.') => place.set_unit(parts.base),
        [.., "k8s" | "rke" | "rancher", "containerlogs"] => {
            place.identity.program = parts.base.into();
        }
        _ => return false,
    }
    true
}

/// `talosctl support`: `NODE/kubernetes-logs/NAMESPACE/CONTAINER.log`, with `CONTAINER-exited.log`
/// beside it, and `NODE/service-logs/SERVICE.log`.
pub fn talos(parts: &Parts<'_>, place: &mut Place) -> bool {
    let ([.., node, "kubernetes-logs", _] | [.., node, "service-logs"]) = parts.folders else {
        return false;
    };
    let Some(mut program) = parts.base.strip_suffix(".log") else {
        return false;
    };
    if let Some(name) = program.strip_suffix("-exited") {
        program = name;
        place.order.stage = Stage::Previous;
    }
    place.log = parts.folder.join(format!("{program}.log"));
    place.identity.path.clone_from(&place.log);
    place.identity.host = (*node).into();
    place.identity.name = program.into();
    place.identity.program = program.into();
    true
}
