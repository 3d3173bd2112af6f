//! The plain types that the stages hand to one another: [`Record`], [`Event`] and [`Fact`].

pub mod base64;
mod block;
pub mod digits;
mod event;
mod fact;
pub mod fields;
mod identity;
mod ids;
pub mod programs;
mod record;
pub mod scan;
pub mod text;
pub mod time;

pub use block::{Block, Item, ItemKind, Role, Slice};
pub use event::{
    Admission, Conversion, Event, Flaw, Outcome, Problem, Reason, Request, RequestLog, Verb, Voice,
    WebhookFailure,
};
pub use fact::{Cause, Fact, Server, Sink, SlowRequest, Stall, Trace};
pub use identity::{Identity, Pod};
pub use ids::Ids;
pub use record::{AuditEvent, EnvelopeTime, KlogTime, Message, Origin, Record, Severity, Stamp};

/// Declares an enum whose variants are label values.
macro_rules! labels {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $label:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $label)] $variant),+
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
