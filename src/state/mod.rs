//! Keeps checkpoints on disk: for each log, one file for its metrics, one for its spans, and a lock.

mod checksum;
mod format;
mod format1;
mod store;
mod sweep;
mod writer;

pub use format::{Decoded, decode, encode};
pub use store::{Reader, Slot, Store};
