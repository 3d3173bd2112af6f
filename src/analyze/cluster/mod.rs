//! What only the servers of one control plane together can show.

mod shared_stalls;

use self::shared_stalls::SharedStalls;
use crate::model::{Fact, Server, Sink};

/// Sees the facts of every server of one control plane, in the order of the events behind them.
#[derive(Default)]
pub struct ClusterAnalyzer {
    shared_stalls: SharedStalls,
}

impl ClusterAnalyzer {
    /// Most facts are line counts and quick requests, which are not worth finding the cluster for.
    pub fn wants(fact: &Fact<'_>) -> bool {
        matches!(fact, Fact::Stall(_))
    }

    pub fn fact(&mut self, server: &Server, fact: &Fact<'_>, sink: &mut impl Sink) {
        if let Fact::Stall(stall) = fact {
            self.shared_stalls.add(server, stall, sink);
        }
    }
}
