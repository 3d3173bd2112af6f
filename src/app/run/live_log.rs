//! A log that can be read again from a position, and so has state.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::input::{Journal, Source};

#[derive(Clone)]
pub enum LiveLog {
    Files(Box<Source>),
    Journal {
        journal: Journal,
        /// Rises whenever all that is written must be read at once.
        demands: Arc<AtomicU64>,
    },
}

impl LiveLog {
    /// Names its state.
    pub fn key(&self) -> String {
        match self {
            Self::Files(source) => source.key.clone(),
            Self::Journal { journal, .. } => journal.key(),
        }
    }

    /// It was named itself, not through a folder or a glob.
    pub fn is_explicit(&self) -> bool {
        match self {
            Self::Files(source) => source.is_explicit,
            Self::Journal { .. } => true,
        }
    }
}
