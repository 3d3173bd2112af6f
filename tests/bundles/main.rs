//! Saved logs as users bring them: in bundles and archives.

mod archives;
mod datastore;
mod incidents;
mod invariance;
mod support;
mod time;
mod whose;
