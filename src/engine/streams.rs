//! Divides the records of one log by the apiserver that wrote them, and parses each stream.

use std::net::IpAddr;

use super::coverage::Coverage;
use crate::checkpoint::ServerKey;
use crate::decode::Records;
use crate::limits::{LABEL_BYTES, SERVERS_PER_SOURCE};
use crate::model::{Event, Identity, LogId, Origin, Pod, Record, Server};
use crate::parse::{self, Calendar, Events, Parser};
use crate::text::{clip, printable};
use crate::time::Nanos;

/// The stages after parsing.
pub trait Downstream {
    /// Returns the server's id.
    fn add_server(&mut self, server: Server) -> usize;
    fn event(&mut self, server: usize, time: Nanos, event: Event<'_>);
}

pub struct Stream {
    pub key: ServerKey,
    pub server: usize,
    pub parser: Parser,
}

pub struct Streams {
    log: LogId,
    pub identity: Identity,
    pub all: Vec<Stream>,
    /// The stream of the last record, with which a line that has no prefix goes on.
    pub current: usize,
    pub coverage: Coverage,
}

impl Streams {
    pub fn new(log: LogId, identity: Identity, coverage: Coverage) -> Self {
        Self {
            log,
            identity,
            all: Vec::new(),
            current: 0,
            coverage,
        }
    }

    /// Returns the index of the stream. `add_server` is called if it is new.
    pub fn find_or_add(
        &mut self,
        name: &str,
        is_pod: bool,
        add_server: impl FnOnce(Server) -> usize,
    ) -> usize {
        let mut name = clip(name, LABEL_BYTES);
        if self.all.len() >= SERVERS_PER_SOURCE && self.position(name).is_none() {
            name = "other";
        }
        if let Some(index) = self.position(name) {
            return index;
        }
        let key = ServerKey {
            name: name.into(),
            is_pod,
        };
        let server = add_server(self.describe(&key));
        let parser = Parser::default();
        self.all.push(Stream {
            key,
            server,
            parser,
        });
        self.all.len() - 1
    }

    /// Lets each parser decide what waited for more lines.
    pub fn idle(&mut self, quiet: Nanos, calendar: &Calendar, downstream: &mut impl Downstream) {
        for stream in &mut self.all {
            let mut events = StreamEvents {
                server: stream.server,
                coverage: &mut self.coverage,
                downstream,
            };
            stream.parser.idle(quiet, calendar, &mut events);
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|stream| stream.key.name == name)
    }

    fn describe(&self, key: &ServerKey) -> Server {
        let identity = &self.identity;
        let mut server = Server {
            rank: (self.log, self.all.len()),
            cluster: identity.cluster().into(),
            ..Server::default()
        };
        if key.name.is_empty() {
            server.name = identity.own_label().into();
            server.is_named = identity.pod.is_some() || identity.given.is_some();
            server.pod.clone_from(&identity.pod);
            return server;
        }
        server.is_named = true;
        server.name = match &identity.given {
            Some(given) if !key.is_pod => given.into(),
            _ => server_name(&key.name).into(),
        };
        if key.is_pod {
            server.pod = Some(Pod {
                name: server.name.to_string(),
                ..Pod::default()
            });
        }
        server
    }
}

fn server_name(spelled: &str) -> String {
    if spelled.parse::<IpAddr>().is_ok() {
        format!("node-{}", spelled.replace(['.', ':'], "-"))
    } else {
        // EKS names a server's audit stream after its log stream.
        printable(spelled).replacen("kube-apiserver-audit-", "kube-apiserver-", 1)
    }
}

/// Hands each record to the parser of its stream.
pub struct Router<'a, D> {
    pub streams: &'a mut Streams,
    pub calendar: &'a Calendar,
    pub downstream: &'a mut D,
}

impl<D: Downstream> Records for Router<'_, D> {
    fn record(&mut self, origin: &Origin<'_>, record: Record<'_>) {
        let streams = &mut *self.streams;
        // Of other programs only client-go's traces are kept, and they belong to no apiserver's pod.
        if origin.is_foreign && !record.is_trace() {
            streams.coverage.foreign += 1;
            return;
        }
        // journalctl puts its prefix only before the first line of a message.
        let goes_on = origin.name.is_empty()
            && matches!(record, Record::TraceLine(_) | Record::Unrecognized(..));
        let origin = if origin.is_foreign && origin.is_pod {
            &Origin::UNNAMED
        } else {
            origin
        };
        match record {
            Record::Unrecognized(line, _) if parse::is_last_error(line) => {
                streams.coverage.records += 1
            }
            Record::Unrecognized(line, _) => streams.coverage.add_unrecognized(line),
            Record::Unsupported(advice) => streams.coverage.add_unsupported(advice),
            Record::Oversized | Record::Crash(..) => {}
            _ => streams.coverage.records += 1,
        }
        let current = streams.all.get(streams.current);
        if !current.is_some_and(|stream| goes_on || stream.key.name == origin.name) {
            let add_server = |server| self.downstream.add_server(server);
            streams.current = streams.find_or_add(origin.name, origin.is_pod, add_server);
        }
        let stream = &mut streams.all[streams.current];
        let mut events = StreamEvents {
            server: stream.server,
            coverage: &mut streams.coverage,
            downstream: self.downstream,
        };
        stream.parser.record(record, self.calendar, &mut events);
    }
}

struct StreamEvents<'a, D> {
    server: usize,
    coverage: &'a mut Coverage,
    downstream: &'a mut D,
}

impl<D: Downstream> Events for StreamEvents<'_, D> {
    fn event(&mut self, time: Nanos, event: Event<'_>) {
        self.coverage.add_event(time, &event);
        self.downstream.event(self.server, time, event);
    }
}
