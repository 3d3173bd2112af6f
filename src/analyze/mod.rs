//! Events to facts: whatever takes more than one line to know. It runs on log time alone.

mod cause;
mod client;
mod crds;
mod echoes;
mod failures;
mod resources;
mod stall;
mod timeline;
mod tracing;

use serde::{Deserialize, Serialize};

use self::cause::Causes;
use self::crds::Crds;
use self::echoes::Echoes;
use self::failures::Failures;
use self::resources::Resources;
use self::stall::Stalls;
use self::tracing::Tracing;
use crate::model::{
    Block, Event, Fact, Ids, Outcome, Reason, Reporter, Request, Role, SlowRequest, Trace,
    WebhookFailure,
};
use crate::time::Nanos;

const UNAUTHORIZED: u16 = 401;

/// Analyzes the events of one apiserver.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Analyzer {
    /// The time of the last record.
    now: Nanos,
    causes: Causes,
    crds: Crds,
    echoes: Echoes,
    failures: Failures,
    resources: Resources,
    stalls: Stalls,
    tracing: Tracing,
    #[serde(skip)]
    client: String,
}

impl Analyzer {
    #[inline(always)]
    pub fn event(&mut self, time: Nanos, event: Event<'_>, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        let traces_were_enabled = self.tracing.is_enabled;
        match event {
            Event::Line(severity) => {
                self.now = time;
                self.advance(0, out);
                out(time, &Fact::Line(severity));
            }
            Event::Block(mut block) => self.block(&mut block, out),
            Event::Request(request) => self.request(&request, time, out),
            event => self.rare_event(time, event, &mut |fact| out(time, fact)),
        }
        if self.tracing.is_enabled != traces_were_enabled {
            out(time, &Fact::TracesEnabled(self.tracing.is_enabled));
        }
    }

    /// Nothing has been written for `quiet`.
    pub fn idle(&mut self, quiet: Nanos, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        let traces_were_enabled = self.tracing.is_enabled;
        self.advance(quiet, out);
        if self.tracing.is_enabled != traces_were_enabled {
            out(self.now, &Fact::TracesEnabled(self.tracing.is_enabled));
        }
    }

    #[inline(always)]
    fn advance(&mut self, quiet: Nanos, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        let now = self.now;
        self.stalls
            .advance(now, quiet, &mut |stall| out(stall.end, &Fact::Stall(stall)));
        self.crds.advance(now + quiet, &mut |fact| out(now, fact));
        self.tracing.advance(now, quiet);
    }

    fn block(&mut self, block: &mut Block, out: &mut impl FnMut(Nanos, &Fact<'_>)) {
        timeline::resolve(block, &self.failures);
        let root = block.root();
        let ids = Ids::new(block.hash, block.audit_id().unwrap_or_default());
        self.tracing.trace(root.end);
        let request = if root.role == Role::Request {
            let times = self.causes.split(block, ids);
            let client = client::of_user_agent(block.get(block.user_agent), &mut self.client);
            let request = SlowRequest {
                client,
                cause: cause::largest(&times),
                times,
            };
            self.stalls.add(block, ids, &request, &mut |stall| {
                out(stall.end, &Fact::Stall(stall))
            });
            Some(request)
        } else {
            self.causes.remember(block, ids);
            None
        };
        out(
            root.end,
            &Fact::Trace(&Trace {
                block,
                ids,
                request,
            }),
        );
    }

    fn request(
        &mut self,
        request: &Request<'_>,
        time: Nanos,
        out: &mut impl FnMut(Nanos, &Fact<'_>),
    ) {
        let client = match client::of_user(request.user) {
            Some(user) => user,
            // A stranger's user agent can be anything.
            None if request.code == Some(UNAUTHORIZED) => "unauthenticated",
            None => client::of_user_agent(request.user_agent, &mut self.client),
        };
        out(
            time,
            &Fact::Request {
                request,
                client,
                resource: self.resources.label(request),
            },
        );
    }

    #[inline(never)]
    fn rare_event(&mut self, time: Nanos, event: Event<'_>, out: &mut impl FnMut(&Fact<'_>)) {
        match event {
            Event::WebhookFailure(failure, reporter) => {
                self.webhook_failure(&failure, reporter, time, out)
            }
            Event::ConversionFailure(conversion) => out(&Fact::ConversionFailure(conversion)),
            Event::CrdNamed(name) => self.crds.change(name, true, time, out),
            Event::CrdRemoved(name) => self.crds.change(name, false, time, out),
            Event::CrdRegistered { group, version } => {
                self.crds.registered(time);
                out(&Fact::CrdRegistered { group, version });
            }
            Event::Verbosity(level) => self.tracing.verbosity(level),
            Event::Start { version, minor } => {
                out(&Fact::Start { version });
                self.tracing.start(minor);
                self.crds.start(minor, out);
            }
            Event::Serving => {
                self.crds.serving(time);
                out(&Fact::Serving);
            }
            Event::Problem(problem, reporter) => {
                if self.echoes.is_new(problem, reporter, time) {
                    out(&Fact::Problem(problem));
                }
            }
            Event::Flaw(flaw) => out(&Fact::Flaw(flaw)),
            Event::Line(_) | Event::Block(_) | Event::Request(_) => {}
        }
    }

    fn webhook_failure(
        &mut self,
        failure: &WebhookFailure<'_>,
        reporter: Reporter,
        time: Nanos,
        out: &mut impl FnMut(&Fact<'_>),
    ) {
        let has_echo = failure.outcome == Outcome::FailedOpen;
        if has_echo && !self.echoes.is_new(failure.webhook, reporter, time) {
            return;
        }
        if failure.reason == Reason::Timeout {
            self.tracing.webhook_timeout(failure.outcome, time);
        }
        out(&Fact::WebhookFailure(
            failure,
            self.failures.add(failure, time),
        ));
    }
}
