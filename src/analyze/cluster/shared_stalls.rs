//! Finds stalls that several apiservers had at once, which point at the datastore they share.

use std::collections::VecDeque;

use crate::model::{Fact, Server, Sink, Stall};

/// Stalls come in the order of their ends, so a new one can overlap only the latest.
const KEPT: usize = 256;

#[derive(Default)]
pub struct SharedStalls {
    recent: VecDeque<RecentStall>,
}

struct RecentStall {
    server: Server,
    stall: Stall,
    is_shared: bool,
}

impl RecentStall {
    fn overlaps(&self, other: &Self) -> bool {
        self.server.name != other.server.name
            && self.stall.start <= other.stall.end
            && other.stall.start <= self.stall.end
    }

    fn mark_shared(&mut self, sink: &mut impl Sink) {
        if !self.is_shared {
            self.is_shared = true;
            sink.accept(
                &self.server,
                self.stall.end,
                &Fact::SharedStall(&self.stall),
            );
        }
    }
}

impl SharedStalls {
    /// Tells the sink once of each stall that turns out to be shared, this one or an earlier one.
    pub fn add(&mut self, server: &Server, stall: &Stall, sink: &mut impl Sink) {
        let mut new = RecentStall {
            server: server.clone(),
            stall: Stall {
                victims: Vec::new(),
                ..*stall
            },
            is_shared: false,
        };
        for earlier in &mut self.recent {
            if earlier.overlaps(&new) {
                earlier.mark_shared(sink);
                new.mark_shared(sink);
            }
        }
        if self.recent.len() == KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Ids};
    use crate::time::Nanos;

    #[derive(Default)]
    struct Shared(Vec<(String, Nanos)>);

    impl Sink for Shared {
        fn accept(&mut self, server: &Server, _: Nanos, fact: &Fact<'_>) {
            if let Fact::SharedStall(stall) = fact {
                self.0.push((server.name.to_string(), stall.start));
            }
        }
    }

    fn shared(stalls: &[(&str, Nanos, Nanos)]) -> Vec<(String, Nanos)> {
        let mut analyzer = SharedStalls::default();
        let mut sink = Shared::default();
        for &(name, start, end) in stalls {
            let server = Server {
                name: name.into(),
                ..Server::default()
            };
            let stall = Stall {
                ids: Ids::default(),
                start,
                end,
                cause: Cause::Storage,
                requests: 3,
                leases: 0,
                leader_elections: 0,
                victims: Vec::new(),
            };
            analyzer.add(&server, &stall, &mut sink);
        }
        sink.0
    }

    #[test]
    fn each_overlapping_stall_is_told_once() {
        let found = shared(&[("a", 1, 3), ("a", 4, 6), ("b", 2, 7), ("c", 5, 8)]);
        let wanted = [("a", 1), ("b", 2), ("a", 4), ("c", 5)];
        assert_eq!(found, wanted.map(|(name, start)| (name.into(), start)));
    }

    #[test]
    fn stalls_of_one_server_or_at_other_times_are_not_shared() {
        assert_eq!(shared(&[("a", 1, 3), ("a", 3, 5), ("b", 6, 9)]), []);
    }
}
