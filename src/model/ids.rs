//! Trace and span ids. They depend on the record alone, so sending a span twice does no harm.

use opentelemetry::{SpanId, TraceId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ids {
    trace: [u64; 2],
    span: u64,
}

impl Ids {
    /// The trace id is the audit id where that is a UUID. Zero is no valid id.
    #[inline]
    pub fn new(hash: u128, audit_id: &str) -> Self {
        let audit_id = Uuid::try_parse(audit_id).ok().filter(|id| !id.is_nil());
        let trace = audit_id.map_or(hash.max(1), |id| id.as_u128());
        Self {
            trace: [(trace >> 64) as u64, trace as u64],
            span: (hash as u64).max(1),
        }
    }

    pub fn hash(texts: &[&str], numbers: &[i64]) -> u128 {
        let seeded = |hash: u128, bytes: &[u8]| xxh3_128_with_seed(bytes, hash as u64);
        let hash = texts
            .iter()
            .fold(xxh3_128(b""), |hash, text| seeded(hash, text.as_bytes()));
        numbers
            .iter()
            .fold(hash, |hash, number| seeded(hash, &number.to_le_bytes()))
    }

    /// The ids of a block's item, given those of its root, which is item 0.
    #[inline]
    pub fn item(self, index: usize) -> Self {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        Self {
            span: self
                .span
                .wrapping_add(ODD.wrapping_mul(index as u64))
                .max(1),
            ..self
        }
    }

    /// The ids that it has as a child of `parent`. They differ for each parent.
    pub fn under(self, parent: Self) -> Self {
        Self {
            span: (self.span ^ parent.span.rotate_left(1)).max(1),
            ..parent
        }
    }

    pub fn trace(self) -> TraceId {
        (u128::from(self.trace[0]) << 64 | u128::from(self.trace[1])).into()
    }

    pub fn span(self) -> SpanId {
        self.span.into()
    }
}
