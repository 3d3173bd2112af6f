//! Gets a batch of spans to the collector. It backs off, holds or splits, and counts what became of
//! every span.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tracing::{info, warn};

use super::client::Client;
use super::envelope::Envelope;
use super::verdict::Verdict;
use crate::metrics::Health;
use crate::spans::{Batch, Group};

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// The same kind of warning is logged once in this time.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);
const ADVICE: &str = "check --otlp.endpoint, --otlp.protocol and OTEL_EXPORTER_OTLP_HEADERS";

/// Why, and for how long, to wait before the next attempt.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub duration: Duration,
    pub is_misconfigured: bool,
    /// The collector named the duration itself.
    pub is_requested: bool,
}

pub struct Sender {
    client: Client,
    health: Health,
    unavailable: Outage,
    misconfigured: Outage,
    rejections: Throttle,
}

impl Sender {
    pub fn new(client: Client, health: Health) -> Self {
        Self {
            client,
            health,
            unavailable: Outage::new(Duration::from_millis(250), Duration::from_secs(5)),
            misconfigured: Outage::new(Duration::from_millis(2500), Duration::from_secs(15)),
            rejections: Throttle::default(),
        }
    }

    pub fn address(&self) -> String {
        self.client.address()
    }

    /// Empties the batch. Returns `true` once every span is accepted or dropped, or `false` as soon
    /// as `wait` says to give up.
    pub fn deliver(&mut self, batch: &mut Batch, mut wait: impl FnMut(Pause) -> bool) -> bool {
        for group in batch.take_groups(self.client.spans_per_request()) {
            if !self.deliver_group(group, &mut wait) {
                return false;
            }
        }
        true
    }

    fn deliver_group(&mut self, group: Group, wait: &mut impl FnMut(Pause) -> bool) -> bool {
        let count = group.spans.len();
        let attempt = self.client.export(group);
        let mut verdict = attempt.verdict;
        if let Verdict::Accepted { rejected, message } = verdict {
            self.settle(count, rejected, &message);
            return true;
        }

        let (envelope, spans) = Envelope::open(attempt.request.decode());
        let mut part = &spans[..];
        let mut later_parts = Vec::new();
        loop {
            if !matches!(verdict, Verdict::Accepted { .. }) {
                self.health.span_export_failures.inc();
            }
            let mut pause = None;
            match verdict {
                Verdict::Accepted { rejected, message } => {
                    self.settle(part.len(), rejected, &message);
                }
                Verdict::Refused(why) if part.len() == 1 => self.settle(1, 1, &why),
                Verdict::Refused(_) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    later_parts.extend([second, first]);
                }
                Verdict::Unavailable { why, retry_after } => {
                    pause = Some(self.back_off(&why, retry_after));
                }
                Verdict::Misconfigured(why) => pause = Some(self.hold(&why)),
            }
            if let Some(pause) = pause {
                if !wait(pause) {
                    return false;
                }
                self.client.reconnect();
                later_parts.push(part);
            }
            match later_parts.pop() {
                Some(next) => part = next,
                None => return true,
            }
            verdict = self.client.resend(envelope.around(part));
        }
    }

    fn back_off(&mut self, why: &str, retry_after: Option<Duration>) -> Pause {
        if self.unavailable.warnings.allows() {
            let address = self.address();
            warn!("the collector at {address} is not taking spans: {why}");
        }
        let requested = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        Pause {
            duration: self.unavailable.next_delay().max(requested),
            is_misconfigured: false,
            is_requested: retry_after.is_some(),
        }
    }

    fn hold(&mut self, why: &str) -> Pause {
        if self.misconfigured.warnings.allows() {
            let address = self.address();
            warn!("the collector at {address} answers {why}; {ADVICE}");
        }
        Pause {
            duration: self.misconfigured.next_delay(),
            is_misconfigured: true,
            is_requested: false,
        }
    }

    /// Counts spans that will not be sent again.
    fn settle(&mut self, count: usize, rejected: u64, message: &str) {
        let count = count as u64;
        let rejected = rejected.min(count);
        self.health.spans_sent.inc_by(count - rejected);
        self.health.spans_rejected.inc_by(rejected);
        self.health.spans_waiting.sub(count as i64);

        if self.unavailable.is_ongoing() || self.misconfigured.is_ongoing() {
            info!("the collector at {} takes spans again", self.address());
            self.unavailable.end();
            self.misconfigured.end();
        }
        if (rejected > 0 || !message.is_empty()) && self.rejections.allows() {
            let address = self.address();
            warn!("the collector at {address} rejected {rejected} of {count} spans: {message}");
        }
    }
}

/// The growing delays, and the warnings, of one kind of outage.
struct Outage {
    schedule: ExponentialBuilder,
    /// It is `None` between outages.
    delays: Option<ExponentialBackoff>,
    warnings: Throttle,
}

impl Outage {
    /// Jitter adds up to as much again to each delay.
    fn new(first_delay: Duration, longest_delay: Duration) -> Self {
        let schedule = ExponentialBuilder::new()
            .with_min_delay(first_delay)
            .with_max_delay(longest_delay)
            .with_jitter()
            .without_max_times();
        Self {
            schedule,
            delays: None,
            warnings: Throttle::default(),
        }
    }

    fn next_delay(&mut self) -> Duration {
        let delays = self.delays.get_or_insert_with(|| self.schedule.build());
        delays.next().unwrap_or_default()
    }

    fn is_ongoing(&self) -> bool {
        self.delays.is_some()
    }

    fn end(&mut self) {
        self.delays = None;
        self.warnings = Throttle::default();
    }
}

/// Keeps a warning from filling the log.
#[derive(Default)]
struct Throttle {
    last: Option<Instant>,
}

impl Throttle {
    fn allows(&mut self) -> bool {
        let is_due = self
            .last
            .is_none_or(|last| last.elapsed() > WARNING_INTERVAL);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}
