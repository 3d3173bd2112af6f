//! Audit events. Their request and response objects are never read.

use super::json::{self, Object};
use crate::model::AuditEvent;
use crate::text::digits::leading_number;
use crate::text::unescape;

pub fn read<'a>(object: &Object<'a>) -> Option<AuditEvent<'a>> {
    let id = json::string(object.get("auditID")?);
    let annotations = object
        .get("annotations")
        .filter(|raw| raw.contains("latency"))
        .and_then(Object::parse);
    let latencies = annotations
        .iter()
        .flat_map(Object::members)
        .map(|(key, value)| (unescape(key), json::string(value)));
    let first_address = object
        .get("sourceIPs")
        .and_then(|list| list.split('"').nth(1));
    Some(AuditEvent {
        id,
        stage: json::string(object.get("stage")?),
        uri: object.string("requestURI"),
        verb: object.string("verb"),
        user: object.object("user").string("username"),
        user_agent: object.string("userAgent"),
        source_ip: first_address.unwrap_or_default().into(),
        code: object
            .object("responseStatus")
            .get("code")
            .and_then(|code| {
                leading_number(code.trim_matches('"').as_bytes())?
                    .0
                    .try_into()
                    .ok()
            }),
        received: object.string("requestReceivedTimestamp"),
        staged: object.string("stageTimestamp"),
        latencies: latencies
            .filter(|(key, _)| key.starts_with("apiserver.latency.k8s.io/"))
            .take(32)
            .collect(),
    })
}
