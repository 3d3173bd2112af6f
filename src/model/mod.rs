//! The plain types that the stages hand to one another: [`Record`], [`Event`] and [`Fact`].

mod block;
mod event;
mod fact;
mod identity;
mod ids;
mod problem;
mod record;
mod server;

pub use block::{Block, Item, ItemKind, Role, Slice};
pub use event::{
    Admission, Conversion, ConversionOrigin, Event, Flaw, Outcome, Reason, Reporter, Request,
    RequestLog, Verb, WebhookFailure,
};
pub use fact::{Cause, Fact, Sink, SlowRequest, Stall, Trace};
pub use identity::{Identity, Pod, hosted_cluster};
pub use ids::Ids;
pub use problem::{Explanation, Gravity, Problem};
pub use record::{AuditEvent, EnvelopeTime, KlogTime, Message, Origin, Record, Severity, Stamp};
pub use server::{LogId, Server, prefixed};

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
