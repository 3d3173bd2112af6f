//! Findings on failed calls to admission and conversion webhooks.

use super::{Finding, Kind, Level, NAMED, Subject, leaders};
use crate::model::Reason;
use crate::report::collect::rows::Failures;
use crate::report::collect::table::{Named, OTHER, total};
use crate::report::words::{counted, list, times};

pub fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let webhooks = &subject.server.webhooks;
    let closed = failures(
        subject,
        &webhooks.failed_closed,
        Level::Critical,
        Kind::WebhooksFailedClosed,
        "closed",
        "refused",
    );
    let open = failures(
        subject,
        &webhooks.failed_open,
        Level::Warning,
        Kind::WebhooksFailedOpen,
        "open",
        "let through unchecked",
    );
    closed
        .into_iter()
        .chain(open)
        .chain(conversions(subject))
        .collect()
}

/// What happened, and what to check.
fn explain(reason: Reason) -> (&'static str, &'static str) {
    const PODS: &str = "whether its pods were ready or restarting, and the Service's target port";
    const NETWORK: &str = "firewalls and network policies between the control plane and its pods";
    const OWN_LOG: &str = "the webhook's own log";
    match reason {
        Reason::ConnectionRefused => ("it refused the connection", PODS),
        Reason::NoEndpoints => ("its Service had no endpoints", PODS),
        Reason::ConnectionReset => ("it dropped the connection", PODS),
        Reason::ServiceNotFound => (
            "its Service did not exist",
            "whether its configuration was installed before its Service, or left by an uninstall",
        ),
        Reason::Timeout => (
            "it did not answer in time",
            "its load, and firewalls between the control plane and its pods",
        ),
        Reason::Unreachable => ("its address could not be reached", NETWORK),
        Reason::Dns => (
            "its name did not resolve",
            "the URL in its configuration, and the node's DNS",
        ),
        Reason::TlsCertificate => (
            "its certificate was not accepted",
            "its certificate's expiry and names, and the caBundle",
        ),
        Reason::HttpStatus => ("it answered with an HTTP error", OWN_LOG),
        Reason::BadResponse => ("its answer was not valid", OWN_LOG),
        Reason::Canceled => ("the client left first", "whether it is slow"),
        Reason::Other => (
            "the call gave an error of no known kind",
            "its error, in --json or --html",
        ),
    }
}

fn why(row: &Failures) -> String {
    let reasons = row.reasons();
    let told = |reason: &Reason| match reasons.len() {
        1 => explain(*reason).0.to_owned(),
        _ => format!("{} ({})", explain(*reason).0, times(row.reasons[reason])),
    };
    list(reasons.iter().map(told), 2)
}

fn failures(
    subject: &Subject<'_>,
    rows: &[Named<Failures>],
    level: Level,
    kind: Kind,
    how: &str,
    fate: &str,
) -> Option<Finding> {
    let (all, worst, clock) = (total(rows), rows.first()?, subject.clock);
    let (count, mut evidence) = (all.seen.count, Vec::new());
    let effect = format!(
        "so {} {fate}",
        if count == 1 {
            "a request was"
        } else {
            "requests were"
        }
    );
    let title = if rows.len() == 1 {
        evidence.push(format!(
            "It failed {} because {}.",
            clock.when(all.seen.period),
            why(&all)
        ));
        format!(
            "Webhook {} failed {how} {}, {effect}",
            worst.name,
            times(count)
        )
    } else {
        let (named, rest) = rows.split_at(if rows.len() <= NAMED + 1 {
            rows.len()
        } else {
            NAMED
        });
        evidence.extend(named.iter().map(|Named { name, row }| {
            format!("{name}, {}: {}.", clock.how_often(row.seen), why(row))
        }));
        let at_least = if rows.iter().any(|row| row.name == OTHER) {
            "At least "
        } else {
            ""
        };
        if !rest.is_empty() {
            evidence.push(format!(
                "{at_least}{} more failed {}.",
                rest.len(),
                clock.how_often(total(rest).seen)
            ));
        }
        format!(
            "{at_least}{} failed {how} {}, {effect}",
            counted(rows.len() as u64, "webhook"),
            times(count)
        )
    };
    let which = if rows.len() == 1 {
        String::new()
    } else {
        format!("for {}, ", worst.name)
    };
    let after = if kind == Kind::WebhooksFailedOpen {
        " Then review what got through."
    } else {
        ""
    };
    let check = format!(
        "{which}{}.{after}",
        explain(*worst.row.reasons().first()?).1
    );
    Some(
        Finding::new(level, kind, count, all.seen.period, title)
            .evidence(evidence)
            .check(check),
    )
}

fn conversions(subject: &Subject<'_>) -> Option<Finding> {
    let rows = &subject.server.webhooks.failed_conversions;
    let all = total(rows);
    let title = format!(
        "Conversion webhooks failed {}",
        subject.clock.how_often(all.seen)
    );
    let whose = match all.for_clients {
        0 => "All were the watch cache's own retries.".into(),
        count if count == all.seen.count => "Each failed a client's request.".into(),
        count => format!(
            "{} failed; the rest were the watch cache's own retries.",
            counted(count, "client request")
        ),
    };
    let finding = Finding::new(
        Level::Warning,
        Kind::FailedConversions,
        all.seen.count,
        Some(all.seen.period?),
        title,
    )
    .evidence([format!(
        "Kinds: {}. {whose}",
        leaders(rows, |row| row.seen.count)
    )]);
    Some(finding.check(
        "the Service in the CRD's spec.conversion. While it fails, objects stored in another version cannot be read.",
    ))
}
