//! Findings on the process: restarts, and the trouble that it logged.

use super::{Finding, Kind, Level, NAMED, Subject};
use crate::model::{Problem, Severity};
use crate::report::blind_spots::TRACE_FLAGS;
use crate::report::units::{Period, Seen};
use crate::report::words::{counted, times};

const CRASH_LOOP: u64 = 3;
/// So many of a problem that is often harmless make it a warning.
const PERSISTENT: u64 = 10;

pub fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let problems = subject
        .server
        .problems
        .iter()
        .filter_map(|(&problem, &seen)| self::problem(subject, problem, seen));
    problems
        .chain(etcd_errors(subject))
        .chain(restarts(subject))
        .chain(fatal(subject))
        .chain(traces_off(subject))
        .collect()
}

fn problem(subject: &Subject<'_>, problem: Problem, seen: Seen) -> Option<Finding> {
    let if_persistent = if seen.count >= PERSISTENT {
        Level::Warning
    } else {
        Level::Notice
    };
    let (level, kind, what, meaning, check) = match problem {
        Problem::EtcdTimeout | Problem::EtcdLeaderChanged | Problem::EtcdUnavailable => {
            return None;
        }
        Problem::EtcdNoSpace => (
            Level::Critical,
            Kind::EtcdNoSpace,
            "etcd was out of space",
            "It refuses writes until space is freed and its alarm is cleared.",
            "what fills it, in the metric apiserver_storage_objects. Delete that, then etcdctl defrag and etcdctl alarm disarm.",
        ),
        Problem::Panic => (
            Level::Critical,
            Kind::Panic,
            "The apiserver panicked",
            "A panic in a handler fails that request; any other ends the process.",
            "the stack after \"panic\" in the log, and its top frames in the Kubernetes bug tracker.",
        ),
        Problem::CertificateExpired => (
            Level::Warning,
            Kind::CertificateExpired,
            "An expired certificate was refused",
            "Whoever shows it cannot connect.",
            "kubeadm certs check-expiration, the kubelets' client certificates, and the clocks.",
        ),
        Problem::HealthCheck => (
            Level::Warning,
            Kind::HealthCheck,
            "A health check failed",
            "Load balancers may have dropped this server, and the kubelet may restart it.",
            "which one: search the log for \"check failed\", or kubectl get --raw '/readyz?verbose'.",
        ),
        Problem::AggregatedApi => (
            if_persistent,
            Kind::AggregatedApi,
            "An aggregated API failed",
            "Discovery suffers while one is down, and namespaces may not finish deleting.",
            "kubectl get apiservices | grep -v True, then the pods behind it.",
        ),
        Problem::HandlerTimeout => (
            if_persistent,
            Kind::HandlerTimeout,
            "Request handlers timed out",
            "The request passed its deadline, or its client gave up.",
            "what was slow at that time. Lines with \"post-timeout activity\" name the path.",
        ),
        Problem::TokenExpired => (
            if_persistent,
            Kind::TokenExpired,
            "An expired token was refused",
            "A client does not read its service account token again.",
            "who gets 401 in the audit log. Restart it, then update its client library.",
        ),
        Problem::TlsHandshake => (
            Level::Notice,
            Kind::TlsHandshake,
            "A TLS handshake failed",
            "A client has the wrong CA, speaks plain HTTP, or only probes the port.",
            "the addresses in lines with \"TLS handshake error\".",
        ),
    };
    let title = format!("{what} {}", subject.clock.how_often(seen));
    Some(
        Finding::new(level, kind, seen.count, seen.period, title)
            .evidence([meaning.into()])
            .check(check),
    )
}

fn etcd_errors(subject: &Subject<'_>) -> Option<Finding> {
    let errors = [
        (Problem::EtcdUnavailable, "etcd was unavailable"),
        (Problem::EtcdTimeout, "etcd timed out"),
        (
            Problem::EtcdLeaderChanged,
            "etcd had lost or changed its leader",
        ),
    ];
    let errors: Vec<_> = errors
        .iter()
        .filter_map(|(problem, what)| Some((what, *subject.server.problems.get(problem)?)))
        .collect();
    let all: Seen = errors.iter().map(|(_, seen)| *seen).sum();
    let title = format!("{} to etcd failed", counted(all.count, "call"));
    let finding = Finding::new(
        Level::critical_if(all.count >= PERSISTENT),
        Kind::EtcdErrors,
        all.count,
        Some(all.period?),
        title,
    )
    .evidence(
        errors
            .iter()
            .map(|(what, seen)| format!("{what} {}.", subject.clock.how_often(*seen))),
    );
    Some(finding.check("etcdctl endpoint health --cluster, then etcd's own log at that time."))
}

fn restarts(Subject { server, clock, .. }: &Subject<'_>) -> Option<Finding> {
    let starts = &server.last_starts;
    let first = starts.len().saturating_sub(server.restarts as usize);
    let period = Period {
        first: starts.get(first)?.time,
        last: starts.last()?.time,
    };
    let describe = |index: usize| {
        let (start, before) = (
            &starts[index],
            index.checked_sub(1).map(|index| &starts[index].version),
        );
        let change = before
            .filter(|before| **before != start.version)
            .map(|before| format!(" (it was {before})"));
        let outcome = match start.seconds_to_serve {
            Some(length) => format!("served {length} later"),
            None if index + 1 < starts.len() => "ended before it served".into(),
            None => "the log does not show it serving".into(),
        };
        format!(
            "At {} it started as {}{}, and {outcome}.",
            clock.time(start.time),
            start.version,
            change.unwrap_or_default()
        )
    };
    let (level, title) = (
        Level::critical_if(server.restarts >= CRASH_LOOP),
        format!("The apiserver restarted {}", times(server.restarts)),
    );
    let finding = Finding::new(level, Kind::Restarts, server.restarts, Some(period), title)
        .evidence((first.max(starts.len().saturating_sub(NAMED))..starts.len()).map(describe));
    Some(finding.check("unless it was planned, the last lines before the start, and the pod's last state for OOMKilled or a failed probe."))
}

fn fatal(subject: &Subject<'_>) -> Option<Finding> {
    let seen = *subject.server.lines.get(&Severity::Fatal)?;
    let title = format!(
        "The apiserver logged a fatal error {}",
        subject.clock.how_often(seen)
    );
    let finding = Finding::new(
        Level::Critical,
        Kind::Fatal,
        seen.count,
        Some(seen.period?),
        title,
    );
    Some(
        finding
            .evidence(["The process exits after such a line.".into()])
            .check("the lines that begin with F and a date."),
    )
}

fn traces_off(subject: &Subject<'_>) -> Option<Finding> {
    (subject.server.traces_enabled == Some(false) && subject.server.period.is_some()).then(|| {
        Finding::new(
            Level::Warning,
            Kind::TracesOff,
            0,
            None,
            "Traces are off, so slowness leaves no mark in this log".into(),
        )
        .evidence(["A webhook call timed out, and no trace of it followed.".into()])
        .check(format!("that kube-apiserver has {TRACE_FLAGS}."))
    })
}
