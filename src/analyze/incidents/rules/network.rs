//! The time was lost between an apiserver and a healthy etcd.
//!
//! No line says so. It is what remains when the apiserver was running, its calls were slow, and
//! every member saw nothing slow.

use super::clients::suspect;
use super::diagnosis::Diagnosis;
use crate::analyze::incidents::kinds::{is_call, is_slow, is_trouble, slow_cause};
use crate::analyze::incidents::scene::{Scene, Set};
use crate::checkpoint::SignalKind;
use crate::model::{Cause, Component, MemberEventKind, RootCause};
use crate::time::{Nanos, SECOND};

const FEWEST_ON_STORAGE: u64 = 5;
/// A paused apiserver has slow requests too, but they all began before it stopped.
const SHORTEST_ARRIVING: Nanos = SECOND;

pub fn find(scene: &Scene<'_>) -> Option<Diagnosis> {
    if suspect(scene).is_some() {
        return None;
    }
    let slow = scene.open.of(is_slow);
    slow.servers().into_iter().find_map(|apiserver| {
        let runs = slow.on(apiserver).runs();
        runs.iter().find_map(|run| judge(scene, apiserver, run))
    })
}

fn judge(scene: &Scene<'_>, apiserver: &str, run: &Set<'_>) -> Option<Diagnosis> {
    let interval = run.interval()?;
    let on_storage = run.of(|kind| slow_cause(kind) == Some(Cause::Storage));
    let arriving = on_storage.0.last()?.interval.start - on_storage.first()?.interval.start;
    let served = scene.served(apiserver, interval);
    // Calls that never return may have had no member to go to, and a dead member logs nothing.
    let failed = scene.open.on(apiserver).during(interval);
    let failed = failed.of(|kind| kind == SignalKind::Failed).count();
    let waits_for_storage = on_storage.count() >= FEWEST_ON_STORAGE
        && on_storage.names().len() > 1
        && 3 * on_storage.count() >= run.count()
        && served > 0
        && 3 * run.count() >= served
        && 3 * failed <= run.count()
        && arriving >= SHORTEST_ARRIVING;
    let beats = scene.around.of(|kind| kind == SignalKind::BriefBeat);
    let may_be_starved = !beats.on(apiserver).during(interval).is_empty();
    if !waits_for_storage
        || may_be_starved
        || scene.is_restarting(apiserver, interval)
        || !scene.are_all_members_heard(interval)
    {
        return None;
    }
    let of_members = scene.around.filter(|seen| {
        seen.server.component == Component::Datastore
            && seen.interval.overlaps(interval)
            && (is_trouble(seen) || is_call(seen.kind) || is_disturbance(seen.kind))
    });
    if !of_members.is_empty() {
        return None;
    }
    let first = on_storage.first()?;
    let waits = format!(
        "{} of {} requests were slow, and {} of those show that they waited for storage",
        run.count(),
        served.max(run.count()),
        on_storage.count()
    );
    let silence = "Requests kept coming in, and no member of etcd logged a slow call".into();
    let evidence = vec![first.saying(waits), first.saying(silence)];
    let diagnosis = Diagnosis::new(RootCause::EtcdNetwork, interval, evidence);
    Some(diagnosis.blaming(run.subjects()).confined_to(apiserver))
}

fn is_disturbance(kind: SignalKind) -> bool {
    use MemberEventKind::{Election, LateHeartbeat, PeerLost, Start, Stop};
    matches!(
        kind,
        SignalKind::Member(Start | Stop | Election | LateHeartbeat | PeerLost)
    )
}
