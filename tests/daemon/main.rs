//! Runs the real binary through the faults that `docs/guarantees.md` says it survives.

// The tests look into the process through /proc.
#![cfg(target_os = "linux")]

mod bad_input;
mod files;
mod incidents;
mod limits;
mod live;
mod model;
mod otlp;
mod outages;
mod outputs;
mod pipes;
mod restarts;
mod soak;
mod state;
mod support;
mod sweep;
mod web;
