//! What the events of one member of the datastore mean.

mod analyzer;
mod keys;
mod partial_calls;
mod voters;

pub use analyzer::MemberAnalyzer;
pub use keys::StorageKey;
