//! The thread that pushes the metrics by OTLP.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tracing::warn;

use super::board::Board;
use crate::metrics::push;
use crate::otlp::Client;
use crate::time;

/// Pushes at each interval, and a last time when `last_call` disconnects.
pub fn run(
    mut client: Client,
    board: &Board,
    attributes: &[(String, String)],
    interval: Duration,
    last_call: &Receiver<()>,
) {
    let (mut first_push, mut is_failing) = (None, false);
    loop {
        let is_last = last_call.recv_timeout(interval) == Err(RecvTimeoutError::Disconnected);
        if board.is_ready() {
            // Totals outlive the process. A first point that starts when it ends is OTLP's way to say so.
            let now = time::now();
            let start = *first_push.get_or_insert(now);
            let result =
                client
                    .send_once(board.with_snapshot(|snapshot| {
                        push::requests(snapshot, attributes, start, now)
                    }));
            if let (Err(error), false) =
                (&result, std::mem::replace(&mut is_failing, result.is_err()))
            {
                warn!("{error:#}");
            }
            board
                .health
                .metric_export_failures
                .inc_by(is_failing.into());
        }
        if is_last {
            return;
        }
    }
}
