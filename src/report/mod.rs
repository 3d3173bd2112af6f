//! Tells a person what went wrong.
//!
//! A [`Report`] is a finished summary with its findings and blind spots. It serializes as the
//! public JSON, and [`terminal`] and [`page`] draw it.

mod blind_spots;
mod clock;
mod document;
mod exit_reasons;
mod findings;
mod incidents;
mod narrowing;
pub mod page;
pub mod terminal;
pub mod words;

pub use document::Report;
