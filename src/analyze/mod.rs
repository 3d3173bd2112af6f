//! Events to facts: whatever takes more than one line to know. It runs on log time alone.
//!
//! [`server`] works out what one apiserver's events mean. [`cluster`] sees the facts of every
//! server of a control plane, in time order, and adds what only they together can show.

pub mod cluster;
pub mod server;
mod shared_process;

use compact_str::CompactString;
use hashbrown::HashMap;

use self::cluster::ClusterAnalyzer;
use self::server::ServerAnalyzer;
use crate::checkpoint::{Knowledge, PendingServer, SharedProcess};
use crate::limits::LABEL_BYTES;
use crate::model::{Event, Fact, Server, Sink, prefixed};
use crate::text::clip;
use crate::time::Nanos;

/// The analyzers of every server and every control plane that an engine reads.
#[derive(Default)]
pub struct Analysis {
    /// By [`Server::id`].
    servers: Vec<Option<AnalyzedServer>>,
    clusters: HashMap<CompactString, ClusterAnalyzer>,
}

struct AnalyzedServer {
    server: Server,
    analyzer: ServerAnalyzer,
    /// Other programs write to its log from within its process.
    is_shared: bool,
    starts: SharedProcess,
}

impl Analysis {
    /// Gives the server an id, and returns that.
    pub fn add(&mut self, mut server: Server) -> usize {
        let free = self.servers.iter().position(Option::is_none);
        let id = free.unwrap_or(self.servers.len());
        if id == self.servers.len() {
            self.servers.push(None);
        }
        server.id = id;
        if self.has_namesake_elsewhere(&server) {
            server.name = prefixed(&server.cluster, &server.name);
        }
        let analyzer = ServerAnalyzer::default();
        self.servers[id] = Some(AnalyzedServer {
            server,
            analyzer,
            is_shared: false,
            starts: SharedProcess::default(),
        });
        id
    }

    /// One export can hold pods of the same name from several clusters. The first keeps the label
    /// that it has been scraped under.
    fn has_namesake_elsewhere(&self, server: &Server) -> bool {
        self.servers.iter().flatten().any(|known| {
            known.server.log() == server.log()
                && known.server.name == server.name
                && known.server.cluster != server.cluster
                && !server.cluster.is_empty()
        })
    }

    pub fn remove(&mut self, id: usize) {
        self.servers[id] = None;
        let remaining = &self.servers;
        self.clusters.retain(|name, _| {
            let mut servers = remaining.iter().flatten();
            servers.any(|analyzed| analyzed.server.cluster == name)
        });
    }

    pub fn server(&self, id: usize) -> &Server {
        &self.get(id).server
    }

    /// Other programs write to the server's log from within its process.
    pub fn set_shared(&mut self, id: usize) {
        get_mut(&mut self.servers, id).is_shared = true;
    }

    pub fn event(&mut self, id: usize, time: Nanos, event: Event<'_>, sink: &mut impl Sink) {
        let AnalyzedServer {
            server,
            analyzer,
            is_shared,
            starts,
        } = get_mut(&mut self.servers, id);
        if !shared_process::admits(starts, *is_shared, time, &event) {
            return;
        }
        if let Event::Start { version, .. } = event {
            server.version = Some(clip(version, LABEL_BYTES).into());
        }
        analyzer.event(time, event, &mut |time, fact| {
            tell(&mut self.clusters, server, time, fact, sink);
        });
    }

    /// Lets a server decide what waited for more lines, as nothing has been written for `quiet`.
    /// Returns whether that gave any fact.
    pub fn idle(&mut self, id: usize, quiet: Nanos, sink: &mut impl Sink) -> bool {
        let AnalyzedServer {
            server, analyzer, ..
        } = get_mut(&mut self.servers, id);
        let mut has_facts = false;
        analyzer.idle(quiet, &mut |time, fact| {
            has_facts = true;
            tell(&mut self.clusters, server, time, fact, sink);
        });
        has_facts
    }

    /// Adds what lasts to `knowledge`, and the rest to `pending`.
    pub fn save(&self, id: usize, knowledge: &mut Knowledge, pending: &mut PendingServer) {
        let analyzed = self.get(id);
        knowledge.version.clone_from(&analyzed.server.version);
        pending.correlation = analyzed.analyzer.save(knowledge);
        pending.shared_process = analyzed.starts;
    }

    /// Also repeats the knowledge as facts, since a sink does not store what it can be told again.
    pub fn restore(
        &mut self,
        id: usize,
        knowledge: &Knowledge,
        pending: PendingServer,
        sink: &mut impl Sink,
    ) {
        let AnalyzedServer {
            server,
            analyzer,
            starts,
            ..
        } = get_mut(&mut self.servers, id);
        let time = pending.correlation.now;
        *starts = pending.shared_process;
        server.version.clone_from(&knowledge.version);
        *analyzer = ServerAnalyzer::restore(knowledge, pending.correlation);
        if let Some(version) = &server.version {
            sink.accept(server, time, &Fact::Version(version));
        }
        analyzer.announce(&mut |fact| sink.accept(server, time, fact));
    }

    fn get(&self, id: usize) -> &AnalyzedServer {
        self.servers[id].as_ref().expect("the server was added")
    }
}

fn get_mut(servers: &mut [Option<AnalyzedServer>], id: usize) -> &mut AnalyzedServer {
    servers[id].as_mut().expect("the server was added")
}

/// Hands a server's fact to the sink, and then to the analyzer of its control plane.
fn tell(
    clusters: &mut HashMap<CompactString, ClusterAnalyzer>,
    server: &Server,
    time: Nanos,
    fact: &Fact<'_>,
    sink: &mut impl Sink,
) {
    sink.accept(server, time, fact);
    if ClusterAnalyzer::wants(fact) {
        let cluster = clusters.entry(server.cluster.clone()).or_default();
        cluster.fact(server, fact, sink);
    }
}
