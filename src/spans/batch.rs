//! Encoded spans that wait to be sent. Any range of them makes an export request, so a refused batch can be split.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;

use super::wire::{self, Span, field};

/// Far below the 4 MiB that gRPC servers take.
pub const BATCH_BYTES: usize = 512 << 10;

#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// `ScopeSpans.spans` fields, one after another.
    bytes: Vec<u8>,
    /// Where each span ends.
    ends: Vec<usize>,
    /// Encoded `Resource` messages, each with the first span that it describes.
    resources: Vec<(usize, Arc<[u8]>)>,
}

impl Batch {
    #[inline]
    pub(super) fn push(&mut self, resource: &Arc<[u8]>, span: &Span) {
        if !self
            .resources
            .last()
            .is_some_and(|(_, last)| Arc::ptr_eq(last, resource))
        {
            self.resources.push((self.len(), resource.clone()));
        }
        wire::bytes(&mut self.bytes, field::SPAN, span.as_bytes());
        self.ends.push(self.bytes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_full(&self) -> bool {
        self.byte_len() >= BATCH_BYTES / 2
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.resources.clear();
    }

    fn start_of(&self, span: usize) -> usize {
        span.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// Ranges that cover the batch, each of at most `spans` spans and, but for a single span, [`BATCH_BYTES`].
    pub fn parts(&self, spans: usize) -> impl Iterator<Item = Range<usize>> {
        let part = move |first: usize| {
            let fitting = self
                .ends
                .partition_point(|&end| end <= self.start_of(first) + BATCH_BYTES);
            (first < self.len())
                .then(|| first..fitting.min(first.saturating_add(spans)).max(first + 1))
        };
        std::iter::successors(part(0), move |last| part(last.end))
    }

    /// An `ExportTraceServiceRequest`.
    pub fn request(&self, spans: Range<usize>) -> Vec<u8> {
        let scope = env!("CARGO_PKG_NAME").as_bytes();
        let mut out =
            Vec::with_capacity(self.start_of(spans.end) - self.start_of(spans.start) + 1024);
        let nexts = self
            .resources
            .iter()
            .skip(1)
            .map(|(first, _)| *first)
            .chain([self.len()]);
        for ((first, resource), next) in self.resources.iter().zip(nexts) {
            let (first, next) = (spans.start.max(*first), spans.end.min(next));
            if first < next {
                let encoded = &self.bytes[self.start_of(first)..self.start_of(next)];
                let scope_spans = wire::size(wire::size(scope.len())) + encoded.len();
                wire::open(
                    &mut out,
                    field::RESOURCE_SPANS,
                    wire::size(resource.len()) + wire::size(scope_spans),
                );
                wire::bytes(&mut out, field::RESOURCE, resource);
                wire::open(&mut out, field::SCOPE_SPANS, scope_spans);
                wire::open(&mut out, field::SCOPE, wire::size(scope.len()));
                wire::bytes(&mut out, field::SCOPE_NAME, scope);
                out.extend_from_slice(encoded);
            }
        }
        out
    }

    /// OTLP/JSON, one export request a line.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        for part in self.parts(256) {
            serde_json::to_writer(
                &mut *out,
                &ExportTraceServiceRequest::decode(&*self.request(part))?,
            )?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}
