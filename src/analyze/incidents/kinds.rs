//! The parts that the kinds of signal play.

use crate::checkpoint::{Signal, SignalKind};
use crate::model::{Cause, MemberEventKind};
use crate::time::{Nanos, SECOND};

/// A defragmentation of a small database is over before anyone notices.
const LONG_DEFRAGMENTATION: Nanos = SECOND;

/// It begins or prolongs a spell. The others only help to explain one.
pub fn is_trouble(signal: &Signal) -> bool {
    use MemberEventKind::*;
    match signal.kind {
        SignalKind::Served(_)
        | SignalKind::Annotated(_)
        | SignalKind::Account
        | SignalKind::BriefBeat
        | SignalKind::Restart => false,
        SignalKind::Member(Defragmentation) => signal.total >= LONG_DEFRAGMENTATION,
        SignalKind::Member(kind) => matches!(
            kind,
            SlowSync | LeaderLost | NoQuorum | NoSpaceAlarm | WriteRefused
        ),
        _ => true,
    }
}

/// The cause that took most of the time, if it is a slow request.
pub fn slow_cause(kind: SignalKind) -> Option<Cause> {
    match kind {
        SignalKind::Slow(cause) | SignalKind::SlowList(cause) => Some(cause),
        _ => None,
    }
}

pub fn is_slow(kind: SignalKind) -> bool {
    slow_cause(kind).is_some()
}

pub fn is_throttled(kind: SignalKind) -> bool {
    matches!(kind, SignalKind::Throttled(_))
}

/// A slow call in a member's own log.
pub fn is_call(kind: SignalKind) -> bool {
    matches!(
        kind,
        SignalKind::Call | SignalKind::RaftCall | SignalKind::LargeCall
    )
}

pub fn is_of_webhook(kind: SignalKind) -> bool {
    matches!(kind, SignalKind::WebhookCall | SignalKind::WebhookFailure)
        || slow_cause(kind) == Some(Cause::Webhook)
}

/// A request that suffered.
pub fn is_request(kind: SignalKind) -> bool {
    is_slow(kind) || is_throttled(kind) || kind == SignalKind::Failed
}

/// It shows that something suffered, and not why.
pub fn is_symptom(kind: SignalKind) -> bool {
    is_request(kind) || is_call(kind) || matches!(kind, SignalKind::Timeout | SignalKind::LeaseLost)
}

/// It shows that etcd was without a leader, or changed it.
pub fn is_of_leader(kind: SignalKind) -> bool {
    use MemberEventKind::{Election, LeaderLost, NoQuorum};
    matches!(
        kind,
        SignalKind::NoLeader
            | SignalKind::LeaderChanged
            | SignalKind::Member(LeaderLost | Election | NoQuorum)
    )
}
