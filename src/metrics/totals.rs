//! The sink that turns facts into the values of the metrics.

use serde::{Deserialize, Serialize};

use super::families::Family::{self, *};
use super::families::Kind;
use super::series::Series;
use super::table::Table;
use crate::model::{
    Cause, Fact, Flaw, Ids, ItemKind, Request, Role, Server, Severity, Sink, Trace, Verb,
};
use crate::time::Nanos;

/// The metrics of one log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub(super) servers: Vec<ServerTotals>,
    /// Whether idle series make room at the cap. A replay keeps every total instead.
    evicts: bool,
}

impl Totals {
    pub fn evicting() -> Self {
        Self {
            evicts: true,
            ..Self::default()
        }
    }

    /// Zeroes whatever counts up. Gauges describe the apiserver, and stay true.
    pub fn reset(&mut self) {
        for table in self
            .servers
            .iter_mut()
            .flat_map(|server| &mut server.tables.0)
        {
            let kind = table.family.spec().kind;
            if !matches!(kind, Kind::Gauge | Kind::Timestamp) {
                table
                    .rows
                    .iter_mut()
                    .for_each(|row| row.series = Series::zero(kind));
            }
            table.folded = 0;
        }
    }

    /// Servers that have started or timed out, yet have not shown that they print traces.
    pub fn without_traces(&self) -> impl Iterator<Item = &Server> {
        let value = |totals: &ServerTotals, family: Family| {
            totals
                .table(family)
                .rows
                .iter()
                .find(|row| row.series.count > 0)
                .map(|row| row.series.sum)
        };
        let lacks_traces = move |totals: &&ServerTotals| match value(totals, TracesEnabled) {
            Some(is_enabled) => is_enabled == 0,
            None => value(totals, Info).is_some() && value(totals, TraceDuration).is_none(),
        };
        self.servers
            .iter()
            .filter(lacks_traces)
            .map(|totals| &totals.server)
    }
}

impl Sink for Totals {
    #[inline(always)]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        let index = match self.servers.get(server.index) {
            Some(totals) if totals.server.index == server.index => server.index,
            _ => self.find_or_add(server, time),
        };
        self.servers[index].accept(time, fact);
    }
}

impl Totals {
    #[cold]
    fn find_or_add(&mut self, server: &Server, time: Nanos) -> usize {
        // A server's first fact can come after a later server's.
        self.servers
            .binary_search_by_key(&server.index, |totals| totals.server.index)
            .unwrap_or_else(|index| {
                let mut totals = ServerTotals {
                    server: server.clone(),
                    tables: Vec::new().into(),
                    evicts: self.evicts,
                };
                for family in [
                    CutBlocks,
                    MalformedBlocks,
                    OversizedRecords,
                    UnrecognizedLines,
                ] {
                    totals.series(family, [], time);
                }
                self.servers.insert(index, totals);
                index
            })
    }
}

/// One table for each family, in their order. Stored tables name their family, so families can be added.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<Table>")]
pub(super) struct Tables(pub Vec<Table>);

