//! The parts of a summary whose bounds all apiservers share, and which fact goes into which.

use compact_str::format_compact;

use super::context::{FactContext, Rank};
use super::events::KeptEvents;
use super::occurrences::KeptOccurrences;
use super::rates::Rates;
use super::reserved::Reserved;
use super::rows::Served;
use super::server::ServerSummary;
use super::tables::Tables;
use super::timeline::{Grid, Lane};
use super::values::Seen;
use crate::model::{Conversion, ConversionOrigin, ExitReason, Fact, LoggedError, Request, Topic};
use crate::time::Nanos;

/// Each part knows an apiserver by its index in the summary's roster.
#[derive(Default)]
pub struct SharedParts {
    pub tables: Tables,
    pub events: KeptEvents,
    pub reserved: Reserved,
    pub occurrences: KeptOccurrences,
    pub rates: Rates,
    /// The timeline's counts of requests.
    pub density: Grid,
    /// The timeline's rare events.
    pub marks: Grid,
}

impl SharedParts {
    /// Takes a fact that lies in the window.
    pub fn add(&mut self, server: &ServerSummary, time: Nanos, fact: &Fact<'_>) {
        let context = server.context(time);
        self.rates.add(context, fact);
        self.reserved.add(&server.name, context, fact);
        self.occurrences.add(context, fact);
        match *fact {
            Fact::Trace(trace) => {
                self.tables.add_trace(context, trace);
                self.events.add_trace(context, trace);
                if let Some(request) = trace.new_request() {
                    self.density.add(context, Lane::Slow(request.cause), "");
                }
            }
            Fact::Request {
                request,
                client,
                resource,
                ..
            } => self.add_request(context, request, client, resource),
            Fact::Stall(stall) => {
                self.events
                    .add_stall(context, stall, &server.recent_requests);
                self.marks.add(context, Lane::Stall, stall.cause.label());
            }
            Fact::WebhookFailure(failure, _) => {
                self.tables.add_webhook_failure(context, failure);
                self.marks
                    .add(context, Lane::Webhook(failure.outcome), failure.webhook);
            }
            Fact::ConversionFailure(conversion) => self.add_conversion(context, conversion),
            Fact::CrdRegistered { group, .. } => {
                *self.tables.registrations.row(context.apiserver, group) += Seen::once(time);
                self.marks.add(context, Lane::Crd, group);
            }
            Fact::Error(error) => self.add_error(context, error),
            Fact::Problem(problem) => self.marks.add(context, Lane::Problem, problem),
            Fact::Exit(exit) if exit.reason != ExitReason::Stopped => {
                let name = format_compact!("exit: {}", exit.reason.label());
                self.marks.add(context, Lane::Problem, &name);
            }
            _ => {}
        }
    }

    fn add_request(
        &mut self,
        context: FactContext,
        request: &Request<'_>,
        client: &str,
        resource: &str,
    ) {
        let served = Served::once(context.time, request);
        let tables = self.tables.traffic(request.log);
        tables.add(context, request, client, resource, &served);
        self.events.add_request(context, request, client, resource);
        self.density.add(context, Lane::Served(request.log), "");
        if served.throttled.count > 0 {
            self.density.add(context, Lane::Throttled(request.log), "");
        }
        if served.errors.count > 0 {
            self.density.add(context, Lane::Errors(request.log), "");
        }
    }

    fn add_error(&mut self, context: FactContext, error: &LoggedError<'_>) {
        self.tables.errors.add(context, error);
        // The page lists only the last errors of a storm, and draws the rest from these marks.
        let is_trouble = !matches!(error.topic, Topic::Harmless | Topic::Denial(_));
        if is_trouble && self.occurrences.is_enabled {
            self.marks.add(context, Lane::Error, error.name);
        }
    }

    fn add_conversion(&mut self, context: FactContext, conversion: Conversion<'_>) {
        let name = format_compact!("{}.{}", conversion.kind, conversion.group);
        let row = self.tables.conversions.row(context.apiserver, &name);
        row.seen += Seen::once(context.time);
        if conversion.origin == ConversionOrigin::Client {
            row.for_clients += 1;
        }
        self.marks.add(context, Lane::Conversion, &name);
    }

    /// Adds `other`, whose apiserver `i` is `indexes[i]` here. `earlier` holds the servers as they
    /// were before the stretch that `other` covers.
    pub fn merge(&mut self, other: Self, indexes: &[usize], earlier: &[ServerSummary]) {
        let earlier_requests = |rank: Rank| {
            let server = earlier.iter().find(|server| server.rank == rank)?;
            Some(&server.recent_requests)
        };
        self.tables.merge(other.tables, indexes);
        self.events.merge(other.events, indexes, earlier_requests);
        self.reserved.merge(other.reserved, indexes);
        self.occurrences.merge(other.occurrences, indexes);
        self.rates.merge(&other.rates, indexes);
        self.density.merge(other.density, indexes);
        self.marks.merge(other.marks, indexes);
    }
}
