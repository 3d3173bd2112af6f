//! Gets a batch of spans to the collector. It backs off, holds or splits, and counts what became of
//! every span.

use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use tracing::{info, warn};

use super::client::Client;
use super::envelope::Envelope;
use super::outage::{Outage, Throttle};
use super::triage::{Blame, Step, Triage};
use super::verdict::Verdict;
use crate::metrics::Health;
use crate::spans::{Batch, Group};
use crate::time;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
const ADVICE: &str = "check --otlp.endpoint, --otlp.protocol and OTEL_EXPORTER_OTLP_HEADERS";

/// Why, and for how long, to wait before the next attempt.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub duration: Duration,
    /// The collector refuses everything.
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
    /// A request with one span that the collector has accepted. Sending it again adds nothing new
    /// to the backend, which makes it the best probe. An empty request would not do, because a
    /// collector can accept one without asking its backend.
    last_accepted: Option<ExportTraceServiceRequest>,
}

impl Sender {
    pub fn new(client: Client, health: Health) -> Self {
        Self {
            client,
            health,
            unavailable: Outage::new(Duration::from_millis(250), Duration::from_secs(5)),
            misconfigured: Outage::new(Duration::from_millis(2500), Duration::from_secs(15)),
            rejections: Throttle::default(),
            last_accepted: None,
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
        let sample = group.sample();
        let attempt = self.client.export(group);
        if let Verdict::Accepted { rejected, message } = &attempt.verdict {
            self.settle(count, *rejected, message);
            self.last_accepted = Some(sample.into_request());
            return true;
        }

        let (envelope, spans) = Envelope::open(attempt.request.decode());
        let mut triage = Triage::new(spans);
        let mut verdict = attempt.verdict;
        loop {
            if let Some(pause) = self.judge(verdict, &mut triage) {
                if !wait(pause) {
                    return false;
                }
                self.client.reconnect();
            }
            verdict = match triage.step() {
                Step::Send(spans) => self.send_part(&envelope, spans),
                Step::Probe => self.probe(&sample),
                Step::Done => return true,
            };
        }
    }

    /// Tells the triage what came of its step. Returns the pause to make before the next one.
    fn judge(&mut self, verdict: Verdict, triage: &mut Triage<Span>) -> Option<Pause> {
        match verdict {
            Verdict::Accepted { .. } => {
                triage.accepted();
                None
            }
            Verdict::Unavailable { why, retry_after } => {
                self.health.span_export_failures.inc();
                triage.interrupted();
                Some(self.back_off(&why, retry_after))
            }
            Verdict::Refused(why) => {
                self.health.span_export_failures.inc();
                match triage.refused() {
                    Blame::Undecided => None,
                    Blame::Span => {
                        self.settle(1, 1, &why);
                        None
                    }
                    Blame::SetUp => Some(self.hold(&why)),
                }
            }
        }
    }

    fn send_part(&mut self, envelope: &Envelope, spans: &[Span]) -> Verdict {
        let verdict = self.client.resend(envelope.around(spans));
        if let Verdict::Accepted { rejected, message } = &verdict {
            self.settle(spans.len(), *rejected, message);
            self.last_accepted = Some(envelope.around(&spans[..1]));
        }
        verdict
    }

    /// An accepted span that fails as a probe may have grown too old, so it is not used again. A
    /// new probe has the resource of the waiting spans, by which a collector may route it.
    fn probe(&mut self, waiting: &Group) -> Verdict {
        let request = match self.last_accepted.take() {
            Some(request) => request,
            None => Group::probe(waiting.resource.clone(), time::now()).into_request(),
        };
        let verdict = self.client.resend(request.clone());
        if matches!(verdict, Verdict::Accepted { .. }) {
            self.last_accepted = Some(request);
        }
        verdict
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
            warn!("the collector at {address} refuses all spans, so they wait: {why}; {ADVICE}");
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