impl From<Vec<Table>> for Tables {
    fn from(stored: Vec<Table>) -> Self {
        let mut tables: Vec<_> = Family::ALL.iter().copied().map(Table::new).collect();
        for mut table in stored {
            table.reindex();
            let index = table.family as usize;
            tables[index] = table;
        }
        Self(tables)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ServerTotals {
    pub server: Server,
    pub tables: Tables,
    evicts: bool,
}

impl ServerTotals {
    pub fn table(&self, family: Family) -> &Table {
        &self.tables.0[family as usize]
    }

    #[inline(always)]
    fn series<const N: usize>(
        &mut self,
        family: Family,
        labels: [&str; N],
        time: Nanos,
    ) -> &mut Series {
        self.tables.0[family as usize].series(labels, time, self.evicts)
    }

    /// The series of an enum's variant, in a family whose rows [`Self::start_at_zero`] put in the enum's order.
    #[inline(always)]
    fn variant(&mut self, family: Family, variant: usize, time: Nanos) -> &mut Series {
        if self.table(family).rows.is_empty() {
            self.start_at_zero(time);
        }
        self.tables.0[family as usize].touch(variant, time)
    }

    /// `increase()` misses the first event of a series that was absent before.
    #[cold]
    fn start_at_zero(&mut self, time: Nanos) {
        for severity in Severity::ALL {
            self.series(Lines, [severity.label()], time);
        }
        for cause in Cause::ALL {
            self.series(SlowRequestSeconds, [cause.label()], time);
        }
        for cause in [Cause::Storage, Cause::Other] {
            self.series(StallDuration, [cause.label()], time);
        }
        for problem in crate::parse::problems() {
            self.series(Problems, [problem.label], time);
        }
        self.series(TraceDuration, ["Update", Verb::Put.label(), "leases"], time);
        self.series(Starts, [], time);
        self.series(CrdsComplete, [], time).count = 1;
    }

    #[inline(always)]
    fn observe<const N: usize>(
        &mut self,
        family: Family,
        labels: [&str; N],
        length: Nanos,
        time: Nanos,
        ids: Option<Ids>,
    ) {
        if let Kind::Histogram(bounds) = family.spec().kind {
            self.series(family, labels, time)
                .observe(bounds, length, time, ids);
        }
    }

    fn stamp<const N: usize>(&mut self, family: Family, labels: [&str; N], time: Nanos) {
        let series = self.series(family, labels, time);
        series.set(Some(series.sum.max(time)));
    }

    #[inline(always)]
    fn accept(&mut self, time: Nanos, fact: &Fact<'_>) {
        match *fact {
            Fact::Line(severity) => self.variant(Lines, severity as usize, time).count += 1,
            Fact::Trace(trace) => self.trace(trace, time),
            Fact::Request {
                request,
                client,
                resource,
            } => self.request(request, client, resource, time),
            _ => self.rare_fact(time, fact),
        }
    }

    fn trace(&mut self, trace: &Trace<'_>, time: Nanos) {
        let block = trace.block;
        for (index, item) in block.items.iter().enumerate() {
            let (label, length, ids) = (
                block.get(item.label),
                item.duration(),
                Some(trace.ids.item(index)),
            );
            match item.kind {
                ItemKind::Root => {
                    let labels = [label, block.verb.map_or("", Verb::label), &block.resource];
                    self.observe(TraceDuration, labels, length, time, ids);
                }
                ItemKind::Step => {
                    let operation = block.get(block.items[usize::from(item.parent)].label);
                    self.observe(StepDuration, [operation, label], length, time, ids);
                }
                ItemKind::Nested => {}
            }
            if let Role::AdmissionCall(admission) = item.role {
                let labels = [
                    block.field(item, "webhook").unwrap_or("other"),
                    admission.label(),
                ];
                self.observe(WebhookDuration, labels, length, time, ids);
            }
        }
        if let Some(request) = &trace.request {
            self.series(SlowRequests, [request.client, request.cause.label()], time)
                .count += 1;
            for (cause, &nanos) in request.times.iter().enumerate() {
                self.variant(SlowRequestSeconds, cause, time).add(nanos);
            }
        }
    }

    fn request(&mut self, request: &Request<'_>, client: &str, resource: &str, time: Nanos) {
        let (log, mut digits) = (request.log.label(), itoa::Buffer::new());
        let code = request
            .code
            .filter(|code| (100..600).contains(code))
            .map_or("other", |code| digits.format(code));
        self.series(Requests, [log, client, code], time).count += 1;
        if !request.is_long_running {
            self.observe(
                RequestDuration,
                [log, request.verb.label(), resource],
                request.duration,
                time,
                request.ids(),
            );
        }
    }

    #[inline(never)]
    fn rare_fact(&mut self, time: Nanos, fact: &Fact<'_>) {
        match *fact {
            Fact::Stall(stall) => {
                self.observe(
                    StallDuration,
                    [stall.cause.label()],
                    stall.end - stall.start,
                    time,
                    Some(stall.ids),
                );
                self.stamp(StallLast, [stall.cause.label()], time);
            }
            Fact::WebhookFailure(failure, _) => {
                let (webhook, outcome) = (failure.webhook, failure.outcome.label());
                self.series(
                    WebhookFailures,
                    [webhook, outcome, failure.reason.label()],
                    time,
                )
                .count += 1;
                self.stamp(WebhookLastFailure, [webhook, outcome], time);
            }
            Fact::ConversionFailure(failure) => {
                self.series(
                    ConversionFailures,
                    [failure.group, failure.kind, failure.origin.label()],
                    time,
                )
                .count += 1;
            }
            Fact::Crds { group, count } => {
                let series = self.series(Crds, [group], time);
                series.set(Some(count as i64).filter(|&count| count > 0));
            }
            Fact::CrdsComplete(is_complete) => self
                .series(CrdsComplete, [], time)
                .set(Some(is_complete.into())),
            Fact::CrdRegistered { group, version } => {
                self.series(CrdRegistrations, [group, version], time).count += 1
            }
            Fact::Start { version } => {
                self.series(Starts, [], time).count += 1;
                self.stamp(LastStart, [], time);
                let versions = &mut self.tables.0[Info as usize];
                (0..versions.rows.len()).for_each(|index| versions.touch(index, time).set(None));
                self.series(Info, [version], time).set(Some(1));
            }
            Fact::TracesEnabled(is_enabled) => self
                .series(TracesEnabled, [], time)
                .set(is_enabled.map(i64::from)),
            Fact::Problem(problem) => {
                self.series(Problems, [problem], time).count += 1;
                self.stamp(ProblemLast, [problem], time);
            }
            Fact::Flaw(flaw) => {
                let family = match flaw {
                    Flaw::CutBlock => CutBlocks,
                    Flaw::MalformedBlock => MalformedBlocks,
                    Flaw::OversizedRecord => OversizedRecords,
                    Flaw::UnrecognizedLine => UnrecognizedLines,
                };
                self.series(family, [], time).count += 1;
            }
            Fact::Version(_)
            | Fact::Serving
            | Fact::Line(_)
            | Fact::Trace(_)
            | Fact::Request { .. } => {}
        }
    }
}
