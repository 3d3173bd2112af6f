//! What go-runner, systemd and Compose say about the process that they run.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::reasons::exit_line;
use crate::model::{Certainty, ExitLine, ExitReason, Lifecycle, Printer};

/// The names of units whose main process holds an apiserver.
const UNIT: &str = r"(kube-apiserver|k3s|snap\.microk8s\.daemon-(kubelite|apiserver))\.service";
/// Older systemd names a unit that it stops by its description alone.
const DESCRIPTION: &str = concat!(
    r"(Kubernetes API ?Serv(er|ice)|kube-apiserver|Lightweight Kubernetes",
    r"|Service for snap application microk8s\.daemon-(kubelite|apiserver))\.\.\.",
);
const GO_RUNNER_TIME: &str = r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d ";

/// Exit codes and signals, as any of the three spells them.
const ORDERLY: &[&str] = &["0", "143", "0/SUCCESS", "15/TERM", "terminated"];
const KILLED: &[&str] = &["137", "9/KILL", "killed"];

struct Wordings {
    stop: Regex,
    go_runner_exit: Regex,
    supervisor_exit: Regex,
}

static WORDINGS: LazyLock<Wordings> = LazyLock::new(|| {
    let stops = [
        format!("Stopping ({UNIT}|{DESCRIPTION})"),
        format!("{GO_RUNNER_TIME}Got signal: (terminated|interrupt)"),
        "Stopping kubelite$".into(),
    ];
    let go_runner = format!("{GO_RUNNER_TIME}running command: (exit status|signal:) ");
    let exits = [
        format!(r"{UNIT}: main process exited, code=\w+, status="),
        r"\S*apiserver\S* exited with code ".into(),
    ];
    Wordings {
        stop: compile(&stops.join("|")),
        go_runner_exit: compile(&go_runner),
        supervisor_exit: compile(&exits.join("|")),
    }
});

fn compile(start: &str) -> Regex {
    RegexBuilder::new(&format!("^({start})"))
        .unicode(false)
        .case_insensitive(true)
        .build()
        .expect("the pattern is valid")
}

pub fn read(line: &str) -> Option<Lifecycle<'static>> {
    let bytes = line.as_bytes();
    if WORDINGS.stop.is_match(bytes) {
        return Some(Lifecycle::Stop);
    }
    if let Some(lead) = WORDINGS.go_runner_exit.find(bytes) {
        return Some(exit(Printer::GoRunner, line, &line[lead.end()..]));
    }
    let lead = WORDINGS.supervisor_exit.find(bytes)?;
    Some(exit(Printer::Supervisor, line, &line[lead.end()..]))
}

fn exit(printer: Printer, line: &str, rest: &str) -> Lifecycle<'static> {
    let status = rest.split(' ').next().unwrap_or(rest);
    if ORDERLY.contains(&status) {
        return Lifecycle::Stop;
    }
    let reason = if KILLED.contains(&status) {
        ExitReason::Killed
    } else {
        ExitReason::Other
    };
    Lifecycle::Exit(ExitLine {
        reason,
        // A system's log holds these lines even where the apiserver logs elsewhere.
        certainty: Certainty::Possible,
        ..exit_line(printer, line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(line: &str) -> &'static str {
        match read(line) {
            Some(Lifecycle::Exit(line)) => line.reason.label(),
            Some(Lifecycle::Stop) => "stop",
            _ => "nothing",
        }
    }

    #[test]
    fn each_tells_a_stop_from_a_kill_and_from_an_error() {
        let systemd = "k3s.service: Main process exited, code=";
        let go_runner = "2026/06/15 12:00:00 ";
        for (lead, rest, wanted) in [
            (systemd, "killed, status=9/KILL", "killed"),
            (systemd, "killed, status=15/TERM", "stop"),
            (systemd, "exited, status=1/FAILURE", "other"),
            ("Stopping ", "Kubernetes API Server...", "stop"),
            (go_runner, "running command: signal: killed", "killed"),
            (go_runner, "running command: exit status 1", "other"),
            (go_runner, "Got signal: terminated. Sending down", "stop"),
            (go_runner, "Running command:", "nothing"),
            ("kube-apiserver-1 exited with code ", "137", "killed"),
            ("kube-apiserver-1 exited with code ", "0", "stop"),
        ] {
            assert_eq!(meaning(&format!("{lead}{rest}")), wanted, "{rest}");
        }
    }

    #[test]
    fn other_units_are_passed_over() {
        for line in [
            "k3s-agent.service: Main process exited, code=killed, status=9/KILL",
            "Stopping Service for snap application microk8s.daemon-apiserver-kicker...",
            "etcd-1 exited with code 1",
        ] {
            assert_eq!(meaning(line), "nothing", "{line}");
        }
    }
}
