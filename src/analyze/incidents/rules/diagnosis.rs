//! What a rule has found.

use compact_str::CompactString;

use crate::analyze::incidents::kinds::{is_call, is_of_webhook, is_symptom};
use crate::analyze::incidents::set::Seen;
use crate::analyze::incidents::spells::LULL;
use crate::checkpoint::SignalKind;
use crate::model::{Component, MemberEventKind, MissingLog, RootCause, Testimony};
use crate::time::{Interval, Nanos};

#[derive(Debug)]
pub struct Diagnosis {
    pub cause: RootCause,
    /// The time that its evidence covers.
    pub interval: Interval,
    /// The one apiserver that it is confined to, or empty.
    pub scope: CompactString,
    pub subjects: Vec<CompactString>,
    pub evidence: Vec<Testimony>,
    pub missing_logs: Vec<MissingLog>,
    pub extent: Extent,
    /// The same trouble is the same incident if it comes back within this time.
    pub patience: Nanos,
}

/// Which of the symptoms that came with the evidence it accounts for.
#[derive(Debug, Default, PartialEq)]
pub enum Extent {
    #[default]
    All,
    /// Only those that waited for its evidence, and ended with it.
    Released,
    /// Only that client's own.
    Client(CompactString),
    /// The slow requests of its time, whatever their own traces blame.
    Slow,
}

impl Diagnosis {
    pub fn new(cause: RootCause, interval: Interval, evidence: Vec<Testimony>) -> Self {
        Self {
            cause,
            interval,
            scope: CompactString::default(),
            subjects: Vec::new(),
            evidence,
            missing_logs: Vec::new(),
            extent: Extent::All,
            patience: LULL,
        }
    }

    pub fn blaming(self, subjects: Vec<CompactString>) -> Self {
        Self { subjects, ..self }
    }

    pub fn confined_to(self, apiserver: &str) -> Self {
        let scope = apiserver.into();
        Self { scope, ..self }
    }
}

/// Whether that cause would lead to such a signal, if they came at the same time.
pub fn explains(cause: RootCause, scope: &str, seen: &Seen<'_>) -> bool {
    use MemberEventKind::{AlarmCleared, Defragmentation, NoSpaceAlarm, WriteRefused};
    let is_of_apiserver = seen.server.component == Component::Apiserver;
    if !scope.is_empty() && is_of_apiserver && seen.server.name != scope {
        return false;
    }
    let is_of_quota = matches!(
        seen.kind,
        SignalKind::NoSpace | SignalKind::Member(NoSpaceAlarm | WriteRefused)
    );
    let is_of_pause = matches!(seen.kind, SignalKind::Pause | SignalKind::Beat);
    let is_outcome = is_symptom(seen.kind) || seen.kind == SignalKind::Restart;
    match cause {
        RootCause::Webhook => is_of_webhook(seen.kind),
        // A frozen apiserver blames whatever it was calling.
        RootCause::ApiserverPaused => {
            is_of_pause || is_of_webhook(seen.kind) || (is_outcome && !is_of_datastore(seen))
        }
        _ if is_of_webhook(seen.kind) || is_of_pause => false,
        // Whoever frees the space defragments, and that is no second incident.
        RootCause::EtcdQuota => {
            is_of_quota
                || is_call(seen.kind)
                || matches!(
                    seen.kind,
                    SignalKind::Failed
                        | SignalKind::LeaseLost
                        | SignalKind::Member(Defragmentation | AlarmCleared)
                )
        }
        _ if is_of_quota => false,
        RootCause::EtcdDefrag => true,
        _ if seen.kind == SignalKind::Member(Defragmentation) => false,
        RootCause::EtcdDisk | RootCause::EtcdElection | RootCause::EtcdDown => true,
        _ => is_outcome,
    }
}

fn is_of_datastore(seen: &Seen<'_>) -> bool {
    seen.server.component == Component::Datastore
}
