//! What is known of whole logs, for a summary that is given only a stretch of them.

use std::collections::BTreeSet;

use compact_str::CompactString;

use super::context::Rank;
use super::server::ServerSummary;
use super::starts::Beginning;
use super::values::Period;

/// One entry for each server, in the order of their ranks.
#[derive(Clone, Debug, Default)]
pub struct History(pub(super) Vec<ServerHistory>);

/// All that a server's summary takes whatever the window, and that a checkpoint does not repeat.
#[derive(Clone, Debug)]
pub(super) struct ServerHistory {
    pub name: CompactString,
    pub rank: Rank,
    lines: Option<Period>,
    requests: Option<Period>,
    problems: BTreeSet<CompactString>,
    beginning: Beginning,
}

impl History {
    pub(super) fn of(servers: &[ServerSummary]) -> Self {
        let mut entries: Vec<_> = servers.iter().map(ServerHistory::of).collect();
        entries.sort_by_key(|entry| entry.rank);
        Self(entries)
    }

    /// The period of all records.
    pub fn period(&self) -> Option<Period> {
        self.0
            .iter()
            .map(ServerHistory::period)
            .fold(None, Period::union)
    }

    /// The period of one apiserver's records.
    pub fn period_of(&self, name: &str) -> Option<Period> {
        let own = self.0.iter().filter(|server| server.name == name);
        own.map(ServerHistory::period).fold(None, Period::union)
    }

    /// The names of the apiservers, each once.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for server in &self.0 {
            if !names.contains(&server.name.as_str()) {
                names.push(server.name.as_str());
            }
        }
        names
    }
}

impl ServerHistory {
    fn of(server: &ServerSummary) -> Self {
        Self {
            name: server.name.clone(),
            rank: server.rank,
            lines: server.totals.all_lines,
            requests: server.totals.all_requests,
            problems: server.totals.all_problems.clone(),
            beginning: server.starts.beginning(),
        }
    }

    fn period(&self) -> Option<Period> {
        Period::union(self.lines, self.requests)
    }

    pub fn apply_to(&self, server: &mut ServerSummary) {
        let totals = &mut server.totals;
        totals.all_lines = Period::union(totals.all_lines, self.lines);
        totals.all_requests = Period::union(totals.all_requests, self.requests);
        totals.all_problems.extend(self.problems.iter().cloned());
        server.starts.set_beginning(self.beginning.clone());
    }
}
