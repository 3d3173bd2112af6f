//! The thread that pushes the metrics by OTLP.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tracing::warn;

use super::shared::Shared;
use crate::app::destinations::Attributes;
use crate::metrics::push;
use crate::otlp::Client;
use crate::time;

/// Pushes at each interval, and a last time when `last_call` disconnects.
pub fn run(
    mut client: Client,
    shared: &Shared,
    attributes: &Attributes,
    interval: Duration,
    last_call: &Receiver<()>,
) {
    let mut first_push = None;
    let mut is_failing = false;
    loop {
        let is_last = last_call.recv_timeout(interval) == Err(RecvTimeoutError::Disconnected);
        if shared.is_ready() {
            // Totals outlive the process. A first point that starts when it ends is OTLP's way to
            // say so.
            let now = time::now();
            let start = *first_push.get_or_insert(now);
            let requests =
                shared.with_snapshot(|snapshot| push::requests(snapshot, attributes, start, now));
            let result = client.send_once(requests);
            if let Err(error) = &result {
                shared.health.metric_export_failures.inc();
                if !is_failing {
                    warn!("{error:#}");
                }
            }
            is_failing = result.is_err();
        }
        if is_last {
            return;
        }
    }
}
