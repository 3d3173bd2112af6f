//! Sums facts up. It allocates for a new row or one of the worst events, and for nothing else that is frequent.

pub mod events;
mod finish;
pub mod rows;
mod state;
pub mod table;
pub mod timeline;
mod worst;

use std::collections::BTreeMap;

use compact_str::{CompactString, format_compact};

use self::events::{KeptStall, Recent, Work};
use self::rows::{Conversions, Failures, Served, Slow, Stalled, Timed};
use self::state::State;
use self::table::{OTHER, Row, Table};
use self::timeline::{Cells, Lane};
use self::worst::Worst;
use super::Window;
use super::bounds::{OTHER_EVENTS, SERVERS, STARTS, TEXT_BYTES, TRACED_REQUESTS};
use super::document::{Flaws, Start};
use super::units::{Length, Period, Seen, Time};
use crate::limits::LABEL_BYTES;
use crate::model::{Cause, Fact, Flaw, Request, Role, Server, Sink, Stall, Trace, WebhookFailure};
use crate::text::clip;
use crate::time::Nanos;

/// Takes any number of logs, one after another.
#[derive(Default)]
pub struct Collector {
    window: Window,
    servers: Vec<Tally>,
    slow_clients: Table<Slow>,
    slow_resources: Table<Slow>,
    webhook_calls: Table<Timed>,
    /// By [`crate::model::Outcome`].
    webhook_failures: [Table<Failures>; 2],
    conversions: Table<Conversions>,
    registrations: Table<Seen>,
    /// By [`crate::model::RequestLog`].
    request_logs: [RequestLogTally; 2],
    requests: Worst<Work, TRACED_REQUESTS>,
    other_traces: Worst<Work, OTHER_EVENTS>,
    stalls: Worst<KeptStall, OTHER_EVENTS>,
    recent: Recent,
    density: Cells,
    marks: Cells,
    flaws: Flaws,
    remarks: Vec<String>,
}

/// What needs no table, for one apiserver.
#[derive(Default)]
struct Tally {
    name: CompactString,
    state: State,
    /// These three disregard the window.
    all_lines: Option<Period>,
    all_requests: Option<Period>,
    first_start: Option<Nanos>,
    /// By [`crate::model::Severity`].
    lines: [Seen; 4],
    other_traces: Seen,
    stalls: BTreeMap<Cause, Stalled>,
    problems: BTreeMap<CompactString, Seen>,
    starts: Seen,
    last_starts: BTreeMap<Nanos, Start>,
}

#[derive(Default)]
struct RequestLogTally {
    clients: Table<Served>,
    resources: Table<Served>,
    error_codes: Table<Seen>,
    worst: Worst<Work, OTHER_EVENTS>,
}

