//! Divides the records of one log into streams, and drops those of other programs.

use super::attribution::{
    Verdict, add_evidence, is_store_of_add_on, named_program, program_of_path,
};
use super::coverage::{Coverage, is_log_call};
use super::stream::Stream;
use crate::checkpoint::ServerKey;
use crate::decode::Records;
use crate::limits::SERVERS_PER_SOURCE;
use crate::model::{Event, Identity, LogId, Origin, Record, Server};
use crate::parse::{self, Author, Calendar, Events, TimeClues};
use crate::text::programs::Program;
use crate::time::Nanos;

/// The stages after parsing.
pub trait Downstream {
    /// Whether they get the events of every stream that may turn out to be an apiserver's, and
    /// decide at the end. Otherwise a stream's records go on only while it looks like one.
    const DECIDES_LATER: bool;

    /// Returns the number under which the stream's events come.
    fn add_stream(&mut self, server: &Server) -> usize;

    /// The events that follow come from this record. `is_counted` says that it is one of the
    /// stream's records in the log's coverage.
    fn begin_record(&mut self, stream: &Stream, record: &Record<'_>, is_counted: bool);

    fn event(&mut self, stream: usize, time: Nanos, event: Event<'_>);
}

#[derive(Clone, Copy)]
enum Route {
    Stream(usize),
    Foreign(Program),
}

pub struct Streams {
    log: LogId,
    pub identity: Identity,
    pub all: Vec<Stream>,
    /// What the last section header said.
    pub section: Option<ServerKey>,
    /// The origin of the last record as it was given, and where that record went.
    last: Option<(ServerKey, Route)>,
    /// The stream of the datastore or the controller at that origin, once it has been looked up.
    last_beside: Option<usize>,
    pub coverage: Coverage,
    /// What the lines of other programs show of the year and the zone.
    pub foreign_clues: TimeClues,
    /// New parsers hand on the lines of blocks as they are.
    pub defers_blocks: bool,
}

impl Streams {
    pub fn new(log: LogId, identity: Identity) -> Self {
        Self {
            log,
            identity,
            all: Vec::new(),
            section: None,
            last: None,
            last_beside: None,
            coverage: Coverage::default(),
            foreign_clues: TimeClues::default(),
            defers_blocks: false,
        }
    }

    /// The origin of the last record, with which a line that has no prefix goes on.
    pub fn last_origin(&self) -> Option<ServerKey> {
        self.last.as_ref().map(|(origin, _)| origin.clone())
    }

    /// Adds the stream of a checkpoint's key.
    pub fn restore(&mut self, key: &ServerKey) {
        if self.position(key).is_none() {
            let program = self.program_of(&key.origin());
            self.push(key.clone(), program);
        }
    }

    pub fn restore_last_origin(&mut self, origin: &ServerKey) {
        self.reroute(&origin.origin(), false);
    }

    /// Lets each parser decide what waited for more lines.
    pub fn idle(&mut self, quiet: Nanos, calendar: &Calendar, downstream: &mut impl Downstream) {
        for stream in &mut self.all {
            if let Some(id) = stream.id {
                let coverage = &mut self.coverage;
                let mut events = StreamEvents {
                    id,
                    coverage,
                    downstream,
                };
                stream.parser.idle(quiet, calendar, &mut events);
            }
        }
    }

    fn route(&mut self, origin: &Origin<'_>, record: &Record<'_>, is_log_call: bool) -> Route {
        // journalctl puts its prefix only before the first line of a message.
        let goes_on = matches!(
            record,
            Record::TraceLine(_)
                | Record::ErrorValue { .. }
                | Record::Unrecognized(..)
                | Record::Crash(..)
        ) && *origin == Origin::UNNAMED;
        match &self.last {
            Some((last, route)) if goes_on || last.origin() == *origin => match route {
                Route::Foreign(Program::Unfamiliar) if is_log_call => self.reroute(origin, true),
                route => *route,
            },
            _ => self.reroute(origin, is_log_call),
        }
    }

    /// A journal holds dozens of unfamiliar programs. Only one that logs as Kubernetes does gets a
    /// stream.
    fn reroute(&mut self, given: &Origin<'_>, is_log_call: bool) -> Route {
        let section = self.section.clone().unwrap_or_default();
        let origin = given.or(&section.origin());
        let route = match self.program_of(&origin) {
            Some(program) if program.is_foreign() => Route::Foreign(program),
            program => self.find_or_add(&origin, program, is_log_call),
        };
        self.last = Some((given.into(), route));
        self.last_beside = None;
        route
    }

    fn program_of(&self, origin: &Origin<'_>) -> Option<Program> {
        // A file that is read in spite of its name, such as `etcd-outage.log`, is known by its lines.
        let of_path = program_of_path(&self.identity).filter(|program| match program {
            Program::Apiserver | Program::AllInOne => true,
            Program::Datastore | Program::Controller => !self.identity.is_program_doubted,
            Program::Other | Program::Unfamiliar => false,
        });
        match (named_program(origin), of_path) {
            // A prefix such as a container's id says less than the file's name.
            (Some(Program::Unfamiliar), Some(Program::Apiserver)) if self.section.is_none() => {
                Some(Program::Apiserver)
            }
            (named, of_path) => named.or(of_path),
        }
    }

    fn find_or_add(
        &mut self,
        origin: &Origin<'_>,
        program: Option<Program>,
        is_log_call: bool,
    ) -> Route {
        let is_unfamiliar = program == Some(Program::Unfamiliar);
        let mut key = ServerKey::from(origin);
        if !is_unfamiliar {
            // A server's own log and its audit log have two names, and are one stream.
            key.program.clear();
        }
        if self.position(&key).is_none() {
            let is_alike =
                |stream: &&Stream| (stream.program == Some(Program::Unfamiliar)) == is_unfamiliar;
            let is_full = self.all.iter().filter(is_alike).count() >= SERVERS_PER_SOURCE;
            if is_unfamiliar && (is_full || !is_log_call) {
                return Route::Foreign(Program::Unfamiliar);
            }
            if is_full {
                key = ServerKey {
                    pod: "other".into(),
                    ..ServerKey::default()
                };
            }
        }
        let index = self
            .position(&key)
            .unwrap_or_else(|| self.push(key, program));
        let stream = &mut self.all[index];
        // A checkpoint's key does not say which known program it was.
        if !is_unfamiliar {
            stream.program = program.or(stream.program);
        }
        Route::Stream(index)
    }

    /// The stream of the datastore or the controller that wrote the last record. A datastore inside
    /// k3s shares the apiserver's origin, so the name of the program sets its key apart.
    fn beside(&mut self, program: Program) -> Option<usize> {
        if let Some(index) = self.last_beside
            && self.all[index].program == Some(program)
        {
            return Some(index);
        }
        let section = self.section.clone().unwrap_or_default();
        let (given, _) = self.last.as_ref()?;
        let mut key = ServerKey::from(&given.origin().or(&section.origin()));
        let own_pod = self.identity.pod.as_ref().map_or("", |pod| &pod.name);
        let pod = if key.pod.is_empty() {
            own_pod
        } else {
            &key.pod
        };
        if program == Program::Datastore && is_store_of_add_on(pod) {
            return None;
        }
        key.program = match program {
            Program::Datastore => "etcd".into(),
            _ => "kube-controller-manager".into(),
        };
        self.last_beside = self.position(&key);
        if self.last_beside.is_none() && self.all.len() < 3 * SERVERS_PER_SOURCE {
            self.last_beside = Some(self.push(key, Some(program)));
        }
        self.last_beside
    }

    /// If this is the systemd of a host on which an apiserver logs, the stream of that server.
    fn supervised_by(&self, origin: &Origin<'_>) -> Option<usize> {
        if origin.program != "systemd" {
            return None;
        }
        self.all.iter().position(|stream| {
            let is_server =
                stream.verdict() == Verdict::Apiserver || stream.program == Some(Program::AllInOne);
            is_server && stream.key.host == origin.host
        })
    }

    fn position(&self, key: &ServerKey) -> Option<usize> {
        self.all
            .iter()
            .position(|stream| stream.key.is_same_stream(key))
    }

    fn push(&mut self, key: ServerKey, program: Option<Program>) -> usize {
        let index = self.all.len();
        let mut stream = Stream::new(&self.identity, key, program, (self.log, index));
        if self.defers_blocks {
            stream.parser.defer_blocks();
        }
        self.all.push(stream);
        index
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
        match record {
            Record::Section => {
                streams.section = Some(origin.into());
                streams.last = None;
                return;
            }
            Record::Unsupported(advice) => streams.coverage.add_unsupported(advice),
            _ => {}
        }
        let is_log_call = is_log_call(&record);
        let is_of_datastore = matches!(record, Record::Datastore(_));
        let route = streams.route(origin, &record, is_log_call && !is_of_datastore);
        let beside = match (route, &record) {
            (Route::Foreign(Program::Other), _) => None,
            _ if is_of_datastore => streams.beside(Program::Datastore),
            (Route::Foreign(Program::Controller), Record::Message(_)) => {
                streams.beside(Program::Controller)
            }
            _ => None,
        };
        if let Some(index) = beside {
            self.beside_record(index, record);
            return;
        }
        match route {
            Route::Stream(_) if is_of_datastore => streams.coverage.foreign += 1,
            Route::Stream(index) => self.stream_record(index, record, is_log_call),
            Route::Foreign(program) => {
                streams.coverage.foreign += 1;
                if D::DECIDES_LATER {
                    // A node's own daemons may keep another zone than its containers.
                    streams
                        .foreign_clues
                        .add(&record, program.is_beside_apiserver());
                }
                if let Some(index) = streams.supervised_by(origin) {
                    self.bystander(index, &record, is_log_call);
                }
            }
        }
    }
}

impl<D: Downstream> Router<'_, D> {
    fn stream_record(&mut self, index: usize, record: Record<'_>, is_log_call: bool) {
        let coverage = &mut self.streams.coverage;
        let stream = &mut self.streams.all[index];
        if D::DECIDES_LATER {
            stream.clues.add(&record, true);
        }
        let mut author = Author::Unknown;
        let has_author = is_log_call || matches!(record, Record::ErrorValue { .. });
        // A trace can show only that a stream is an apiserver's.
        let is_moot = stream.evidence.apiserver > 0 && parse::is_of_trace(&record);
        if stream.program != Some(Program::Apiserver) && has_author && !is_moot {
            author = parse::author(&record);
            add_evidence(&mut stream.evidence, author);
        }
        if author.is_other() || (!D::DECIDES_LATER && stream.verdict() == Verdict::Foreign) {
            coverage.foreign += 1;
            // Separate processes share a tag such as `hyperkube`, and outlive one another.
            if stream.program != Some(Program::Unfamiliar) {
                self.bystander(index, &record, is_log_call);
            }
            return;
        }
        let is_alone = stream.program == Some(Program::Apiserver);
        stream.parser.is_apiserver_alone = is_alone;
        // Any command may end with such an error, so it counts only where no other program writes.
        let is_counted = match record {
            Record::Unrecognized(line, _) if is_alone && !is_log_call => {
                parse::is_command_error(line)
            }
            _ => is_log_call,
        };
        coverage.add_record(&record, is_counted);
        let id = *stream
            .id
            .get_or_insert_with(|| self.downstream.add_stream(&stream.server));
        self.downstream.begin_record(stream, &record, is_counted);
        let mut events = StreamEvents {
            id,
            coverage,
            downstream: self.downstream,
        };
        stream.parser.record(record, self.calendar, &mut events);
    }

    /// Takes a record of the datastore, or of a controller, of which only the lease matters.
    fn beside_record(&mut self, index: usize, record: Record<'_>) {
        let coverage = &mut self.streams.coverage;
        let stream = &mut self.streams.all[index];
        if D::DECIDES_LATER {
            stream.clues.add(&record, true);
        }
        coverage.add_record(&record, true);
        let id = *stream
            .id
            .get_or_insert_with(|| self.downstream.add_stream(&stream.server));
        self.downstream.begin_record(stream, &record, true);
        let mut events = StreamEvents {
            id,
            coverage,
            downstream: self.downstream,
        };
        match stream.program {
            Some(Program::Datastore) => stream.parser.record(record, self.calendar, &mut events),
            _ => stream.parser.bystander(&record, self.calendar, &mut events),
        }
    }

    /// Shows a server's parser a record that is not the server's, but may tell how it ended.
    fn bystander(&mut self, index: usize, record: &Record<'_>, is_log_call: bool) {
        let stream = &mut self.streams.all[index];
        let Some(id) = stream.id else {
            return;
        };
        if stream.verdict() == Verdict::Foreign {
            return;
        }
        self.downstream.begin_record(stream, record, is_log_call);
        let mut events = StreamEvents {
            id,
            coverage: &mut self.streams.coverage,
            downstream: self.downstream,
        };
        stream.parser.bystander(record, self.calendar, &mut events);
    }
}

struct StreamEvents<'a, D> {
    id: usize,
    coverage: &'a mut Coverage,
    downstream: &'a mut D,
}

impl<D: Downstream> Events for StreamEvents<'_, D> {
    fn event(&mut self, time: Nanos, event: Event<'_>) {
        self.coverage.add_event(time, &event);
        self.downstream.event(self.id, time, event);
    }
}
