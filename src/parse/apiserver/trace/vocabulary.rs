//! The names of traces and steps.
//!
//! A step is named after the point that it reached, so its time went on what came before. `About to
//! write a response`, for example, is the wait for storage.

use crate::model::{Admission, Role, Verb};

/// The role of a trace. It is `None` for an unknown name, which may hold a URL, a type or a number.
pub fn trace_role(name: &str) -> Option<Role> {
    Some(match name {
        "Get" | "List" | "WatchList" | "Create" | "Update" | "Patch" | "Delete" => Role::Request,
        "Call mutating webhook" => Role::AdmissionCall(Admission::Mutating),
        "Call validating webhook" => Role::AdmissionCall(Admission::Validating),
        "Call conversion webhook" => Role::ConversionCall,
        "GuaranteedUpdate etcd3" => Role::EtcdUpdate,
        "Create etcd3"
        | "Get etcd3"
        | "List etcd3"
        | "List(recursive=true) etcd3"
        | "List(recursive=false) etcd3" => Role::EtcdCall,
        "cacher.Get" | "cacher.GetList" | "cacher.Watch" | "cacher.getKeys" | "cacher list"
        | "cacher List" => Role::CacheRead,
        "SerializeObject" | "WatchServer.HandleHTTP" => Role::Response,
        "TransformToStorage with envelopeTransformer"
        | "TransformFromStorage with envelopeTransformer" => Role::Processing,
        _ => return None,
    })
}

/// The role of a step. It is `None` for an unknown name.
pub fn step_role(name: &str) -> Option<Role> {
    Some(match name {
        "Txn call completed"
        | "Txn call succeeded"
        | "Txn call failed"
        | "Txn call finished"
        | "Transaction committed"
        | "Get call succeeded"
        | "Get call failed" => Role::StorageAnswer,
        "initial value restored"
        | "Retry value restored"
        | "About to write a response"
        | "Listing from storage done"
        | "getCurrentRV success"
        | "GetCurrentResourceVersion succeed"
        | "watchCache fresh enough" => Role::StorageWait,
        "Object stored in database"
        | "Object deleted from database"
        | "Write to database call succeeded"
        | "Write to database call failed"
        | "Write to database call finished" => Role::Write,
        "About to Encode"
        | "Transaction prepared"
        | "Encode succeeded"
        | "Decode succeeded"
        | "Decode failed"
        | "decode succeeded"
        | "decode failed"
        | "TransformToStorage succeeded"
        | "TransformToStorage failed"
        | "TransformFromStorage succeeded"
        | "TransformFromStorage failed"
        | "ListKeys success"
        | "GetByKey success"
        | "GetByKey failed"
        | "GetExactSnapshotLocked success"
        | "GetExactSnapshotLocked failed"
        | "GetByIndexSnapshot success"
        | "GetByIndexSnapshot fail"
        | "GetLatestSnapshotOrBuildLocked success"
        | "GetLatestSnapshotOrBuildLocked failed"
        | "Resized result"
        | "Filtered items"
        | "About to check admission control"
        | "About to store object in database" => Role::Processing,
        "Request completed" => Role::WebhookAnswer,
        "Writing http response done"
        | "Writing initial events done"
        | "Transformed response object"
        | "About to start writing response"
        | "Write call succeeded"
        | "Write call failed"
        | "Write call finished" => Role::Response,
        _ => return None,
    })
}

/// Whether a request reads from etcd while it writes its response, so that the time of writing may
/// have gone on either. A streamed list does so if its resource has no watch cache, and by default
/// only events have none.
pub fn streams_from_etcd(verb: Option<Verb>, resource: &str) -> bool {
    verb == Some(Verb::Watch) && resource == "events"
}

/// The verb of a request trace that prints none.
pub fn verb_of(name: &str) -> Verb {
    match name {
        "Get" => Verb::Get,
        "List" => Verb::List,
        "WatchList" => Verb::Watch,
        "Create" => Verb::Post,
        "Update" => Verb::Put,
        "Patch" => Verb::Patch,
        "Delete" => Verb::Delete,
        _ => Verb::Other,
    }
}

/// A name less the URLs, types and numbers that old versions put into it.
pub fn label(name: &str) -> String {
    let mut kept = Vec::new();
    for word in name.split(' ') {
        if word.starts_with('(') {
            break;
        }
        if word.is_empty() || varies(word) {
            continue;
        }
        kept.push(word.trim_end_matches(':'));
        if word.ends_with(':') {
            break;
        }
    }
    if kept.is_empty() {
        return "other".into();
    }
    kept.join(" ")
}

/// Whether a word is a URL, a Go type, a quotation or a number.
fn varies(word: &str) -> bool {
    word.contains(['/', '*', '"', '\\']) || word.starts_with(|c: char| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_hold_no_url_type_or_number() {
        for (name, label) in [
            (
                "GuaranteedUpdate etcd3: *core.Endpoints",
                "GuaranteedUpdate etcd3",
            ),
            ("Get /api/v1/namespaces/shop/secrets/token", "Get"),
            ("cacher *core.Pod: List", "cacher List"),
            (
                "Reflector k8s.io/client-go/informers/factory.go:133 ListAndWatch",
                "Reflector ListAndWatch",
            ),
            (
                "Writing http response done (3120 items)",
                "Writing http response done",
            ),
            ("Listed 12 items from cache", "Listed items from cache"),
            (
                "Proxy via grpc protocol over uds",
                "Proxy via grpc protocol over uds",
            ),
        ] {
            assert_eq!(super::label(name), label);
        }
    }
}
