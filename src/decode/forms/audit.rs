//! An event of the audit log. Its request and response objects are never read.

use crate::decode::deprecation::Deprecation;
use crate::decode::entry::Entry;
use crate::decode::envelope::Envelope;
use crate::decode::json::{self, Object};
use crate::decode::latencies::Latencies;
use crate::decode::unwrap::Unwrapper;
use crate::model::{AuditEvent, Record};

/// An event has no members of these names, so a shipper has added them.
const ADDED_MEMBERS: [&str; 6] = [
    "cluster",
    "cluster_name",
    "host",
    "hostname",
    "node_name",
    "pod",
];

pub fn open(object: &Object<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(event) = parse(object) else {
        return false;
    };
    let added = Entry::from_some(object, |name, _| ADDED_MEMBERS.contains(&name));
    let origin = match &added {
        Some(entry) => entry.describe(envelope).origin,
        None => envelope.origin,
    };
    unwrapper.out.record(&origin, Record::Audit(&event));
    true
}

fn parse<'a>(object: &Object<'a>) -> Option<AuditEvent<'a>> {
    let id = json::string(object.get("auditID")?);
    let annotations = object.get("annotations").unwrap_or_default();
    let mut deprecation = Deprecation::default();
    deprecation.add_annotations(annotations);
    let mut latencies = Latencies::default();
    latencies.add_annotations(annotations);
    let status = object.object("responseStatus");
    Some(AuditEvent {
        id,
        stage: json::string(object.get("stage")?),
        uri: object.string("requestURI"),
        verb: object.string("verb"),
        user: object.object("user").string("username"),
        user_agent: object.string("userAgent"),
        source_ip: json::first_string(object.get("sourceIPs").unwrap_or_default()).into(),
        code: status.string("code").parse().ok(),
        status_message: status.string("message"),
        received: object.string("requestReceivedTimestamp"),
        staged: object.string("stageTimestamp"),
        latencies: latencies.0,
        annotations,
        removed_release: deprecation.into_removed_release(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_gives_its_client_code_and_latencies() {
        let text = json!({
            "auditID": "1",
            "stage": "ResponseComplete",
            "user": {"username": "alice"},
            "sourceIPs": ["192.0.2.1", "192.0.2.2"],
            "responseStatus": {"code": 429},
            "annotations": {"a/latency": "1s", "apiserver.latency.k8s.io/etcd": "2s"},
        })
        .to_string();
        let event = parse(&Object::parse(&text).unwrap()).unwrap();
        assert_eq!(event.user, "alice");
        assert_eq!(event.source_ip, "192.0.2.1");
        assert_eq!(event.code, Some(429));
        assert_eq!(
            event.latencies,
            [("apiserver.latency.k8s.io/etcd".into(), "2s".into())]
        );
    }
}
