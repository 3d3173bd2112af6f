//! The klog records with which the apiserver shuts down and exits.

use super::reasons::exit_line;
use crate::model::{Lifecycle, Message, Printer, Severity};
use crate::parse::structured::Pairs;
use crate::text::{starts_with_any, unescape};

/// Only a shutdown logs these. Several other controllers log "Shutting down" at every start.
const SHUTDOWN: &[&str] = &[
    "Shutting down kubernetes service endpoint reconciler",
    "Shutting down APIServiceRegistrationController",
    "Stopped listening on ",
    "\"[graceful-termination] shutdown event\"",
    "[graceful-termination] shutdown event",
];

/// JSON gives a fatal record the look of information, so these are known by their words.
const FATAL: &[&str] = &[
    "PostStartHook \"",
    "Error creating leases: ",
    "Unable to create storage backend: ",
];

pub fn read(message: &Message<'_>) -> Option<Lifecycle<'static>> {
    let text = message.text;
    if message.severity == Severity::Fatal
        || message.stamp.klog.is_none() && starts_with_any(text, FATAL)
    {
        return Some(fatal(text));
    }
    if let Some(pairs) = text.strip_prefix("\"command failed\"")
        && !message.awaits_error()
    {
        let (_, error) = Pairs::new(pairs).find(|(key, _)| *key == "err")?;
        return Some(returned_error(Printer::Command, &unescape(error)));
    }
    if starts_with_any(text, SHUTDOWN) {
        return Some(Lifecycle::Stop);
    }
    None
}

/// Reads an error of several lines, which klog prints under its record.
pub fn read_value(file: &str, error: &str) -> Option<Lifecycle<'static>> {
    if file != "run.go" {
        return None;
    }
    Some(returned_error(Printer::Command, error))
}

fn fatal(text: &str) -> Lifecycle<'static> {
    // k3s wraps the record in a message of its own, and adds the stack.
    let record = text.split(r#"\n" stack="#).next().unwrap_or(text);
    // kubelite repeats the error that the apiserver's command returned.
    let error = record.strip_prefix("API Server exited ").unwrap_or(record);
    returned_error(Printer::FatalRecord, error)
}

/// What it means that the apiserver's command returned this.
pub fn returned_error(printer: Printer, error: &str) -> Lifecycle<'static> {
    let is_of_shutdown =
        matches!(error, "<nil>" | "context canceled") || error.contains("PreShutdownHook \"");
    if is_of_shutdown {
        return Lifecycle::Stop;
    }
    Lifecycle::Exit(exit_line(printer, error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stamp;

    fn read_json(severity: Severity, text: &str) -> Option<Lifecycle<'static>> {
        read(&Message {
            severity,
            stamp: Stamp::default(),
            file: "a.go",
            text,
        })
    }

    fn quoted(severity: Severity, text: &str) -> String {
        match read_json(severity, text) {
            Some(Lifecycle::Exit(line)) => line.text.into_owned(),
            other => panic!("{other:?} is no exit"),
        }
    }

    #[test]
    fn an_exit_is_quoted_without_its_wrapping() {
        let failed = r#""command failed" err="plugin \"A\" is unknown""#;
        assert_eq!(quoted(Severity::Error, failed), r#"plugin "A" is unknown"#);
        let k3s = r#"no etcd\n" stack="goroutine 1 [running]:"#;
        assert_eq!(quoted(Severity::Fatal, k3s), "no etcd");
        let hook = r#"PostStartHook "a" failed: b"#;
        assert_eq!(quoted(Severity::Info, hook), hook);
    }

    #[test]
    fn only_the_lines_of_a_shutdown_are_a_stop() {
        let info = |text: &str| read_json(Severity::Info, text);
        assert_eq!(info("Stopped listening on :6443"), Some(Lifecycle::Stop));
        assert_eq!(
            info("Shutting down kubernetes-service-cidr-controller"),
            None
        );
        assert_eq!(
            info("[graceful-termination] waiting for shutdown to be initiated"),
            None
        );
    }
}
