//! All the tables of a summary: by client, resource, webhook and API group.

use super::context::FactContext;
use super::errors::ErrorTables;
use super::rows::{Conversions, Failures, Row, Slow};
use super::table::{FoldingTable, Named, OTHER, or_other};
use super::traffic::TrafficTables;
use super::values::{Seen, Timed};
use crate::model::{Outcome, RequestLog, Role, Trace, WebhookFailure};

#[derive(Default)]
pub struct Tables {
    pub slow_clients: FoldingTable<Slow>,
    pub slow_resources: FoldingTable<Slow>,
    pub conversions: FoldingTable<Conversions>,
    pub registrations: FoldingTable<Seen>,
    pub errors: ErrorTables,
    slow_calls: FoldingTable<Timed>,
    failed_closed: FoldingTable<Failures>,
    failed_open: FoldingTable<Failures>,
    httplog: TrafficTables,
    audit: TrafficTables,
}

/// The calls of one apiserver to webhooks.
#[derive(Debug)]
pub struct Webhooks {
    pub failed_closed: Vec<Named<Failures>>,
    pub failed_open: Vec<Named<Failures>>,
    pub slow_calls: Vec<Named<Timed>>,
    pub failed_conversions: Vec<Named<Conversions>>,
}

impl Tables {
    pub fn add_trace(&mut self, context: FactContext, trace: &Trace<'_>) {
        let FactContext {
            apiserver, time, ..
        } = context;
        let block = trace.block;
        for item in &block.items {
            if let Role::AdmissionCall(_) = item.role {
                let webhook = block.field(item, "webhook").unwrap_or(OTHER);
                *self.slow_calls.row(apiserver, webhook) += Timed::once(time, item.duration());
            }
        }
        if let Some(request) = trace.new_request() {
            let slow = Slow::once(time, block.root().duration(), request);
            let resource = or_other(&block.resource);
            self.slow_clients
                .row(apiserver, request.client)
                .merge(&slow);
            self.slow_resources.row(apiserver, resource).merge(&slow);
        }
    }

    pub fn traffic(&mut self, log: RequestLog) -> &mut TrafficTables {
        match log {
            RequestLog::Httplog => &mut self.httplog,
            RequestLog::Audit => &mut self.audit,
        }
    }

    pub fn add_webhook_failure(&mut self, context: FactContext, failure: &WebhookFailure<'_>) {
        let table = match failure.outcome {
            Outcome::FailedClosed => &mut self.failed_closed,
            Outcome::FailedOpen => &mut self.failed_open,
        };
        table
            .row(context.apiserver, failure.webhook)
            .add(context, failure);
    }

    /// Adds the rows of `other`, whose apiserver `i` is `indexes[i]` here.
    pub fn merge(&mut self, other: Self, indexes: &[usize]) {
        self.slow_clients.merge(other.slow_clients, indexes);
        self.slow_resources.merge(other.slow_resources, indexes);
        self.conversions.merge(other.conversions, indexes);
        self.registrations.merge(other.registrations, indexes);
        self.errors.merge(other.errors, indexes);
        self.slow_calls.merge(other.slow_calls, indexes);
        self.failed_closed.merge(other.failed_closed, indexes);
        self.failed_open.merge(other.failed_open, indexes);
        self.httplog.merge(other.httplog, indexes);
        self.audit.merge(other.audit, indexes);
    }

    pub fn has_folded(&self) -> bool {
        self.slow_clients.has_folded
            || self.slow_resources.has_folded
            || self.conversions.has_folded
            || self.registrations.has_folded
            || self.errors.has_folded()
            || self.slow_calls.has_folded
            || self.failed_closed.has_folded
            || self.failed_open.has_folded
            || self.httplog.has_folded()
            || self.audit.has_folded()
    }

    pub fn take_webhooks(&mut self, apiserver: usize) -> Webhooks {
        Webhooks {
            failed_closed: self.failed_closed.take_rows(apiserver),
            failed_open: self.failed_open.take_rows(apiserver),
            slow_calls: self.slow_calls.take_rows(apiserver),
            failed_conversions: self.conversions.take_rows(apiserver),
        }
    }
}
