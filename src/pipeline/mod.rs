//! Joins `decode`, `parse` and `analyze` for one log. It touches no file, socket or clock, so every command shares it.

mod coverage;

use serde::{Deserialize, Serialize};

pub use coverage::Coverage;

use crate::analyze::Analyzer;
use crate::decode::{Decoder, Line, Records};
use crate::limits::{LABEL_BYTES, SERVERS_PER_SOURCE};
use crate::model::{Event, Origin, Record, Server, Sink};
use crate::parse::{Calendar, Events, Parser};
use crate::text::{clip, printable};
use crate::time::{ABANDONED, Nanos};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stages {
    server: Server,
    /// The name as the envelope spells it.
    origin: String,
    parser: Parser,
    analyzer: Analyzer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pipeline {
    decoder: Decoder,
    servers: Vec<Stages>,
    pub coverage: Coverage,
    /// The server of the last record, which a line without a prefix goes on with.
    #[serde(default)]
    current: usize,
}

impl Pipeline {
    #[inline]
    pub fn line(&mut self, line: Line<'_>, calendar: &Calendar, sink: &mut impl Sink) {
        let Self {
            decoder,
            servers,
            coverage,
            current,
        } = self;
        decoder.line(
            line,
            &mut Router {
                servers,
                current,
                coverage,
                calendar,
                sink,
            },
        );
    }

    /// Nothing has been written for `quiet`, so what waited for more lines may be decided.
    pub fn idle(&mut self, quiet: Nanos, calendar: &Calendar, sink: &mut impl Sink) {
        let Self {
            decoder,
            servers,
            coverage,
            current,
        } = self;
        if quiet >= ABANDONED {
            decoder.flush(&mut Router {
                servers,
                current,
                coverage,
                calendar,
                sink,
            });
        }
        for Stages {
            server,
            parser,
            analyzer,
            ..
        } in servers
        {
            parser.idle(
                quiet,
                calendar,
                &mut Analysis {
                    server,
                    analyzer,
                    coverage,
                    sink,
                },
            );
            analyzer.idle(quiet, &mut |time, fact| sink.accept(server, time, fact));
        }
    }
}

/// Hands each record to the stages of the apiserver that wrote it.
struct Router<'a, S> {
    servers: &'a mut Vec<Stages>,
    current: &'a mut usize,
    coverage: &'a mut Coverage,
    calendar: &'a Calendar,
    sink: &'a mut S,
}

impl<S: Sink> Records for Router<'_, S> {
    #[inline]
    fn record(&mut self, origin: &Origin<'_>, record: Record<'_>) {
        // Of other programs only client-go's traces are kept, and they belong to no apiserver's pod.
        if origin.is_foreign && !record.is_trace() {
            return self.coverage.foreign += 1;
        }
        // journalctl puts its prefix only before the first line of a message.
        let goes_on = origin.name.is_empty()
            && matches!(record, Record::TraceLine(_) | Record::Unrecognized(_));
        let origin = if origin.is_foreign && origin.is_pod {
            &Origin::UNNAMED
        } else {
            origin
        };
        match record {
            Record::Unrecognized(line) => self.coverage.add_unrecognized(line),
            Record::Oversized | Record::Crash => {}
            _ => self.coverage.records += 1,
        }
        let is_current = |stages: &Stages| {
            goes_on
                || (stages.origin.len() == origin.name.len()
                    && (origin.name.is_empty() || stages.origin == origin.name))
        };
        if !self.servers.get(*self.current).is_some_and(is_current) {
            *self.current = self.find_or_add(origin);
        }
        let Stages {
            server,
            parser,
            analyzer,
            ..
        } = &mut self.servers[*self.current];
        parser.record(
            record,
            self.calendar,
            &mut Analysis {
                server,
                analyzer,
                coverage: self.coverage,
                sink: self.sink,
            },
        );
    }
}

impl<S> Router<'_, S> {
    #[cold]
    fn find_or_add(&mut self, origin: &Origin<'_>) -> usize {
        let position = |name: &str| self.servers.iter().position(|stages| stages.origin == name);
        let spelled = clip(origin.name, LABEL_BYTES);
        let is_past_limit = self.servers.len() >= SERVERS_PER_SOURCE && position(spelled).is_none();
        let spelled = if is_past_limit { "other" } else { spelled };
        position(spelled).unwrap_or_else(|| {
            let server = Server {
                index: self.servers.len(),
                name: server_name(spelled).into(),
                is_pod: origin.is_pod,
            };
            let (origin, parser, analyzer) =
                (spelled.into(), Parser::default(), Analyzer::default());
            self.servers.push(Stages {
                server,
                origin,
                parser,
                analyzer,
            });
            self.servers.len() - 1
        })
    }
}

fn server_name(spelled: &str) -> String {
    if spelled.parse::<std::net::IpAddr>().is_ok() {
        format!("node-{}", spelled.replace(['.', ':'], "-"))
    } else {
        // EKS names a server's audit stream after its log stream.
        printable(spelled).replacen("kube-apiserver-audit-", "kube-apiserver-", 1)
    }
}

struct Analysis<'a, S> {
    server: &'a Server,
    analyzer: &'a mut Analyzer,
    coverage: &'a mut Coverage,
    sink: &'a mut S,
}

impl<S: Sink> Events for Analysis<'_, S> {
    #[inline(always)]
    fn event(&mut self, time: Nanos, event: Event<'_>) {
        self.coverage.note(time, &event);
        self.analyzer.event(time, event, &mut |time, fact| {
            self.sink.accept(self.server, time, fact)
        });
    }
}
