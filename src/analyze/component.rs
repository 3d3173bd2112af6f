//! The analyzer that each component of a control plane has.

use super::member::MemberAnalyzer;
use super::server::ServerAnalyzer;
use super::shared_process;
use crate::checkpoint::{Knowledge, PendingServer, SharedProcess};
use crate::model::{Component, Event, Fact, Lifecycle};
use crate::time::Nanos;

pub enum ComponentAnalyzer {
    Apiserver {
        analyzer: Box<ServerAnalyzer>,
        /// Other programs write to its log from within its process.
        is_shared: bool,
        starts: SharedProcess,
    },
    /// It loses its lease as it would inside the apiserver's process.
    Controller(Box<ServerAnalyzer>),
    Datastore(Box<MemberAnalyzer>),
}

impl ComponentAnalyzer {
    pub fn new(component: Component) -> Self {
        match component {
            Component::Apiserver => Self::Apiserver {
                analyzer: Box::default(),
                is_shared: false,
                starts: SharedProcess::default(),
            },
            Component::Controller => Self::Controller(Box::default()),
            Component::Datastore => Self::Datastore(Box::default()),
        }
    }

    pub fn restore(component: Component, knowledge: &Knowledge, pending: PendingServer) -> Self {
        let mut restored = Self::new(component);
        match &mut restored {
            Self::Apiserver {
                analyzer, starts, ..
            } => {
                **analyzer = ServerAnalyzer::restore(knowledge, pending.correlation);
                *starts = pending.shared_process;
            }
            Self::Controller(analyzer) => {
                **analyzer = ServerAnalyzer::restore(knowledge, pending.correlation);
            }
            Self::Datastore(analyzer) => {
                let known = knowledge.member.clone().unwrap_or_default();
                **analyzer = MemberAnalyzer::restore(known, pending.member.unwrap_or_default());
            }
        }
        restored
    }

    pub fn save(&self, knowledge: &mut Knowledge, pending: &mut PendingServer) {
        match self {
            Self::Apiserver {
                analyzer, starts, ..
            } => {
                pending.correlation = analyzer.save(knowledge);
                pending.shared_process = *starts;
            }
            Self::Controller(analyzer) => pending.correlation = analyzer.save(knowledge),
            Self::Datastore(analyzer) => {
                let (known, recent) = analyzer.save();
                knowledge.member = Some(known);
                pending.member = Some(recent);
            }
        }
    }

    /// Repeats what is known, for sinks that start empty after a restore.
    pub fn announce(&self, out: &mut impl FnMut(&Fact<'_>)) {
        match self {
            Self::Apiserver { analyzer, .. } => analyzer.announce(out),
            Self::Controller(_) => {}
            Self::Datastore(analyzer) => analyzer.announce(out),
        }
    }

    pub fn set_shared(&mut self) {
        if let Self::Apiserver { is_shared, .. } = self {
            *is_shared = true;
        }
    }

    /// Whether the event is the component's own, and is wanted.
    #[inline]
    pub fn admits(&mut self, time: Nanos, event: &Event<'_>) -> bool {
        match self {
            Self::Apiserver {
                is_shared, starts, ..
            } => shared_process::admits(starts, *is_shared, time, event),
            Self::Controller(_) => matches!(
                event,
                Event::Lifecycle(Lifecycle::RenewalFailed { .. } | Lifecycle::LeaderExit { .. })
            ),
            Self::Datastore(_) => true,
        }
    }

    #[inline]
    pub fn event(&mut self, time: Nanos, event: Event<'_>, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        match self {
            Self::Apiserver { analyzer, .. } | Self::Controller(analyzer) => {
                analyzer.event(time, event, out);
            }
            Self::Datastore(analyzer) => analyzer.event(time, event, out),
        }
    }

    /// The control plane's logs have reached `now`.
    pub fn tick(&mut self, now: Nanos, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        if let Self::Datastore(analyzer) = self {
            analyzer.advance(now, out);
        }
    }

    /// Its own log has been quiet for `quiet`.
    pub fn idle(&mut self, quiet: Nanos, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        if let Self::Apiserver { analyzer, .. } = self {
            analyzer.idle(quiet, out);
        }
    }
}
