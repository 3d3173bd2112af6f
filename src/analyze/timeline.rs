//! Gives nested traces their real ends. A printed length runs until the whole block was printed.

use super::failures::Failures;
use crate::model::{Admission, Block, Item, ItemKind, Reason, Role};
use crate::time::{MILLI, Nanos, SLOW};

const VALIDATING: Role = Role::AdmissionCall(Admission::Validating);

/// Afterwards every item lies inside its parent, and webhook calls that failed are marked.
#[inline]
pub fn resolve(block: &mut Block, failures: &Failures) {
    for index in 0..block.items.len() {
        let item = &block.items[index];
        let (floor, ceiling) = {
            let parent = &block.items[usize::from(item.parent)];
            (parent.start, parent.end)
        };
        let start = item.start.clamp(floor, ceiling);
        let mut end = match item.kind {
            ItemKind::Nested => real_end(&block.items, index).clamp(start, ceiling),
            _ => item.end.clamp(start, ceiling),
        };
        let mut failure = item.failure;
        if matches!(item.role, Role::AdmissionCall(_) | Role::ConversionCall) {
            let is_answered =
                descendants(&block.items, index).any(|inner| inner.role == Role::WebhookAnswer);
            // A failure is logged as the call ends, which is before a block that nests the call but after one that is the call.
            let webhook = (item.kind == ItemKind::Nested)
                .then(|| block.field(item, "webhook"))
                .flatten();
            match webhook.and_then(|webhook| failures.of_call(webhook, start, end, is_answered)) {
                Some((time, reason)) => (end, failure) = (time.clamp(start, end), Some(reason)),
                None if !is_answered && !block.is_cut && end - start >= SLOW => {
                    failure = Some(Reason::Other)
                }
                None => {}
            }
        }
        let item = &mut block.items[index];
        (item.start, item.end, item.failure) = (start, end, failure);
    }
}

fn descendants(items: &[Item], index: usize) -> impl Iterator<Item = &Item> {
    let depth = items[index].depth;
    items[index + 1..]
        .iter()
        .take_while(move |item| item.depth > depth)
}

/// The end of a closing step, else the earliest moment by which the trace must have ended.
fn real_end(items: &[Item], index: usize) -> Nanos {
    let trace = &items[index];
    let (mut reached, mut last_child, mut count) = (trace.start, None, 0);
    for inner in descendants(items, index) {
        reached = reached.max(if inner.kind == ItemKind::Step {
            inner.end
        } else {
            inner.start
        });
        last_child = if usize::from(inner.parent) == index {
            Some(inner)
        } else {
            last_child
        };
        count += 1;
    }
    let closes = |step: &Item| {
        step.kind == ItemKind::Step
            && matches!(step.role, Role::WebhookAnswer | Role::StorageAnswer)
    };
    if last_child.is_some_and(closes) {
        return reached;
    }
    let siblings = items[index + 1 + count..]
        .iter()
        .take_while(|item| item.depth >= trace.depth);
    let next = siblings
        .filter(|item| item.depth == trace.depth)
        .find_map(|next| bound(trace, reached, next));
    let bound = next.into_iter().chain(enclosing_step(items, index)).min();
    bound.unwrap_or(Nanos::MAX).max(reached)
}

/// When `trace` was over at the latest, as a later item of its parent shows. `None` if the two can run together.
fn bound(trace: &Item, reached: Nanos, next: &Item) -> Option<Nanos> {
    match (trace.role, next.kind, next.role) {
        (VALIDATING, ItemKind::Nested, VALIDATING) => None,
        (
            Role::EtcdUpdate,
            ItemKind::Nested,
            Role::EtcdUpdate | Role::EtcdCall | Role::Response,
        ) => Some(next.start),
        (Role::EtcdUpdate, ItemKind::Step, Role::Write) => Some(next.end),
        (Role::EtcdUpdate, ItemKind::Step, Role::Response) => Some(next.start),
        (Role::EtcdUpdate, ..) => None,
        (_, ItemKind::Nested, _) => Some(next.start),
        // A step counts from the end of the item before it, unless it covers the trace.
        _ if next.start >= reached.max(trace.start + SLOW) - 2 * MILLI => Some(next.start),
        _ => Some(next.end),
    }
}

/// Admission inside an etcd update is printed after it, and is over when the update reaches its next step.
fn enclosing_step(items: &[Item], index: usize) -> Option<Nanos> {
    let trace = &items[index];
    if !matches!(trace.role, Role::AdmissionCall(_)) {
        return None;
    }
    let update = items[..index]
        .iter()
        .rposition(|item| item.role == Role::EtcdUpdate && item.parent == trace.parent)?;
    let steps = descendants(items, update)
        .filter(|step| step.kind == ItemKind::Step && step.end > trace.start + 2 * MILLI);
    // A step that waited for storage began after admission.
    steps
        .map(|step| {
            if step.role == Role::StorageAnswer && step.start > trace.start {
                step.start
            } else {
                step.end
            }
        })
        .next()
}
