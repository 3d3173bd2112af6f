//! Where this stage sends its results.

use crate::model::Event;
use crate::time::Nanos;

/// Takes events.
pub trait Events {
    fn event(&mut self, time: Nanos, event: Event<'_>);
}

/// Keeps what it is given, for tests to look at.
#[cfg(test)]
#[derive(Default)]
pub struct Recorder {
    pub blocks: Vec<crate::model::Block>,
    /// Every other event, as `Debug` prints it.
    pub others: Vec<String>,
    pub times: Vec<Nanos>,
}

#[cfg(test)]
impl Events for Recorder {
    fn event(&mut self, time: Nanos, event: Event<'_>) {
        self.times.push(time);
        match event {
            Event::Block(block) => self.blocks.push(block),
            other => self.others.push(format!("{other:?}")),
        }
    }
}
