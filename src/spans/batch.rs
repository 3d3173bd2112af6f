//! Spans that wait to be sent or written.

use std::io::{self, Write};
use std::sync::Arc;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;

use super::group::{Group, Resource};
use super::span::Span;

/// The memory at which a batch should be sent.
const FULL_BYTES: usize = 256 << 10;
/// The memory of one group. Its request is smaller, and so far below the 4 MiB that gRPC servers
/// take.
const GROUP_BYTES: usize = 512 << 10;
const SPANS_PER_JSON_LINE: usize = 256;

#[derive(Debug, Default)]
pub struct Batch {
    groups: Vec<SizedGroup>,
    len: usize,
    bytes: usize,
}

#[derive(Debug)]
struct SizedGroup {
    group: Group,
    bytes: usize,
}

impl Batch {
    pub(super) fn push(&mut self, resource: &Resource, span: Span) {
        let bytes = span.byte_len();
        self.len += 1;
        self.bytes += bytes;

        let mut latest_first = self.groups.iter_mut().rev();
        match latest_first.find(|sized| Arc::ptr_eq(&sized.group.resource, resource)) {
            Some(sized) if sized.bytes + bytes <= GROUP_BYTES => {
                sized.group.spans.push(span.finish());
                sized.bytes += bytes;
            }
            _ => {
                let group = Group {
                    resource: resource.clone(),
                    spans: vec![span.finish()],
                };
                self.groups.push(SizedGroup { group, bytes });
            }
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// About how much memory the spans take.
    pub fn byte_len(&self) -> usize {
        self.bytes
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Empties the batch into groups of at most `limit` spans.
    pub fn take_groups(&mut self, limit: usize) -> impl Iterator<Item = Group> + use<> {
        let groups = std::mem::take(self).groups.into_iter();
        groups.flat_map(move |sized| sized.group.split(limit))
    }

    /// Writes OTLP/JSON, one export request a line.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        for SizedGroup { group, .. } in &self.groups {
            for line in group.clone().split(SPANS_PER_JSON_LINE) {
                let mut request = line.into_request();
                remove_sdk_defaults(&mut request);
                serde_json::to_writer(&mut *out, &request)?;
                out.write_all(b"\n")?;
            }
        }
        Ok(())
    }
}

/// The SDK's transform gives every span an empty status, and a flag that says that its parent is
/// local. Scripts that read the JSON find failed spans by their having a status at all.
fn remove_sdk_defaults(request: &mut ExportTraceServiceRequest) {
    let resources = request.resource_spans.iter_mut();
    let scopes = resources.flat_map(|resource| &mut resource.scope_spans);
    for span in scopes.flat_map(|scope| &mut scope.spans) {
        span.status
            .take_if(|status| status.code() == StatusCode::Unset);
        span.flags = 0;
        for link in &mut span.links {
            link.flags = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use opentelemetry::KeyValue;
    use opentelemetry::trace::SpanKind;
    use prost::Message;
    use serde_json::{Value, json};

    use super::*;
    use crate::model::Ids;

    fn resource(host: &'static str) -> Resource {
        Arc::new([KeyValue::new("host.name", host)])
    }

    fn span(name: &'static str) -> Span {
        Span::new(Ids::new(1, ""), name.into(), SpanKind::Server, 1..2)
    }

    fn names(group: Group) -> String {
        group.spans.iter().map(|span| &*span.name).collect()
    }

    #[test]
    fn interleaved_resources_make_one_group_each() {
        let first = resource("cp-1");
        let second = resource("cp-2");
        let mut batch = Batch::default();
        batch.push(&first, span("a"));
        batch.push(&second, span("b"));
        batch.push(&first, span("c"));
        assert_eq!(batch.len(), 3);
        let groups: Vec<_> = batch.take_groups(usize::MAX).map(names).collect();
        assert_eq!(groups, ["ac", "b"]);
        assert!(batch.is_empty());
        assert_eq!(batch.byte_len(), 0);
    }

    #[test]
    fn groups_are_cut_at_the_limit() {
        let resource = resource("cp-1");
        let mut batch = Batch::default();
        for name in ["a", "b", "c", "d", "e"] {
            batch.push(&resource, span(name));
        }
        let groups: Vec<_> = batch.take_groups(2).map(names).collect();
        assert_eq!(groups, ["ab", "cd", "e"]);
    }

    #[test]
    fn requests_stay_small_however_large_the_batch() {
        let resource = resource("cp-1");
        let mut batch = Batch::default();
        for _ in 0..1000 {
            let mut span = span("a");
            span.text("url", &"x".repeat(2000));
            batch.push(&resource, span);
        }
        assert!(batch.is_full());
        let mut spans = 0;
        for group in batch.take_groups(usize::MAX) {
            spans += group.spans.len();
            assert!(group.into_request().encoded_len() < GROUP_BYTES);
        }
        assert_eq!(spans, 1000);
    }

    #[test]
    fn only_failed_spans_have_a_status_in_json() {
        let resource = resource("cp-1");
        let mut failed = span("b");
        failed.fail("timeout", "too slow");
        let mut batch = Batch::default();
        batch.push(&resource, span("a"));
        batch.push(&resource, failed);
        let mut line = Vec::new();
        batch.write_json(&mut line).unwrap();
        let request: Value = serde_json::from_slice(&line).unwrap();
        let spans = &request["resourceSpans"][0]["scopeSpans"][0]["spans"];
        assert_eq!(spans[0]["status"], Value::Null);
        assert_eq!(
            spans[1]["status"],
            json!({"code": 2, "message": "too slow"})
        );
    }
}
