//! The `Trace[…]` blocks in which the apiserver reports slow work.
//!
//! A block is a header, a line for each step and nested trace, and an END line. [`grammar`] reads
//! one line, [`builder`] makes a tree of a block's lines, and [`blocks`] decides which lines belong
//! together and when no more will come.

mod blocks;
mod builder;
mod grammar;
mod items;
mod line_order;
mod orphan_lines;
mod regroup;
mod vocabulary;

pub use blocks::{Blocks, read_time};
pub use grammar::{DateCache, first_header_time, is_trace};
pub use regroup::{BlockRecord, block_id, regroup};
