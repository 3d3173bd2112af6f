//! Takes a group's export request apart, so that its spans can be sent again in smaller parts.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;

/// An export request with one resource and one scope, less its spans.
pub struct Envelope(ExportTraceServiceRequest);

impl Envelope {
    pub fn open(mut request: ExportTraceServiceRequest) -> (Self, Vec<Span>) {
        let spans = std::mem::take(spans_of(&mut request));
        (Self(request), spans)
    }

    pub fn around(&self, spans: &[Span]) -> ExportTraceServiceRequest {
        let mut request = self.0.clone();
        spans_of(&mut request).extend_from_slice(spans);
        request
    }
}

fn spans_of(request: &mut ExportTraceServiceRequest) -> &mut Vec<Span> {
    &mut request.resource_spans[0].scope_spans[0].spans
}
