//! Webhooks were slow, or failed closed.

use super::clients::suspect;
use super::diagnosis::Diagnosis;
use crate::analyze::incidents::kinds::{is_of_webhook, is_slow};
use crate::analyze::incidents::scene::{Scene, Set};
use crate::checkpoint::SignalKind;
use crate::model::{MissingLog, RootCause};
use crate::time::{SECOND, to_duration};

const FEWEST_REQUESTS: u64 = 3;
/// A webhook is named if it took at least one part in this many of the slow requests' time.
const NAMED_SHARE: i64 = 4;

pub fn find(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut runs = scene.open.of(is_of_webhook).runs();
    // An apiserver that a client keeps busy is slow to read a webhook's answer.
    if let Some(busy) = suspect(scene).and_then(|lists| lists.interval()) {
        let is_within = |own| busy.widened(SECOND).contains(own);
        runs.retain(|run| !run.interval().is_some_and(is_within));
    }
    runs.iter().find_map(judge)
}

fn judge(run: &Set<'_>) -> Option<Diagnosis> {
    let slow = run.of(is_slow);
    let failures = run.of(|kind| kind == SignalKind::WebhookFailure);
    // The audit log has each failure again, without the webhook's name.
    let named = failures.filter(|seen| !seen.name.is_empty());
    let failed = named.count().max(failures.count() - named.count());
    // A request may have waited for a webhook, and even longer for storage.
    let calls = run.of(|kind| kind == SignalKind::WebhookCall);
    if slow.count().max(calls.count()).max(failed) < FEWEST_REQUESTS {
        return None;
    }
    let mut diagnosis = Diagnosis::new(RootCause::Webhook, run.interval()?, Vec::new());
    for webhook in named.names() {
        let own = named.filter(|seen| seen.name == webhook);
        diagnosis.subjects.push(webhook.into());
        diagnosis.evidence.extend(own.quotes());
    }
    for (webhook, total) in calls.by_name(|signal| signal.total) {
        let own = calls.filter(|seen| seen.name == webhook);
        if total < slow.total().max(calls.total()) / NAMED_SHARE || named.names().contains(webhook)
        {
            continue;
        }
        let count = own.count();
        let mean = to_duration(total / count as i64);
        let line = format!("Slow calls to {webhook}: {count}, of {mean:.1?} on average");
        diagnosis.subjects.push(webhook.into());
        diagnosis.evidence.push(own.first()?.saying(line));
    }
    if diagnosis.subjects.is_empty() {
        let line = match slow.count() {
            0 => format!("{failed} requests failed in a call to a webhook"),
            count => format!("{count} slow requests spent most of their time in webhooks"),
        };
        diagnosis.evidence.push(run.first()?.saying(line));
        diagnosis.missing_logs.push(MissingLog::Traces);
    }
    Some(diagnosis)
}