impl Collector {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            ..Self::default()
        }
    }

    /// Lists fewer single events, to save memory. Totals are the same.
    pub fn economize(&mut self) {
        self.requests.economize();
        self.other_traces.economize();
        self.stalls.economize();
        self.request_logs
            .iter_mut()
            .for_each(|log| log.worst.economize());
    }

    /// The sink for one log.
    pub fn sink(&mut self) -> LogSink<'_> {
        LogSink {
            collector: self,
            writers: Vec::new(),
        }
    }

    /// Notes a file in which no record was found.
    pub fn skip_file(&mut self, unrecognized_lines: u64) {
        self.flaws.unrecognized_lines = self
            .flaws
            .unrecognized_lines
            .saturating_sub(unrecognized_lines);
        self.flaws.other_files += u64::from(unrecognized_lines > 0);
    }

    /// Adds to what the report says that it cannot show.
    pub fn remark(&mut self, remark: String) {
        self.remarks.push(remark);
    }

    fn server_named(&mut self, name: &str) -> usize {
        let position = |name: &str| self.servers.iter().position(|tally| tally.name == name);
        let name = if self.servers.len() >= SERVERS && position(name).is_none() {
            OTHER
        } else {
            name
        };
        position(name).unwrap_or_else(|| {
            self.servers.push(Tally {
                name: name.into(),
                ..Tally::default()
            });
            self.servers.len() - 1
        })
    }

    fn trace(&mut self, server: usize, time: Nanos, trace: &Trace<'_>) {
        let (block, length) = (trace.block, trace.block.root().duration());
        for item in block
            .items
            .iter()
            .filter(|item| matches!(item.role, Role::AdmissionCall(_)))
        {
            let webhook = block.field(item, "webhook").unwrap_or(OTHER);
            self.webhook_calls
                .row(server, webhook)
                .absorb(&Timed::once(time, item.duration()));
        }
        let Some(request) = &trace.request else {
            self.servers[server].other_traces += Seen::once(time);
            return self
                .other_traces
                .offer(length, || Work::of_trace(server, trace));
        };
        let slow = Slow::once(time, length, request);
        self.slow_clients.row(server, request.client).absorb(&slow);
        self.slow_resources
            .row(
                server,
                if block.resource.is_empty() {
                    OTHER
                } else {
                    &block.resource
                },
            )
            .absorb(&slow);
        self.density
            .add(server, Lane::Slow(request.cause), time, "");
        self.recent.add(trace.ids, request.client);
        self.requests
            .offer(length, || Work::of_trace(server, trace));
    }

    fn request(
        &mut self,
        server: usize,
        time: Nanos,
        request: &Request<'_>,
        client: &str,
        resource: &str,
    ) {
        let (log, served) = (
            &mut self.request_logs[request.log as usize],
            Served::once(time, request),
        );
        log.clients.row(server, client).absorb(&served);
        log.resources
            .row(server, if resource.is_empty() { OTHER } else { resource })
            .absorb(&served);
        self.density
            .add(server, Lane::Served(request.log), time, "");
        if served.throttled.count > 0 {
            self.density
                .add(server, Lane::Throttled(request.log), time, "");
        }
        if let Some(code) = request.code.filter(|_| request.is_server_error()) {
            *log.error_codes
                .row(server, itoa::Buffer::new().format(code)) += Seen::once(time);
            self.density
                .add(server, Lane::Errors(request.log), time, "");
        }
        if let Some(ids) = request.ids().filter(|_| !request.is_long_running) {
            log.worst.offer(request.duration, || {
                Work::of_request(server, request, ids, client, resource)
            });
        }
    }

    fn stall(&mut self, server: usize, stall: &Stall) {
        let (stalled, length) = (
            self.servers[server].stalls.entry(stall.cause).or_default(),
            stall.end - stall.start,
        );
        let mut timed = Timed::once(stall.end, length);
        timed.seen.period = Some(Period::new(stall.start, stall.end));
        stalled.timed.absorb(&timed);
        stalled.requests += u64::from(stall.requests);
        stalled.leases += u64::from(stall.leases);
        stalled.leader_elections += u64::from(stall.leader_elections);
        self.marks
            .add(server, Lane::Stall, stall.end, stall.cause.label());
        self.stalls
            .offer(length, || KeptStall::new(server, stall, &self.recent));
    }

    fn webhook_failure(&mut self, server: usize, time: Nanos, failure: &WebhookFailure<'_>) {
        let row = self.webhook_failures[failure.outcome as usize].row(server, failure.webhook);
        if row.seen.period.is_none_or(|period| period.last.0 <= time) {
            clip(&failure.error, TEXT_BYTES).clone_into(&mut row.last_error);
        }
        row.seen += Seen::once(time);
        *row.reasons.entry(failure.reason).or_default() += 1;
        self.marks.add(
            server,
            Lane::Webhook(failure.outcome),
            time,
            failure.webhook,
        );
    }

    #[inline(never)]
    fn rare_event(&mut self, server: usize, time: Nanos, fact: &Fact<'_>) {
        let (tally, once) = (&mut self.servers[server], Seen::once(time));
        match *fact {
            Fact::Stall(stall) => self.stall(server, stall),
            Fact::WebhookFailure(failure, _) => self.webhook_failure(server, time, failure),
            Fact::ConversionFailure(failure) => {
                let name = format_compact!("{}.{}", failure.kind, failure.group);
                let conversions = Conversions {
                    seen: once,
                    for_clients: (failure.origin == crate::model::ConversionOrigin::Client).into(),
                };
                self.conversions.row(server, &name).absorb(&conversions);
                self.marks.add(server, Lane::Conversion, time, &name);
            }
            Fact::CrdRegistered { group, .. } => {
                *self.registrations.row(server, group) += once;
                self.marks.add(server, Lane::Crd, time, group);
            }
            Fact::Problem(problem) => {
                *tally.problems.entry(problem.into()).or_default() += once;
                self.marks.add(server, Lane::Problem, time, problem);
            }
            Fact::Start { version } => {
                tally.starts += once;
                let version = clip(version, LABEL_BYTES).into();
                tally.last_starts.insert(
                    time,
                    Start {
                        time: Time(time),
                        version,
                        seconds_to_serve: None,
                    },
                );
                if tally.last_starts.len() > STARTS {
                    tally.last_starts.pop_first();
                }
            }
            _ => {}
        }
    }
}

