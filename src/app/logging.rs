//! The exporter's own messages.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::cli::{Cli, Command, LogFormat, LogLevel};
use crate::metrics::MissingTraces;
use crate::report::words::TRACE_FLAGS;
use crate::text::printable;

pub fn start(cli: &Cli) {
    let level = match cli.log_level {
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Error => LevelFilter::ERROR,
    };
    // The libraries' own messages may hold header values.
    let only_own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let registry = tracing_subscriber::registry().with(only_own);
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match (cli.log_format, &cli.command) {
        (LogFormat::Json, _) => registry.with(layer.json().flatten_event(true)).init(),
        (LogFormat::Text, Command::Run(_)) => registry.with(layer).init(),
        (LogFormat::Text, _) => registry.with(layer.without_time()).init(),
    }
}

pub fn explain_missing_traces(apiserver: &str, why: MissingTraces) {
    let apiserver = printable(apiserver);
    match why {
        MissingTraces::Off => tracing::warn!(
            "{apiserver} has traces off: a webhook call timed out and left none. Start it with \
             {TRACE_FLAGS} to see its slow requests"
        ),
        MissingTraces::OffOrNothingSlow => tracing::info!(
            "{apiserver} has printed no traces so far, which is normal while no request is slow. \
             From 1.31 they also need {TRACE_FLAGS}; the log does not show whether that is set"
        ),
    }
}
