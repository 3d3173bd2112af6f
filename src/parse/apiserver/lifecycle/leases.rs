//! The lines of a controller that loses its leader lease. In k3s and MicroK8s they stand in the
//! apiserver's log, and the controller's exit ends the process that they share.

use super::reasons::exit_line;
use crate::limits::LABEL_BYTES;
use crate::model::{Lifecycle, Message, Printer};
use crate::parse::structured::Pairs;
use crate::text::clip;

/// Emits what the message says, and returns whether it was such a line.
pub fn read(message: &Message<'_>, mut emit: impl FnMut(Lifecycle<'_>)) -> bool {
    let program = match message.file {
        "leaderelection.go" => {
            let Some(program) = failed_renewal(message.text) else {
                return false;
            };
            emit(Lifecycle::RenewalFailed { program });
            return true;
        }
        "controllermanager.go" => "kube-controller-manager",
        "server.go" => "kube-scheduler",
        _ => return false,
    };
    let text = message.text.trim_matches('"');
    if !text.eq_ignore_ascii_case("leaderelection lost") {
        return false;
    }
    emit(Lifecycle::LeaderExit { program });
    emit(Lifecycle::Exit(exit_line(Printer::FatalRecord, text)));
    true
}

/// The name of the lease, which is that of the program that holds it.
fn failed_renewal(text: &str) -> Option<&str> {
    // A leader that is told to stop ends its renewals with this error.
    if text.trim_end_matches('"').ends_with("context canceled") {
        return None;
    }
    let lock = match text.strip_prefix("\"Failed to renew lease\"") {
        Some(pairs) => Pairs::new(pairs).find(|(key, _)| *key == "lock")?.1,
        None => {
            let rest = text.strip_prefix("failed to renew lease ")?;
            rest.split([':', ' ']).next()?
        }
    };
    let name = lock.rsplit('/').next()?;
    Some(clip(name, LABEL_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_renewal_names_its_program_unless_it_was_canceled() {
        for (text, program) in [
            (
                "failed to renew lease kube-system/k3s: timed out",
                Some("k3s"),
            ),
            (
                r#""Failed to renew lease" lock="kube-system/kube-scheduler" err="EOF""#,
                Some("kube-scheduler"),
            ),
            ("failed to renew lease a/b: context canceled", None),
            ("successfully acquired lease a/b", None),
        ] {
            assert_eq!(failed_renewal(text), program, "{text}");
        }
    }
}