/// Hands the state of its apiservers to the collector when it is dropped.
pub struct LogSink<'a> {
    collector: &'a mut Collector,
    /// By [`Server::index`].
    writers: Vec<Option<Writer>>,
}

/// An apiserver as one log knows it.
struct Writer {
    server: usize,
    state: State,
    /// The time of a start that has not yet led to serving.
    starting: Option<Nanos>,
}

impl Sink for LogSink<'_> {
    #[inline]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        let Self { collector, writers } = self;
        // A flaw has no trustworthy time, and does not show that there is an apiserver.
        if let Fact::Flaw(flaw) = fact {
            return *match flaw {
                Flaw::CutBlock => &mut collector.flaws.cut_blocks,
                Flaw::MalformedBlock => &mut collector.flaws.malformed_blocks,
                Flaw::OversizedRecord => &mut collector.flaws.oversized_records,
                Flaw::UnrecognizedLine => &mut collector.flaws.unrecognized_lines,
            } += 1;
        }
        if writers.len() <= server.id {
            writers.resize_with(server.id + 1, || None);
        }
        let writer = writers[server.id].get_or_insert_with(|| Writer {
            server: collector.server_named(&server.name),
            state: State::default(),
            starting: None,
        });
        let (is_wanted, instant) = (collector.window.holds(time), Some(Period::new(time, time)));
        let tally = &mut collector.servers[writer.server];
        match *fact {
            Fact::Line(severity) => {
                tally.all_lines = Period::union(tally.all_lines, instant);
                if is_wanted {
                    tally.lines[severity as usize] += Seen::once(time);
                }
            }
            Fact::Trace(trace) if is_wanted => collector.trace(writer.server, time, trace),
            Fact::Request {
                request,
                client,
                resource,
            } => {
                tally.all_requests = Period::union(tally.all_requests, instant);
                if is_wanted {
                    collector.request(writer.server, time, request, client, resource);
                }
            }
            _ => {
                writer.follow(tally, &collector.window, time, fact);
                if is_wanted {
                    collector.rare_event(writer.server, time, fact);
                }
            }
        }
    }
}

impl Writer {
    /// Takes what matters even outside the window.
    fn follow(&mut self, tally: &mut Tally, window: &Window, time: Nanos, fact: &Fact<'_>) {
        match fact {
            Fact::Start { .. } => {
                self.starting = Some(time);
                tally.first_start = Some(tally.first_start.map_or(time, |first| first.min(time)));
            }
            Fact::Serving => {
                if let Some(start) = self
                    .starting
                    .take()
                    .and_then(|since| tally.last_starts.get_mut(&since))
                {
                    start.seconds_to_serve = Some(Length((time - start.time.0).max(0)));
                }
            }
            _ => {}
        }
        if window.is_over(time) {
            self.state.accept_later(time, fact)
        } else {
            self.state.accept(time, fact)
        }
    }
}

impl Drop for LogSink<'_> {
    fn drop(&mut self) {
        for writer in self.writers.drain(..).flatten() {
            self.collector.servers[writer.server]
                .state
                .merge(writer.state);
        }
    }
}
