//! Turns kube-apiserver's logs into Prometheus metrics, OTLP spans and a report.
//! `docs/architecture.md` is the map.

pub mod analyze;
pub mod app;
pub mod checkpoint;
pub mod decode;
pub mod engine;
pub mod input;
pub mod limits;
pub mod metrics;
pub mod model;
pub mod order;
pub mod otlp;
pub mod parse;
pub mod relay;
pub mod report;
pub mod spans;
pub mod spool;
pub mod state;
pub mod summary;
pub mod text;
pub mod time;
pub mod tls;
pub mod web;
