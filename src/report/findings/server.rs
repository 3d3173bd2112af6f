//! Findings on the process: restarts, and the trouble that it logged.

use super::{Finding, Kind, Level, NAMED, Subject};
use crate::model::{Explanation, Gravity, Severity};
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
        .filter_map(|(problem, &seen)| self::problem(subject, problem, seen));
    problems
        .chain(etcd_errors(subject))
        .chain(restarts(subject))
        .chain(fatal(subject))
        .chain(traces_off(subject))
        .collect()
}

fn problem(subject: &Subject<'_>, label: &str, seen: Seen) -> Option<Finding> {
    let problem = crate::parse::problems().find(|problem| problem.label == label)?;
    let &Explanation {
        gravity,
        title: what,
        meaning,
        check,
    } = problem.explanation.as_ref()?;
    let level = match gravity {
        Gravity::Critical => Level::Critical,
        Gravity::Warning => Level::Warning,
        Gravity::WarningIfPersistent if seen.count >= PERSISTENT => Level::Warning,
        Gravity::WarningIfPersistent | Gravity::Notice => Level::Notice,
    };
    let kind = match label {
        "etcd_no_space" => Kind::EtcdNoSpace,
        "panic" => Kind::Panic,
        "certificate_expired" => Kind::CertificateExpired,
        "health_check" => Kind::HealthCheck,
        "aggregated_api" => Kind::AggregatedApi,
        "handler_timeout" => Kind::HandlerTimeout,
        "token_expired" => Kind::TokenExpired,
        "tls_handshake" => Kind::TlsHandshake,
        _ => return None,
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
        ("etcd_unavailable", "etcd was unavailable"),
        ("etcd_timeout", "etcd timed out"),
        ("etcd_leader_changed", "etcd had lost or changed its leader"),
    ];
    let errors: Vec<_> = errors
        .iter()
        .filter_map(|(problem, what)| Some((what, *subject.server.problems.get(*problem)?)))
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
