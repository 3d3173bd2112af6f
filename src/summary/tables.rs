//! All the tables of a summary: by client, resource, webhook and API group.

use super::context::FactContext;
use super::errors::ErrorTables;
use super::rows::{Conversions, Failures, Row, Served, Slow};
use super::table::{FoldingTable, Named, OTHER, total};
use super::values::{Seen, Timed};
use crate::model::{Outcome, Request, RequestLog, Role, Trace, WebhookFailure};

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

#[derive(Default)]
struct TrafficTables {
    clients: FoldingTable<Served>,
    resources: FoldingTable<Served>,
    error_codes: FoldingTable<Seen>,
}

/// The calls of one apiserver to webhooks.
#[derive(Debug)]
pub struct Webhooks {
    pub failed_closed: Vec<Named<Failures>>,
    pub failed_open: Vec<Named<Failures>>,
    pub slow_calls: Vec<Named<Timed>>,
    pub failed_conversions: Vec<Named<Conversions>>,
}

/// Every request to one apiserver, from one request log.
#[derive(Debug)]
pub struct Traffic {
    pub log: RequestLog,
    pub all: Served,
    /// How many requests the `"HTTP"` lines have, where the audit log is used in their place.
    pub httplog_count: Option<u64>,
    pub error_codes: Vec<Named<Seen>>,
    pub clients: Vec<Named<Served>>,
    pub resources: Vec<Named<Served>>,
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
        if let Some(request) = &trace.request {
            let slow = Slow::once(time, block.root().duration(), request);
            let resource = or_other(&block.resource);
            self.slow_clients
                .row(apiserver, request.client)
                .merge(&slow);
            self.slow_resources.row(apiserver, resource).merge(&slow);
        }
    }

    pub fn add_request(
        &mut self,
        apiserver: usize,
        request: &Request<'_>,
        client: &str,
        resource: &str,
        served: &Served,
    ) {
        let tables = match request.log {
            RequestLog::Httplog => &mut self.httplog,
            RequestLog::Audit => &mut self.audit,
        };
        tables.clients.row(apiserver, client).merge(served);
        tables
            .resources
            .row(apiserver, or_other(resource))
            .merge(served);
        if let Some(code) = request.code
            && request.is_server_error()
        {
            let mut digits = itoa::Buffer::new();
            *tables.error_codes.row(apiserver, digits.format(code)) += served.errors;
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

    /// Both request logs hold the same requests, so only one is used. The audit log is preferred,
    /// because it names service accounts.
    pub fn take_traffic(&mut self, apiserver: usize) -> Option<Traffic> {
        let httplog = self.httplog.take(apiserver, RequestLog::Httplog);
        let Some(mut audit) = self.audit.take(apiserver, RequestLog::Audit) else {
            return httplog;
        };
        audit.httplog_count = httplog.map(|traffic| traffic.all.seen.count);
        Some(audit)
    }
}

impl TrafficTables {
    fn merge(&mut self, other: Self, indexes: &[usize]) {
        self.clients.merge(other.clients, indexes);
        self.resources.merge(other.resources, indexes);
        self.error_codes.merge(other.error_codes, indexes);
    }

    fn has_folded(&self) -> bool {
        self.clients.has_folded || self.resources.has_folded
    }

    fn take(&mut self, apiserver: usize, log: RequestLog) -> Option<Traffic> {
        let clients = self.clients.take_rows(apiserver);
        if clients.is_empty() {
            return None;
        }
        Some(Traffic {
            log,
            all: total(&clients),
            httplog_count: None,
            error_codes: self.error_codes.take_rows(apiserver),
            clients,
            resources: self.resources.take_rows(apiserver),
        })
    }
}

fn or_other(resource: &str) -> &str {
    if resource.is_empty() { OTHER } else { resource }
}
