//! Failed gRPC dials: it joins the lines of one, and knows when they are routine.
//!
//! etcd and the apiserver start and stop together on most nodes, in no fixed order. For a moment
//! at either end, refused dials therefore mean nothing.

use compact_str::CompactString;

use crate::checkpoint;
use crate::model::{Activity, Dependency, ErrorReason, Fact, LoggedError, Topic};
use crate::time::{MINUTE, Nanos, SECOND};

/// A start gives up on etcd after twice this time.
const START_GRACE: Nanos = 10 * SECOND;
/// By default a shutdown waits this long for its requests.
const SHUTDOWN_GRACE: Nanos = MINUTE;

const WHY_ROUTINE: &str = "Dials to etcd are refused for a moment when both start or stop together";

#[derive(Clone, Debug, Default)]
pub struct Dials {
    state: checkpoint::Dials,
}

impl Dials {
    pub fn restore(state: checkpoint::Dials) -> Self {
        Self { state }
    }

    pub fn save(&self) -> checkpoint::Dials {
        self.state.clone()
    }

    pub fn start(&mut self, time: Nanos) {
        self.state.routine_until = Some(time + START_GRACE);
    }

    pub fn serving(&mut self) {
        self.state.routine_until = None;
    }

    pub fn shutdown(&mut self, time: Nanos) {
        self.state.routine_until = Some(time + SHUTDOWN_GRACE);
    }

    /// A record of several lines has begun, or has named its address. Its error is still to come.
    pub fn open(&mut self, address: &str) {
        self.state.open_address = Some(address.into());
    }

    /// Another record has begun. If a dial is still open, its other lines were filtered out.
    #[inline]
    pub fn interrupt(&mut self, time: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        if self.state.open_address.is_some() {
            let topic = Topic::Dependency(Dependency::Etcd);
            let mut error = LoggedError::new(topic, "", "grpc: failed to connect");
            error.activity = Activity::Dial;
            self.failed(error, time, out);
        }
    }

    pub fn failed(&mut self, error: LoggedError<'_>, time: Nanos, out: &mut impl FnMut(&Fact<'_>)) {
        let open_address: Option<CompactString> = self.state.open_address.take();
        if self.is_routine(&error, time) {
            let noise = LoggedError::new(Topic::Harmless, LoggedError::ROUTINE_DIAL, WHY_ROUTINE);
            out(&Fact::Error(&noise));
            return;
        }
        let address = match open_address.as_deref() {
            None | Some("") => error.address,
            Some(address) => address,
        };
        out(&Fact::Error(&LoggedError { address, ..error }));
    }

    /// The open dial turned out to be noise, or to be about something else.
    pub fn close(&mut self) {
        self.state.open_address = None;
    }

    /// Calls and watch caches that meet the same refusal are routine too.
    pub fn is_routine(&self, error: &LoggedError<'_>, time: Nanos) -> bool {
        use ErrorReason::{ConnectionRefused, ConnectionReset, Other, SocketMissing};
        let is_store = matches!(
            error.topic,
            Topic::Dependency(Dependency::Etcd | Dependency::Datastore) | Topic::Storage
        );
        let is_absent = match error.reason {
            ConnectionRefused | ConnectionReset | SocketMissing => true,
            Other => error.activity == Activity::Dial,
            _ => false,
        };
        is_store && is_absent && self.state.routine_until.is_some_and(|until| time <= until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail(dials: &mut Dials, reason: ErrorReason, seconds: Nanos) -> String {
        let mut error = LoggedError::new(Topic::Dependency(Dependency::Etcd), "", "");
        error.reason = reason;
        let mut told = String::new();
        dials.failed(error, seconds * SECOND, &mut |fact| {
            if let Fact::Error(error) = fact {
                told = format!("{:?} {}", error.topic, error.address);
            }
        });
        told.trim().into()
    }

    #[test]
    fn a_refusal_is_routine_only_early_in_a_start_and_in_a_shutdown() {
        let refused = |dials: &mut Dials, at| fail(dials, ErrorReason::ConnectionRefused, at);
        let mut dials = Dials::default();
        assert_eq!(refused(&mut dials, 0), "Dependency(Etcd)");
        dials.start(0);
        assert_eq!(refused(&mut dials, 3), "Harmless");
        assert_eq!(refused(&mut dials, 11), "Dependency(Etcd)");
        dials.start(20 * SECOND);
        dials.serving();
        assert_eq!(refused(&mut dials, 23), "Dependency(Etcd)");
        dials.shutdown(30 * SECOND);
        assert_eq!(refused(&mut dials, 50), "Harmless");
    }

    #[test]
    fn a_bad_certificate_is_never_routine_and_gets_the_address_of_an_earlier_line() {
        let mut dials = Dials::default();
        dials.start(0);
        dials.open("e1:2379");
        let mut dials = Dials::restore(dials.save());
        let told = fail(&mut dials, ErrorReason::CertificateExpired, 1);
        assert_eq!(told, "Dependency(Etcd) e1:2379");
        dials.interrupt(SECOND, &mut |fact| panic!("{fact:?} is told twice"));
    }
}
