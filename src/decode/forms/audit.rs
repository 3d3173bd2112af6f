//! An event of the audit log. Its request and response objects are never read.

use std::borrow::Cow;

use crate::decode::envelope::Envelope;
use crate::decode::json::{self, Object};
use crate::decode::unwrap::Unwrapper;
use crate::model::{AuditEvent, Record};
use crate::text::unescape;

const LATENCY_PREFIX: &str = "apiserver.latency.k8s.io/";
/// The latency annotations that are kept of one event.
const LATENCIES: usize = 32;

pub fn open(object: &Object<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(event) = parse(object) else {
        return false;
    };
    unwrapper
        .out
        .record(&envelope.origin, Record::Audit(&event));
    true
}

fn parse<'a>(object: &Object<'a>) -> Option<AuditEvent<'a>> {
    Some(AuditEvent {
        id: json::string(object.get("auditID")?),
        stage: json::string(object.get("stage")?),
        uri: object.string("requestURI"),
        verb: object.string("verb"),
        user: object.object("user").string("username"),
        user_agent: object.string("userAgent"),
        source_ip: first_string(object.get("sourceIPs").unwrap_or_default()).into(),
        code: object.object("responseStatus").string("code").parse().ok(),
        received: object.string("requestReceivedTimestamp"),
        staged: object.string("stageTimestamp"),
        latencies: latencies(object.get("annotations").unwrap_or_default()),
    })
}

/// The first element of an array of strings that need no escapes.
fn first_string(list: &str) -> &str {
    list.split('"').nth(1).unwrap_or_default()
}

fn latencies(annotations: &str) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
    // Only slow requests have them, so most annotations need not be parsed.
    if !annotations.contains("latency") {
        return Vec::new();
    }
    let annotations = Object::parse(annotations).unwrap_or_default();
    annotations
        .members()
        .map(|(key, value)| (unescape(key), json::string(value)))
        .filter(|(key, _)| key.starts_with(LATENCY_PREFIX))
        .take(LATENCIES)
        .collect()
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
