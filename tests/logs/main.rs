//! What logs mean: text in, metrics and spans out, through the library.

mod crds;
mod datastore;
mod errors;
mod exits;
mod forms;
mod limits;
mod lists;
mod problems;
mod properties;
mod requests;
mod sample;
mod stalls;
mod support;
mod time;
mod traces;
mod webhooks;
