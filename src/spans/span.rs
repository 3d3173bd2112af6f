//! A span while it is being described.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use opentelemetry::trace::{Link, SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, Key, KeyValue, SpanId, Value};
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

use crate::limits::TEXT_BYTES;
use crate::model::Ids;
use crate::text::clip;
use crate::time::Nanos;

/// The SDK's [`SpanData`], with its texts clipped and its size counted as it grows.
pub struct Span {
    data: SpanData,
    /// The bytes of its name, keys, values and error.
    text_bytes: usize,
}

impl Span {
    pub fn new(ids: Ids, name: Cow<'static, str>, kind: SpanKind, time: Range<Nanos>) -> Self {
        Self {
            text_bytes: name.len(),
            data: SpanData {
                span_context: context(ids),
                parent_span_id: SpanId::INVALID,
                parent_span_is_remote: false,
                span_kind: kind,
                name,
                start_time: system_time(time.start),
                end_time: system_time(time.end),
                attributes: Vec::new(),
                dropped_attributes_count: 0,
                events: SpanEvents::default(),
                links: SpanLinks::default(),
                status: Status::Unset,
                instrumentation_scope: InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
                    .build(),
            },
        }
    }

    pub fn set_parent(&mut self, parent: Ids) {
        self.data.parent_span_id = parent.span();
    }

    /// Makes room for so many attributes in one allocation.
    pub fn reserve(&mut self, attributes: usize) {
        self.data.attributes.reserve_exact(attributes);
    }

    /// Adds a number or a boolean.
    pub fn value(&mut self, key: impl Into<Key>, value: impl Into<Value>) {
        let attribute = KeyValue::new(key, value);
        self.text_bytes += attribute.key.as_str().len();
        self.data.attributes.push(attribute);
    }

    /// Adds one of this program's own words, which needs no copy.
    pub fn label(&mut self, key: &'static str, value: &'static str) {
        self.text_bytes += value.len();
        self.value(key, value);
    }

    /// Adds text from the log.
    pub fn text(&mut self, key: impl Into<Key>, value: &str) {
        let value = clip(value, TEXT_BYTES);
        self.text_bytes += value.len();
        self.value(key, value.to_owned());
    }

    pub fn text_unless_empty(&mut self, key: &'static str, value: &str) {
        if !value.is_empty() {
            self.text(key, value);
        }
    }

    pub fn link(&mut self, ids: Ids) {
        self.data.links.links.push(Link::with_context(context(ids)));
    }

    pub fn fail(&mut self, error_type: &str, message: &str) {
        self.text("error.type", error_type);
        let message = clip(message, TEXT_BYTES);
        self.text_bytes += message.len();
        self.data.status = Status::error(message.to_owned());
    }

    /// About how much memory the span takes. Its encoded form is always smaller.
    pub fn byte_len(&self) -> usize {
        size_of::<SpanData>()
            + self.data.attributes.capacity() * size_of::<KeyValue>()
            + self.data.links.len() * size_of::<Link>()
            + self.text_bytes
    }

    pub fn finish(self) -> SpanData {
        self.data
    }
}

fn context(ids: Ids) -> SpanContext {
    let is_remote = false;
    let flags = TraceFlags::default();
    SpanContext::new(ids.trace(), ids.span(), flags, is_remote, TraceState::NONE)
}

/// OTLP has no times before 1970.
fn system_time(time: Nanos) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(time.try_into().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use opentelemetry_proto::tonic::trace::v1 as otlp;
    use prost::Message;

    use super::*;

    fn span(time: Range<Nanos>) -> Span {
        Span::new(Ids::new(7, ""), "List".into(), SpanKind::Server, time)
    }

    #[test]
    fn long_text_is_clipped_between_characters() {
        let mut span = span(0..1);
        span.text("url", &"€".repeat(TEXT_BYTES));
        let value = &span.finish().attributes[0].value;
        assert_eq!(value.as_str(), "€".repeat(TEXT_BYTES / 3));
    }

    #[test]
    fn time_before_1970_becomes_zero() {
        let span = otlp::Span::from(span(-5..9).finish());
        assert_eq!(span.start_time_unix_nano, 0);
        assert_eq!(span.end_time_unix_nano, 9);
    }

    #[test]
    fn estimate_covers_the_encoded_size() {
        let long = "x".repeat(TEXT_BYTES);
        let mut span = span(1..2);
        span.fail("timeout", &long);
        for number in 0..100 {
            span.text(long.clone(), &long);
            span.link(Ids::new(number, ""));
        }
        let estimate = span.byte_len();
        let encoded = otlp::Span::from(span.finish()).encoded_len();
        assert!((encoded..2 * encoded).contains(&estimate), "{estimate}");
    }
}
