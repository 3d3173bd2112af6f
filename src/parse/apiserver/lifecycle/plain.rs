//! Last words that have no klog header: those of the flag parser, of `main`, of k3s and of Go.

use super::messages::returned_error;
use super::reasons::{certainty_of, exit_line};
use super::supervisors;
use crate::model::{Certainty, ExitLine, ExitReason, Lifecycle, Printer};
use crate::text::{split_quoted, unescape};

/// Reads a line of no known form, from which any prefix has been taken off.
pub fn read(line: &str) -> Option<Lifecycle<'static>> {
    if let Some(error) = line.strip_prefix("Error: ") {
        return Some(of_any_program(Printer::Command, error));
    }
    if let Some(error) = line.strip_prefix("error: ") {
        return Some(of_any_program(Printer::Main, error));
    }
    if line.starts_with("time=\"") {
        return k3s(line);
    }
    supervisors::read(line)
}

fn of_any_program(printer: Printer, error: &str) -> Lifecycle<'static> {
    Lifecycle::Exit(ExitLine {
        certainty: certainty_of(error),
        ..exit_line(printer, error)
    })
}

/// k3s exits when any of the programs in it does, and names the program.
fn k3s(line: &str) -> Option<Lifecycle<'static>> {
    let (_, quoted) = line.split_once(" level=fatal msg=\"")?;
    let message = unescape(split_quoted(quoted).0);
    if let Some(error) = message.strip_prefix("apiserver exited: ") {
        return Some(returned_error(Printer::FatalRecord, error));
    }
    let line = exit_line(Printer::FatalRecord, &message);
    if !line.reason.is_of_another_program() {
        return None;
    }
    Some(Lifecycle::Exit(ExitLine {
        certainty: Certainty::Possible,
        ..line
    }))
}

/// Reads the first line that the Go runtime prints when the process dies.
pub fn crash(text: &str) -> ExitLine<'static> {
    let mut line = exit_line(Printer::GoRuntime, text);
    if text.starts_with("fatal error: ") && text.contains("out of memory") {
        line.reason = ExitReason::OutOfMemory;
    } else if text == "panic: context deadline exceeded" {
        // This is how 1.16 to 1.19 give up on etcd. `exit_line` has noted what it waited for.
        line.reason = ExitReason::Other;
    } else {
        line.reason = ExitReason::Panic;
        line.waited_for = None;
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exit(line: &str) -> ExitLine<'static> {
        match read(line) {
            Some(Lifecycle::Exit(line)) => line,
            other => panic!("{other:?} is no exit"),
        }
    }

    #[test]
    fn only_the_flag_parsers_error_is_certain() {
        for (line, certainty) in [
            ("Error: unknown flag: --a", Certainty::Certain),
            (
                "error: unable to load client CA file: EOF",
                Certainty::Likely,
            ),
            ("Error: open /a: no such file", Certainty::Possible),
        ] {
            assert_eq!(exit(line).certainty, certainty, "{line}");
        }
        assert_eq!(read("Errors: none"), None);
    }

    #[test]
    fn k3s_names_the_program_that_failed() {
        let fatal = |message: &str| format!(r#"time="t" level=fatal msg="{message}""#);
        let reason = |message: &str| exit(&fatal(message)).reason.label();
        assert_eq!(
            reason("apiserver exited: unknown flag: --a"),
            "invalid_configuration"
        );
        assert_eq!(reason("kubelet exited: unknown flag: --a"), "other_program");
        assert_eq!(reason("leaderelection lost for k3s"), "lease_lost");
        assert_eq!(
            read(&fatal("apiserver exited: context canceled")),
            Some(Lifecycle::Stop)
        );
        assert_eq!(read(&fatal("some tool gave up")), None);
    }

    #[test]
    fn neither_a_deadline_nor_a_lack_of_memory_is_a_panic() {
        let reason = |text: &str| crash(text).reason.label();
        assert_eq!(reason("panic: open /a: permission denied"), "panic");
        assert_eq!(
            reason("fatal error: runtime: out of memory"),
            "out_of_memory"
        );
        assert_eq!(reason("panic: context deadline exceeded"), "other");
    }
}
