//! The records with which the process shuts down and exits.

use super::kind::{Emit, LineKind};
use crate::model::{Event, Message};
use crate::parse::apiserver::lifecycle;
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    if let Some(event) = lifecycle::message(message) {
        emit(Event::Lifecycle(event));
        return true;
    }
    // A failure is only noted here, and still belongs to the kind that counts it.
    if let Some(event) = lifecycle::failure(message) {
        emit(Event::Lifecycle(event));
    }
    false
}
