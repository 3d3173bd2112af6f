//! Reads saved logs into a summary, for `report` and the live page.

use anyhow::Result;

use super::saved::{Outcome, SavedLogs};
use crate::summary::Summary;

/// Also notes in the summary what could not be read. `on_bytes` is given the size of each chunk.
pub fn summarize(
    logs: SavedLogs,
    summary: &mut Summary,
    mut on_bytes: impl FnMut(usize),
) -> Result<Vec<Outcome>> {
    let outcomes = logs.read(summary, |_, bytes| {
        on_bytes(bytes);
        Ok(())
    })?;
    for outcome in &outcomes {
        if outcome.coverage.records == 0 {
            summary.skip_file(outcome.coverage.unrecognized);
        } else {
            for remark in outcome.coverage.remarks() {
                summary.remark(format!("{}: {remark}", outcome.name));
            }
        }
        for damage in &outcome.damage {
            summary.remark(damage.clone());
        }
    }
    Ok(outcomes)
}
