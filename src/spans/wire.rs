//! Writes OTLP's trace messages straight from borrowed text.
//!
//! Building `SpanData` or the generated messages costs three allocations for each of a request's 25 attributes, several
//! times the work of reading the log. `--spans` and the tests decode these bytes with `opentelemetry-proto`.

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::encoding::{encode_varint, encoded_len_varint};

use crate::limits::TEXT_BYTES;
use crate::model::Ids;
use crate::text::clip;
use crate::time::Nanos;

/// Field numbers, from `trace.proto`, `resource.proto` and `common.proto`.
pub mod field {
    pub const RESOURCE_SPANS: u8 = 1;
    pub const RESOURCE: u8 = 1;
    pub const RESOURCE_ATTRIBUTE: u8 = 1;
    pub const SCOPE_SPANS: u8 = 2;
    pub const SCOPE: u8 = 1;
    pub const SCOPE_NAME: u8 = 1;
    pub const SPAN: u8 = 2;
    pub(super) const TRACE_ID: u8 = 1;
    pub(super) const SPAN_ID: u8 = 2;
    pub(super) const PARENT: u8 = 4;
    pub(super) const NAME: u8 = 5;
    pub(super) const KIND: u8 = 6;
    pub(super) const START: u8 = 7;
    pub(super) const END: u8 = 8;
    pub(super) const ATTRIBUTE: u8 = 9;
    pub(super) const LINK: u8 = 13;
    pub(super) const STATUS: u8 = 15;
    pub(super) const STATUS_MESSAGE: u8 = 2;
    pub(super) const STATUS_CODE: u8 = 3;
    pub(super) const KEY: u8 = 1;
    pub(super) const VALUE: u8 = 2;
    pub(super) const STRING: u8 = 1;
    pub(super) const BOOL: u8 = 2;
    pub(super) const INT: u8 = 3;
    pub(super) const DOUBLE: u8 = 4;
}

const VARINT: u8 = 0;
const FIXED_64: u8 = 1;
const DELIMITED: u8 = 2;

/// The size of a delimited field with this much in it.
#[inline(always)]
pub fn size(length: usize) -> usize {
    1 + encoded_len_varint(length as u64) + length
}

/// Opens a delimited field.
#[inline(always)]
pub fn open(out: &mut Vec<u8>, field: u8, length: usize) {
    match u8::try_from(length) {
        Ok(length @ ..128) => out.extend_from_slice(&[field << 3 | DELIMITED, length]),
        _ => {
            out.push(field << 3 | DELIMITED);
            encode_varint(length as u64, out);
        }
    }
}

#[inline(always)]
pub fn bytes(out: &mut Vec<u8>, field: u8, value: &[u8]) {
    open(out, field, value.len());
    out.extend_from_slice(value);
}

/// Opens a `KeyValue` whose `AnyValue` has this length.
#[inline(always)]
fn open_attribute(out: &mut Vec<u8>, field: u8, key: &str, length: usize) {
    open(out, field, size(key.len()) + size(length));
    bytes(out, field::KEY, key.as_bytes());
    open(out, field::VALUE, length);
}

#[inline(always)]
pub fn text_attribute(out: &mut Vec<u8>, field: u8, key: &str, value: &str) {
    let value = clip(value, TEXT_BYTES);
    open_attribute(out, field, key, size(value.len()));
    bytes(out, field::STRING, value.as_bytes());
}

/// One `Span` message, in a buffer that the next one reuses.
#[derive(Clone, Debug, Default)]
pub struct Span(Vec<u8>);

impl Span {
    /// The name is its parts, less empty ones, joined by a space.
    #[inline]
    pub fn begin(
        &mut self,
        ids: Ids,
        parent: Option<Ids>,
        name: [&str; 2],
        kind: SpanKind,
        start: Nanos,
        end: Nanos,
    ) {
        let out = &mut self.0;
        out.clear();
        write_ids(out, ids);
        if let Some(parent) = parent {
            bytes(out, field::PARENT, &parent.span().to_bytes());
        }
        let [first, second] = name.map(|part| clip(part, TEXT_BYTES));
        let parts = [first, if second.is_empty() { "" } else { " " }, second];
        open(out, field::NAME, parts.iter().map(|part| part.len()).sum());
        parts
            .iter()
            .for_each(|part| out.extend_from_slice(part.as_bytes()));
        out.extend_from_slice(&[field::KIND << 3 | VARINT, kind as u8]);
        for (field, time) in [(field::START, start), (field::END, end)] {
            out.push(field << 3 | FIXED_64);
            out.extend_from_slice(&time.max(0).to_le_bytes());
        }
    }

    #[inline(always)]
    pub fn text(&mut self, key: &str, value: &str) {
        text_attribute(&mut self.0, field::ATTRIBUTE, key, value);
    }

    /// Leaves out an empty value.
    #[inline(always)]
    pub fn text_if_any(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            self.text(key, value);
        }
    }

    pub fn integer(&mut self, key: &str, value: u64) {
        open_attribute(
            &mut self.0,
            field::ATTRIBUTE,
            key,
            1 + encoded_len_varint(value),
        );
        self.0.push(field::INT << 3 | VARINT);
        encode_varint(value, &mut self.0);
    }

    #[inline]
    pub fn float(&mut self, key: &str, value: f64) {
        open_attribute(&mut self.0, field::ATTRIBUTE, key, 9);
        self.0.push(field::DOUBLE << 3 | FIXED_64);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub fn flag(&mut self, key: &str) {
        open_attribute(&mut self.0, field::ATTRIBUTE, key, 2);
        self.0.extend_from_slice(&[field::BOOL << 3 | VARINT, 1]);
    }

    pub fn link(&mut self, ids: Ids) {
        open(&mut self.0, field::LINK, size(16) + size(8));
        write_ids(&mut self.0, ids);
    }

    pub fn error(&mut self, kind: &str, message: &str) {
        self.text("error.type", kind);
        let message = clip(message, TEXT_BYTES);
        open(&mut self.0, field::STATUS, size(message.len()) + 2);
        bytes(&mut self.0, field::STATUS_MESSAGE, message.as_bytes());
        self.0
            .extend_from_slice(&[field::STATUS_CODE << 3 | VARINT, StatusCode::Error as u8]);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// A span and a link number these two alike.
#[inline(always)]
fn write_ids(out: &mut Vec<u8>, ids: Ids) {
    bytes(out, field::TRACE_ID, &ids.trace().to_bytes());
    bytes(out, field::SPAN_ID, &ids.span().to_bytes());
}
