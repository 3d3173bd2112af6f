//! The sink that holds the metrics of every server.

use std::collections::BTreeMap;

use super::member_totals;
use super::series_map::AtCap;
use super::server_totals::ServerTotals;
use crate::checkpoint::Metric;
use crate::model::{Component, Fact, LogId, Server, Sink};
use crate::time::Nanos;

#[derive(Debug, Default)]
pub struct Totals {
    /// By [`Server::id`].
    servers: Vec<Option<ServerTotals>>,
    at_cap: AtCap,
}

impl Totals {
    /// For a daemon, in which idle series make room for new ones. A replay keeps every total.
    pub fn evicting() -> Self {
        Self {
            servers: Vec::new(),
            at_cap: AtCap::EvictIdle,
        }
    }

    /// In the order of their ranks.
    pub fn servers(&self) -> Vec<&ServerTotals> {
        let mut servers: Vec<_> = self.servers.iter().flatten().collect();
        servers.sort_by_key(|totals| totals.server.rank);
        servers
    }

    pub fn get(&self, server: usize) -> Option<&ServerTotals> {
        self.servers.get(server)?.as_ref()
    }

    pub(super) fn get_mut(&mut self, server: usize) -> Option<&mut ServerTotals> {
        self.servers.get_mut(server)?.as_mut()
    }

    pub fn restore(&mut self, server: &Server, metrics: &BTreeMap<String, Metric>, now: Nanos) {
        self.of(server, 0).restore(metrics, now);
    }

    /// Zeroes whatever counts up in one log. Gauges describe the apiserver, and stay true.
    pub fn reset(&mut self, log: LogId) {
        for totals in self.servers.iter_mut().flatten() {
            if totals.server.log() == log {
                totals.reset();
            }
        }
    }

    pub fn remove(&mut self, log: LogId) {
        for totals in &mut self.servers {
            totals.take_if(|totals| totals.server.log() == log);
        }
    }

    #[inline]
    fn of(&mut self, server: &Server, time: Nanos) -> &mut ServerTotals {
        if self.servers.len() <= server.id {
            self.servers.resize_with(server.id + 1, || None);
        }
        self.servers[server.id].get_or_insert_with(|| ServerTotals::new(server, self.at_cap, time))
    }
}

impl Sink for Totals {
    #[inline]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        let totals = self.of(server, time);
        match server.component {
            Component::Datastore => member_totals::accept(totals, time, fact),
            _ => totals.accept(time, fact),
        }
    }
}
