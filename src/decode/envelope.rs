//! What the envelopes around a record say about it.

use crate::model::{EnvelopeTime, Origin};

/// Who wrote a record and when. Each inner envelope starts from a copy of the outer one's.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub origin: Origin<'a>,
    pub time: EnvelopeTime<'a>,
}

impl<'a> Envelope<'a> {
    /// What is known before any envelope has been opened.
    pub const NONE: Self = Self {
        origin: Origin::UNNAMED,
        time: EnvelopeTime::Unknown,
    };

    pub fn set_pod(&mut self, name: &'a str) {
        self.origin.pod = name;
    }

    pub fn set_host(&mut self, name: &'a str) {
        self.origin.host = name;
    }

    /// Takes the name of a container, a unit or a component.
    pub fn set_program(&mut self, name: &'a str) {
        self.origin.program = name;
    }
}
