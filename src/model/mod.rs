//! The plain types that the stages hand to one another: [`Record`], [`Event`] and [`Fact`].

mod block;
mod cause;
mod datastore;
mod datastore_line;
mod event;
mod fact;
mod identity;
mod ids;
mod incident;
mod lifecycle;
mod logged_error;
mod problem;
mod record;
mod server;

pub use block::{Block, Item, ItemKind, Role, Slice};
pub use cause::{Cause, Times};
pub use datastore::{
    Call, CallStep, Holdup, MemberEvent, MemberEventKind, MemberStatus, Operation, Placement,
    Product,
};
pub use datastore_line::{CallLine, CallSource, MemberLine};
pub use event::{
    Admission, Conversion, ConversionOrigin, DeprecatedApi, Event, Flaw, Outcome, Reason, Refusal,
    Rejection, Reporter, Request, RequestLog, Verb, WebhookFailure,
};
pub use fact::{Fact, Sink, SlowRequest, Stall, Trace, TraceSource};
pub use identity::{Identity, Pod, hosted_cluster};
pub use ids::Ids;
pub use incident::{Hit, HitClient, Incident, IncidentNews, MissingLog, RootCause, Testimony};
pub use lifecycle::{
    Certainty, Exit, ExitLine, ExitReason, ExitStreak, Lifecycle, Printer, StartupStep,
};
pub use logged_error::{
    Activity, DenialLog, Dependency, ErrorReason, ErrorText, LoggedError, Topic,
};
pub use problem::{Explanation, Gravity, Problem};
pub use record::{
    AuditEvent, DatastoreLine, EnvelopeTime, KlogTime, Message, Origin, Record, Severity, Stamp,
};
pub use server::{Component, LogId, Server, prefixed};

/// Declares an enum whose variants are label values.
macro_rules! labels {
    ($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $variant:ident = $label:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$own])* #[serde(rename = $label)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label),+
                }
            }
        }
    };
}
use labels;
