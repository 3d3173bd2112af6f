//! Gets a batch of spans to the collector: backs off, holds, splits, and counts what became of every span.

use std::ops::Range;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tracing::{info, warn};

use super::client::Client;
use super::verdict::Verdict;
use crate::metrics::Health;
use crate::spans::Batch;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// The same complaint is logged once in this time.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

/// Why, and for how long, to wait before the next attempt.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub length: Duration,
    pub is_misconfigured: bool,
    /// The collector named the length itself.
    pub is_requested: bool,
}

pub struct Sender {
    client: Client,
    health: Health,
    /// When each kind of complaint was last logged.
    complaints: [Option<Instant>; 3],
}

#[derive(Clone, Copy)]
enum Complaint {
    Unavailable,
    Misconfigured,
    Rejected,
}

impl Sender {
    pub fn new(client: Client, health: Health) -> Self {
        Self {
            client,
            health,
            complaints: [None; 3],
        }
    }

    pub fn address(&self) -> String {
        self.client.address()
    }

    /// Returns once every span is accepted or refused for good, or `false` as soon as `wait` says to give up.
    pub fn deliver(&mut self, batch: &Batch, mut wait: impl FnMut(Pause) -> bool) -> bool {
        let mut parts: Vec<Range<usize>> = batch.parts(self.client.settings.batch_spans).collect();
        parts.reverse();
        let delays = || (backoff(250, 5_000), backoff(2_500, 15_000));
        let (mut quick, mut slow) = delays();
        while let Some(part) = parts.pop() {
            let count = part.len() as u64;
            let verdict = self.client.send(batch.request(part.clone()));
            if !matches!(verdict, Verdict::Accepted { .. }) {
                self.health.span_export_failures.inc();
            }
            let pause = match verdict {
                Verdict::Accepted { rejected, message } => {
                    self.settle(count, rejected.min(count), &message);
                    (quick, slow) = delays();
                    continue;
                }
                Verdict::Refused(why) if count == 1 => {
                    self.settle(1, 1, &why);
                    continue;
                }
                Verdict::Refused(_) => {
                    let middle = part.start + part.len() / 2;
                    parts.extend([middle..part.end, part.start..middle]);
                    continue;
                }
                Verdict::Unavailable { why, retry_after } => {
                    self.complain(
                        Complaint::Unavailable,
                        &format!("is not taking spans: {why}"),
                    );
                    let length = quick
                        .next()
                        .max(retry_after)
                        .unwrap_or_default()
                        .min(LONGEST_RETRY_AFTER);
                    Pause {
                        length,
                        is_misconfigured: false,
                        is_requested: retry_after.is_some(),
                    }
                }
                Verdict::Misconfigured(why) => {
                    let advice =
                        "check --otlp.endpoint, --otlp.protocol and OTEL_EXPORTER_OTLP_HEADERS";
                    self.complain(
                        Complaint::Misconfigured,
                        &format!("answers {why}; {advice}"),
                    );
                    Pause {
                        length: slow.next().unwrap_or_default(),
                        is_misconfigured: true,
                        is_requested: false,
                    }
                }
            };
            parts.push(part);
            if !wait(pause) {
                return false;
            }
        }
        true
    }

    fn settle(&mut self, count: u64, rejected: u64, message: &str) {
        self.health.spans_sent.inc_by(count - rejected);
        self.health.spans_rejected.inc_by(rejected);
        self.health.spans_waiting.sub(count as i64);
        let was_failing = [Complaint::Unavailable, Complaint::Misconfigured]
            .map(|kind| self.complaints[kind as usize].take());
        if was_failing.iter().any(Option::is_some) {
            info!("the collector at {} takes spans again", self.address());
        }
        if rejected > 0 || !message.is_empty() {
            self.complain(
                Complaint::Rejected,
                &format!("rejected {rejected} of {count} spans: {message}"),
            );
        }
    }

    fn complain(&mut self, kind: Complaint, text: &str) {
        if self.complaints[kind as usize].is_none_or(|last| last.elapsed() > COMPLAINT_INTERVAL) {
            self.complaints[kind as usize] = Some(Instant::now());
            warn!("the collector at {} {text}", self.address());
        }
    }
}

/// Jitter adds up to as much again.
fn backoff(first_millis: u64, last_millis: u64) -> ExponentialBackoff {
    let [first, last] = [first_millis, last_millis].map(Duration::from_millis);
    ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(last)
        .with_jitter()
        .without_max_times()
        .build()
}
