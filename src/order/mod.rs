//! Puts the events of several logs in time order.

mod merge;

pub use merge::{Merger, Turn};

use crate::model::Event;
use crate::time::Nanos;

/// Takes events in order, each with the number under which it was pushed.
pub trait Ordered {
    fn event(&mut self, server: usize, time: Nanos, event: Event<'_>);
}
