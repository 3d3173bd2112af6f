//! The failures that a post-start hook logs while it retries. When it gives up, it says only that.

use crate::model::{Lifecycle, Message, StartupStep};
use crate::parse::structured::unwrap_error;
use crate::text::redact;

pub fn read(message: &Message<'_>) -> Option<Lifecycle<'static>> {
    if !message.may_be_error() {
        return None;
    }
    let text = message.text;
    let step = match message.file {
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
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Severity, Stamp};

    fn read_error(file: &str, text: &str) -> Option<Lifecycle<'static>> {
        read(&Message {
            severity: Severity::Error,
            stamp: Stamp::default(),
            file,
            text,
        })
    }

    #[test]
    fn an_error_belongs_to_the_step_of_its_file() {
        let wanted = Lifecycle::Failure {
            step: StartupStep::Roles,
            text: "Get /roles: EOF".into(),
        };
        let text = r#""Unhandled Error" err="Get /roles?limit=1: EOF""#;
        assert_eq!(read_error("storage_rbac.go", text), Some(wanted));
        assert_eq!(read_error("reflector.go", "failed to list *v1.Pod"), None);
    }
}
