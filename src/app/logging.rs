//! The exporter's own messages.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::cli::{Cli, Command, LogFormat, LogLevel};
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

pub fn warn_of_missing_traces(apiserver: &str) {
    tracing::warn!(
        "{} has printed no traces so far. From 1.31 kube-apiserver prints them only with \
         --vmodule=trace=2,controller=2 (or -v=2 with JSON logs); without them there are no latency \
         metrics or traces. If the flag is set, no request has been slow yet",
        printable(apiserver)
    );
}
