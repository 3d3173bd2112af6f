//! How much of a table a section shows.

use crate::report::words::counted;

pub const SHOWN_ROWS: usize = 5;
/// What stands in a cell whose value is not known.
pub const UNKNOWN: &str = "-";

/// `3 clients`, or `top 5 of 12 clients`.
pub fn top_of(count: usize, noun: &str) -> String {
    let all = counted(count as u64, noun);
    if count > SHOWN_ROWS {
        format!("top {SHOWN_ROWS} of {all}")
    } else {
        all
    }
}
