//! The failures that a start logs while it retries a step. When it gives up, it says only that.

use std::borrow::Cow;

use crate::model::{Lifecycle, Message, StartupStep};
use crate::parse::structured::unwrap_error;
use crate::text::{redact, unescape};

const DIAL: &str = "grpc: addrConn.createTransport failed to connect to {";
/// gRPC also connects to these, by sockets whose names say so.
const NOT_ETCD: [&str; 2] = ["kms", "konnectivity"];

pub fn read(message: &Message<'_>) -> Option<Lifecycle<'static>> {
    if !message.may_be_error() {
        return None;
    }
    let text = message.text;
    let step = match message.file {
        "logging.go" | "clientconn.go" => return etcd_dial(text),
        "repair.go" | "repairip.go" => StartupStep::ServiceAllocations,
        "storage_rbac.go" => StartupStep::Roles,
        "storage_scheduling.go" => StartupStep::PriorityClasses,
        "storage_flowcontrol.go" => StartupStep::FlowControl,
        "reflector.go" if text.contains("CustomResourceDefinition") => StartupStep::Crds,
        _ => return None,
    };
    Some(Lifecycle::Failure {
        step,
        text: redact(&unwrap_error(text)).into_owned().into(),
        is_tls: false,
    })
}

fn etcd_dial(text: &str) -> Option<Lifecycle<'static>> {
    let (_, target) = text.split_once(DIAL)?;
    let address = target.strip_prefix("Addr: \"").unwrap_or(target);
    let address = address.split(['"', ' ']).next()?;
    dial_error(&format!("etcd at {address}"), target)
}

/// Around 1.26 the address takes several lines, and the error follows on the last of them.
pub fn read_continuation(line: &str) -> Option<Lifecycle<'static>> {
    dial_error("etcd", line.strip_prefix("}. Err: ")?)
}

fn dial_error(target: &str, text: &str) -> Option<Lifecycle<'static>> {
    let (_, description) = text.split_once("desc = \"transport: ")?;
    let (error, _) = description.rsplit_once('"')?;
    // The client cancels the dials that it turns out not to need.
    if error.ends_with("canceled") || NOT_ETCD.iter().any(|name| text.contains(name)) {
        return None;
    }
    let failure = format!("{target}: {}", unescape(error));
    Some(Lifecycle::Failure {
        step: StartupStep::Etcd,
        text: Cow::Owned(redact(&failure).into_owned()),
        is_tls: error.contains("x509: ") || error.contains("tls: "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dial(target: &str, error: &str) -> Option<Lifecycle<'static>> {
        etcd_dial(&format!(
            r#"[core] {DIAL}{target}}}. Err: connection error: desc = "transport: {error}""#
        ))
    }

    #[test]
    fn a_failed_dial_gives_its_address_and_error_in_any_version() {
        for target in [r#"Addr: "cp:2379", ServerName: "cp", "#, "cp:2379 0  <nil>"] {
            let wanted = Lifecycle::Failure {
                step: StartupStep::Etcd,
                text: "etcd at cp:2379: handshake failed: x509: expired".into(),
                is_tls: true,
            };
            assert_eq!(
                dial(target, "handshake failed: x509: expired"),
                Some(wanted)
            );
        }
    }

    #[test]
    fn the_error_may_stand_on_a_later_line() {
        let line = r#"}. Err: connection error: desc = "transport: dial cp:2379: refused""#;
        let wanted = Lifecycle::Failure {
            step: StartupStep::Etcd,
            text: "etcd: dial cp:2379: refused".into(),
            is_tls: false,
        };
        assert_eq!(read_continuation(line), Some(wanted));
    }

    #[test]
    fn neither_a_canceled_dial_nor_one_to_kms_is_etcds_failure() {
        assert_eq!(dial("cp:2379 0", "operation was canceled"), None);
        assert_eq!(dial("/run/kms.sock 0", "connection refused"), None);
    }
}
