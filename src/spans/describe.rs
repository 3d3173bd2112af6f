//! The spans of each kind of fact: the log's own keys, beside OpenTelemetry's semantic conventions.

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;

use super::wire::Span;
use crate::model::{Ids, ItemKind, Reason, Request, Role, Stall, Trace, Verb, WebhookFailure};
use crate::time::{Nanos, seconds};

const KIND: &str = "apiserver.log.kind";
const CAUSE: &str = "apiserver.log.cause";
const CLIENT: &str = "apiserver.log.client";
/// In the order of [`crate::model::Cause`].
const CAUSE_SECONDS: [&str; 4] = [
    "apiserver.log.storage_seconds",
    "apiserver.log.webhook_seconds",
    "apiserver.log.response_seconds",
    "apiserver.log.other_seconds",
];

pub fn item(span: &mut Span, trace: &Trace<'_>, index: usize) {
    let (block, item) = (trace.block, &trace.block.items[index]);
    let request = trace.request.filter(|_| item.kind == ItemKind::Root);
    let kind = match item.role {
        _ if request.is_some() => SpanKind::Server,
        Role::AdmissionCall(_) | Role::ConversionCall | Role::EtcdCall | Role::EtcdUpdate => {
            SpanKind::Client
        }
        _ => SpanKind::Internal,
    };
    let parent = (item.kind != ItemKind::Root).then(|| trace.ids.item(item.parent.into()));
    let name = [
        block.get(item.label),
        if request.is_some() {
            &block.resource
        } else {
            ""
        },
    ];
    span.begin(
        trace.ids.item(index),
        parent,
        name,
        kind,
        item.start,
        item.end,
    );
    span.text(KIND, item.kind.label());
    span.text("apiserver.log.name", block.get(item.name));
    let (mut address, mut protocol) = ("", "");
    for (key, value) in block.pairs(item) {
        span.text(key, value);
        match key {
            "client" => address = value,
            "protocol" => protocol = value,
            _ => {}
        }
    }
    if let Some(request) = request {
        http(
            span,
            block.verb.unwrap_or(Verb::Other),
            block.get(block.url),
            block.get(block.user_agent),
            address,
        );
        let version = protocol.trim_start_matches("HTTP/");
        span.text_if_any(
            "network.protocol.version",
            if version == "2.0" { "2" } else { version },
        );
        span.text(CLIENT, request.client);
        span.text(CAUSE, request.cause.label());
        for (key, nanos) in CAUSE_SECONDS
            .into_iter()
            .zip(request.times)
            .filter(|(_, nanos)| *nanos > 0)
        {
            span.float(key, seconds(nanos));
        }
    }
    if block.is_cut && item.kind == ItemKind::Root {
        span.flag("apiserver.log.cut");
    }
    if let Some(reason) = item.failure {
        let kind = if reason == Reason::Other {
            "_OTHER"
        } else {
            reason.label()
        };
        span.error(kind, block.error(item).unwrap_or("the webhook call failed"));
    }
}

fn http(span: &mut Span, verb: Verb, path: &str, user_agent: &str, address: &str) {
    let method = match verb {
        Verb::List | Verb::Watch => "GET",
        Verb::Apply => "PATCH",
        // CONNECT is the apiserver's word for exec and proxying, and hides the real method.
        Verb::Connect | Verb::Other => "_OTHER",
        verb => verb.label(),
    };
    span.text("http.request.method", method);
    span.text_if_any("url.path", path);
    span.text_if_any("user_agent.original", user_agent);
    span.text_if_any("client.address", address);
}

/// The line shows only when the call ended, so the span has no length.
pub fn webhook_failure(span: &mut Span, failure: &WebhookFailure<'_>, ids: Ids, time: Nanos) {
    span.begin(
        ids,
        None,
        ["Webhook failure", ""],
        SpanKind::Client,
        time,
        time,
    );
    span.text(KIND, "webhook_failure");
    span.text("webhook", failure.webhook);
    span.text("apiserver.log.outcome", failure.outcome.label());
    span.error(failure.reason.label(), &failure.error);
}

pub fn stall(span: &mut Span, stall: &Stall) {
    span.begin(
        stall.ids,
        None,
        ["Stall", stall.cause.label()],
        SpanKind::Internal,
        stall.start,
        stall.end,
    );
    span.text(KIND, "stall");
    span.text(CAUSE, stall.cause.label());
    span.integer("apiserver.log.requests", stall.requests.into());
    stall.victims.iter().for_each(|&ids| span.link(ids));
}

pub fn request(span: &mut Span, request: &Request<'_>, ids: Ids, client: &str, resource: &str) {
    let name = [request.verb.label(), resource];
    span.begin(
        ids,
        None,
        name,
        SpanKind::Server,
        request.start,
        request.start + request.duration,
    );
    span.text(KIND, "request");
    span.text("apiserver.log.log", request.log.label());
    span.text(CLIENT, client);
    span.text("verb", request.verb.label());
    span.text("resource", resource);
    span.text_if_any("audit-id", request.audit_id);
    http(
        span,
        request.verb,
        request.path,
        request.user_agent,
        request.address,
    );
    span.text_if_any("user.name", request.user);
    span.text_if_any("apf_pl", request.priority_level);
    span.text_if_any("apf_fs", request.flow_schema);
    request
        .latencies
        .iter()
        .for_each(|(key, value)| span.text(key, value));
    if let Some(code) = request.code {
        span.integer("http.response.status_code", code.into());
        if request.is_server_error() {
            span.error(itoa::Buffer::new().format(code), "");
        }
    }
}
