//! Finds the failure behind an exit whose own line says only that time ran out.

use crate::checkpoint::StepFailure;
use crate::model::{
    Activity, Dependency, ErrorReason, Exit, ExitLine, ExitReason, LoggedError, StartupStep, Topic,
};
use crate::time::{Nanos, SECOND};

/// A step is retried until its deadline, which is at most a minute. An older failure has passed.
const RECENT: Nanos = 70 * SECOND;

/// Keeps the last failure of each step.
pub fn remember(failures: &mut Vec<StepFailure>, failure: StepFailure) {
    failures.retain(|earlier| earlier.step != failure.step);
    failures.push(failure);
}

pub fn of_dial(time: Nanos, error: &LoggedError<'_>) -> Option<StepFailure> {
    use ErrorReason::{
        CertificateExpired, CertificateNotYetValid, TlsCertificate, UnknownAuthority,
    };
    let is_store = matches!(
        error.topic,
        Topic::Dependency(Dependency::Etcd | Dependency::Datastore)
    );
    if !is_store || error.activity != Activity::Dial {
        return None;
    }
    let words = error.text.redacted();
    let text = if words.contains(error.address) {
        words.into_owned()
    } else {
        format!("{}: {words}", error.address)
    };
    Some(StepFailure {
        step: StartupStep::Etcd,
        time,
        text,
        is_tls: matches!(
            error.reason,
            TlsCertificate | CertificateExpired | CertificateNotYetValid | UnknownAuthority
        ),
    })
}

pub fn explain(failures: &[StepFailure], time: Nanos, line: ExitLine<'_>) -> Exit {
    let recent = |step: StartupStep| {
        let mut all = failures.iter();
        all.find(|failure| failure.step == step && (time - failure.time).abs() <= RECENT)
    };
    let failure = line.waited_for.and_then(recent);
    let reason = match failure {
        Some(_) if line.reason == ExitReason::PostStartHook => line.reason,
        Some(failure) if failure.is_tls => ExitReason::EtcdTls,
        Some(_) => ExitReason::EtcdUnreachable,
        None => line.reason,
    };
    Exit {
        reason,
        line: Some(line.text.into_owned()),
        failure: failure.map(|failure| failure.text.clone()),
        ..Exit::default()
    }
}
