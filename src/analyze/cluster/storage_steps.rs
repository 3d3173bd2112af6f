//! What a traced request asked of the datastore and when, and whether a call fits that.

use compact_str::{CompactString, format_compact};

use crate::analyze::member::StorageKey;
use crate::checkpoint::{StorageStep, StoredRequest};
use crate::limits::{CALL_STEPS, KEY_BYTES};
use crate::model::{Block, Call, Item, Operation, Role, Trace, Verb};
use crate::parse::namespace_of;
use crate::text::clip;
use crate::time::{Interval, MILLI, Nanos};

/// etcd logs no quicker call.
const SHORTEST_STEP: Nanos = 100 * MILLI;
/// How far a call's start may lie from its step's: the way to the member, and the difference of
/// their clocks. When a stall ends, all its calls end together, and only the starts tell them apart.
const START_TOLERANCE: Nanos = 25 * MILLI;
/// A member hears a little late of a request that gave up.
pub const END_TOLERANCE: Nanos = 50 * MILLI;

/// It is `None` for a trace that is no request, or that has no step as long as a slow call.
pub fn stored_request(trace: &Trace<'_>) -> Option<StoredRequest> {
    trace.request.as_ref()?;
    let block = trace.block;
    let mut steps = Vec::new();
    for (index, item) in block.items.iter().enumerate() {
        if may_call(item) && item.duration() >= SHORTEST_STEP && steps.len() < CALL_STEPS {
            steps.push(StorageStep {
                ids: trace.ids.item(index),
                interval: Interval::new(item.start, item.end),
                depth: item.depth,
                is_wait: !matches!(item.role, Role::Request | Role::Write | Role::EtcdUpdate),
            });
        }
    }
    if steps.is_empty() {
        return None;
    }
    Some(StoredRequest {
        end: block.root().end,
        verb: block.verb,
        resource: block.resource.clone(),
        object: clip(&object(block), KEY_BYTES).into(),
        steps,
        has_call: false,
    })
}

/// A read that fails prints no step, so the request itself may be all there is.
fn may_call(item: &Item) -> bool {
    matches!(
        item.role,
        Role::Request
            | Role::EtcdCall
            | Role::EtcdUpdate
            | Role::CacheRead
            | Role::StorageWait
            | Role::StorageAnswer
            | Role::Write
    )
}

/// A nested trace's key also names an object that is being created, which the URL does not.
fn object(block: &Block) -> CompactString {
    let nested = block.items.iter().filter(|item| item.role != Role::Request);
    let mut keys = nested.filter_map(|item| StorageKey::without_prefix(block.field(item, "key")?));
    match keys.find(|key| key.resource == block.resource) {
        Some(key) => key.object.into(),
        None => object_of_url(block.get(block.url), &block.resource),
    }
}

fn object_of_url(url: &str, resource: &str) -> CompactString {
    let namespace = if resource == "namespaces" {
        ""
    } else {
        namespace_of(url)
    };
    let mut segments = url.split('/');
    // A namespace may have the name of a resource.
    if !namespace.is_empty() {
        segments.find(|segment| *segment == "namespaces");
        segments.next();
    }
    segments.find(|segment| *segment == resource);
    let name = segments.next().unwrap_or_default();
    format_compact!("{namespace}/{name}")
        .trim_matches('/')
        .into()
}

/// The innermost step of the request that began with the call and lasted as long, if the request
/// can have made a call of that key.
pub fn step_of(request: &StoredRequest, call: &Call, key: StorageKey<'_>) -> Option<StorageStep> {
    if request.resource != key.resource || !can_make(request, call.operation, key.object) {
        return None;
    }
    let fits = |step: &&StorageStep| {
        (call.start - step.interval.start).abs() <= START_TOLERANCE
            && call.end <= step.interval.end + END_TOLERANCE
    };
    let steps = request.steps.iter().filter(fits);
    steps.max_by_key(|step| step.depth).copied()
}

fn can_make(request: &StoredRequest, operation: Operation, object: &str) -> bool {
    let is_same = request.object == object;
    let is_within = || match object.strip_prefix(request.object.as_str()) {
        Some(rest) => request.object.is_empty() || rest.starts_with('/'),
        None => false,
    };
    match (request.verb, operation) {
        (_, Operation::Other) => false,
        // A later page starts at an object.
        (Some(Verb::List | Verb::Watch), Operation::List) => is_same || is_within(),
        // The watch cache asks for the current revision by a key that names no object.
        (Some(Verb::List | Verb::Watch), Operation::Get) => is_same || object.is_empty(),
        (Some(Verb::List | Verb::Watch | Verb::Get), Operation::Write) => false,
        (Some(Verb::Post), Operation::Write) => is_same || is_within(),
        (_, Operation::List) => false,
        _ => is_same,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_the_object_without_its_subresource() {
        for (url, resource, object) in [
            ("/api/v1/namespaces/a/pods/b/status", "pods", "a/b"),
            ("/api/v1/namespaces/pods/pods/b", "pods", "pods/b"),
            ("/api/v1/namespaces/a/pods", "pods", "a"),
            ("/api/v1/namespaces/a", "namespaces", "a"),
            ("/api/v1/nodes/n", "nodes", "n"),
            ("/api/v1/pods", "pods", ""),
        ] {
            assert_eq!(object_of_url(url, resource), object, "{url}");
        }
    }

    #[test]
    fn a_request_makes_only_the_calls_of_its_verb_and_object() {
        for (verb, object, operation, called, wanted) in [
            (Verb::Get, "a/b", Operation::Get, "a/b", true),
            (Verb::Get, "a/b", Operation::Get, "a/bc", false),
            (Verb::Get, "a/b", Operation::Write, "a/b", false),
            (Verb::Patch, "a/b", Operation::Get, "a/b", true),
            (Verb::Post, "a", Operation::Write, "a/b", true),
            (Verb::List, "a", Operation::List, "ab", false),
            (Verb::List, "a", Operation::Get, "", true),
            (Verb::List, "a", Operation::Get, "a/b", false),
        ] {
            let request = StoredRequest {
                verb: Some(verb),
                object: object.into(),
                ..StoredRequest::default()
            };
            let found = can_make(&request, operation, called);
            assert_eq!(found, wanted, "{verb:?} {operation:?} {called}");
        }
    }
}
