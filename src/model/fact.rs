//! What `analyze` hands to the sinks: what happened, each thing once.

use serde::{Deserialize, Serialize};

use super::{
    Block, Call, Cause, Conversion, Exit, ExitStreak, Flaw, Holdup, Ids, IncidentNews, LoggedError,
    MemberEvent, MemberStatus, Placement, Request, Server, Severity, Times, WebhookFailure,
};
use crate::time::Nanos;

#[derive(Debug)]
pub enum Fact<'a> {
    Line(Severity),
    Trace(&'a Trace<'a>),
    Stall(&'a Stall),
    /// A stall that was told before overlaps one of another apiserver of the same cluster.
    SharedStall(&'a Stall),
    WebhookFailure(&'a WebhookFailure<'a>, Ids),
    ConversionFailure(Conversion<'a>),
    /// The number of a group's CRDs has changed.
    Crds {
        group: &'a str,
        count: u64,
    },
    CrdsComplete(bool),
    CrdRegistered {
        group: &'a str,
        version: &'a str,
    },
    Start {
        version: &'a str,
    },
    /// The version of a start that was read before the exporter's own restart.
    Version(&'a str),
    Serving,
    Exit(&'a Exit),
    /// The streak has grown, or has ended and has a count of 0.
    ExitStreak(ExitStreak),
    LeaseLost {
        program: &'a str,
    },
    /// `None` where the log does not show it.
    TracesEnabled(Option<bool>),
    /// One of `parse::problems()`, by its label.
    Problem(&'a str),
    Error(&'a LoggedError<'a>),
    Request {
        request: &'a Request<'a>,
        client: &'a str,
        resource: &'a str,
        /// This and `resource` are fit for labels: they are `other` for a name that may be made up.
        namespace: &'a str,
    },
    Flaw(Flaw),
    /// A slow call in the log of a member of the datastore.
    Call(&'a Call),
    /// A call that was told before has found its place in a trace.
    PlacedCall(&'a Call, Placement),
    /// An event that was told before held a call or a request, and is repeated beneath it.
    PlacedHoldup(&'a Holdup, Placement),
    Member(MemberEvent<'a>),
    /// It is told whenever any of it changes.
    MemberStatus(&'a MemberStatus),
    /// How many voting members the datastore has, as one of them knows it.
    Voters(u32),
    Incident(IncidentNews<'a>),
}

/// A block in which every item has its true start and end, inside its parent's.
#[derive(Debug)]
pub struct Trace<'a> {
    pub block: &'a Block,
    pub ids: Ids,
    pub request: Option<SlowRequest<'a>>,
    pub source: TraceSource,
}

/// A slow request counts once, from whichever log shows it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceSource {
    Trace,
    /// No trace came for this slow audit event. Its block has only a root, and its ids are those of
    /// the event's own span.
    Audit,
    /// A trace whose request has been counted from the audit log already.
    LateTrace,
}

impl<'a> Trace<'a> {
    /// Whether the apiserver printed it as a `Trace[…]` block.
    pub fn is_printed(&self) -> bool {
        self.source != TraceSource::Audit
    }

    /// Its request, unless that has been counted before.
    pub fn new_request(&self) -> Option<&SlowRequest<'a>> {
        match self.source {
            TraceSource::LateTrace => None,
            _ => self.request.as_ref(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SlowRequest<'a> {
    pub client: &'a str,
    /// What took most of the time.
    pub cause: Cause,
    pub times: Times,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stall {
    pub ids: Ids,
    pub start: Nanos,
    pub end: Nanos,
    pub cause: Cause,
    pub requests: u32,
    /// How many of the requests were for leases.
    pub leases: u32,
    /// How many of the requests came from a leader election.
    pub leader_elections: u32,
    /// The first of the requests.
    pub victims: Vec<Ids>,
}

/// Takes facts. Those of different servers come interleaved.
pub trait Sink {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>);
}

impl<S: Sink> Sink for &mut S {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        (**self).accept(server, time, fact);
    }
}

impl<S: Sink> Sink for Option<S> {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        if let Some(sink) = self {
            sink.accept(server, time, fact);
        }
    }
}

impl<A: Sink, B: Sink> Sink for (A, B) {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        self.0.accept(server, time, fact);
        self.1.accept(server, time, fact);
    }
}
