//! The tables of one request log.

use super::bounds::CALLER_ROWS;
use super::calls::{CallTables, DeprecatedCalls, RefusedCalls};
use super::context::FactContext;
use super::minutes::LoggedMinutes;
use super::rows::{Row, Served};
use super::table::{FoldingTable, Named, or_other, total};
use super::values::Seen;
use crate::model::{Request, RequestLog};

/// The selected requests to one apiserver, from one request log.
#[derive(Debug)]
pub struct Traffic {
    pub log: RequestLog,
    pub all: Served,
    /// How many requests the log has in the window, selected or not.
    pub logged_count: u64,
    /// What the `"HTTP"` lines have, where the audit log is used in their place.
    pub httplog: Option<Box<Traffic>>,
    pub error_codes: Vec<Named<Seen>>,
    pub clients: Vec<Named<Served>>,
    pub resources: Vec<Named<Served>>,
    /// Requests outside namespaces have the empty name.
    pub namespaces: Vec<Named<Served>>,
    /// Only the audit log names users, and not those who failed to authenticate.
    pub users: Vec<Named<Served>>,
    pub refused: Vec<RefusedCalls>,
    pub deprecated: Vec<DeprecatedCalls>,
    pub minutes: LoggedMinutes,
}

#[derive(Default)]
pub struct TrafficTables {
    clients: FoldingTable<Served, CALLER_ROWS>,
    resources: FoldingTable<Served>,
    namespaces: FoldingTable<Served, CALLER_ROWS>,
    users: FoldingTable<Served, CALLER_ROWS>,
    error_codes: FoldingTable<Seen>,
    calls: CallTables,
}

impl TrafficTables {
    pub fn add(
        &mut self,
        context: FactContext,
        request: &Request<'_>,
        client: &str,
        resource: &str,
        served: &Served,
    ) {
        let apiserver = context.apiserver;
        let resource = or_other(resource);
        let has_user = !request.user.is_empty();
        // All rows are found before any is written, so that the processor can search side by side.
        let rows = [
            Some(self.clients.row(apiserver, client)),
            Some(self.resources.row(apiserver, resource)),
            Some(self.namespaces.row(apiserver, request.namespace)),
            has_user.then(|| self.users.row(apiserver, request.user)),
        ];
        for row in rows.into_iter().flatten() {
            row.merge(served);
        }
        self.calls.add(context, request, client, resource);
        if let Some(code) = request.code
            && request.is_server_error()
        {
            let mut digits = itoa::Buffer::new();
            *self.error_codes.row(apiserver, digits.format(code)) += served.errors;
        }
    }

    pub fn merge(&mut self, other: Self, indexes: &[usize]) {
        self.clients.merge(other.clients, indexes);
        self.resources.merge(other.resources, indexes);
        self.namespaces.merge(other.namespaces, indexes);
        self.users.merge(other.users, indexes);
        self.error_codes.merge(other.error_codes, indexes);
        self.calls.merge(other.calls, indexes);
    }

    pub fn has_folded(&self) -> bool {
        let callers = [&self.clients, &self.namespaces, &self.users];
        callers.iter().any(|table| table.has_folded)
            || self.resources.has_folded
            || self.calls.has_folded()
    }

    pub fn take(
        &mut self,
        apiserver: usize,
        log: RequestLog,
        logged_count: u64,
        minutes: LoggedMinutes,
    ) -> Option<Traffic> {
        let clients = self.clients.take_rows(apiserver);
        if clients.is_empty() {
            return None;
        }
        Some(Traffic {
            log,
            all: total(&clients),
            logged_count,
            httplog: None,
            error_codes: self.error_codes.take_rows(apiserver),
            clients,
            resources: self.resources.take_rows(apiserver),
            namespaces: self.namespaces.take_rows(apiserver),
            users: self.users.take_rows(apiserver),
            refused: self.calls.take_refused(apiserver),
            deprecated: self.calls.take_deprecated(apiserver),
            minutes,
        })
    }
}
