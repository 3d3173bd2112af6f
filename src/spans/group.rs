//! The spans of one export request.

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::transform::common::tonic::ResourceAttributesWithSchema;
use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
use opentelemetry_sdk::trace::SpanData;

use super::describe;
use crate::time::Nanos;

/// The attributes that describe an apiserver, in the order of their keys.
pub type Resource = Arc<[KeyValue]>;

/// Spans of one resource.
#[derive(Clone, Debug)]
pub struct Group {
    pub resource: Resource,
    pub spans: Vec<SpanData>,
}

impl Group {
    /// A span that holds no text from the log, so that a collector has no reason to refuse it.
    pub fn probe(resource: Resource, time: Nanos) -> Self {
        let spans = vec![describe::probe(time).finish()];
        Self { resource, spans }
    }

    /// A copy of the first span alone.
    pub fn sample(&self) -> Self {
        Self {
            resource: self.resource.clone(),
            spans: self.spans[..1].to_vec(),
        }
    }

    /// Cuts the group into groups of at most `limit` spans.
    pub fn split(self, limit: usize) -> Vec<Self> {
        if self.spans.len() <= limit {
            return vec![self];
        }
        let mut groups = Vec::new();
        let mut spans = self.spans.into_iter();
        while spans.len() > 0 {
            groups.push(Self {
                resource: self.resource.clone(),
                spans: spans.by_ref().take(limit).collect(),
            });
        }
        groups
    }

    pub fn into_request(self) -> ExportTraceServiceRequest {
        let resource = ResourceAttributesWithSchema {
            attributes: self.resource.iter().cloned().into(),
            schema_url: None,
        };
        ExportTraceServiceRequest {
            resource_spans: group_spans_by_resource_and_scope(self.spans, &resource),
        }
    }
}
