//! The commands. Only they, and the daemon, know every stage and sink.

mod output;
mod replay;
pub mod report;
pub mod saved;

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::CommandFactory;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::cli::{Cli, Command, LogFormat, LogLevel, Otlp};
use crate::daemon;
use crate::otlp::Client;
use crate::otlp::settings::{self, Settings, Signal};
use crate::text::printable;

pub fn execute(cli: Cli) -> Result<()> {
    start_logging(&cli);
    // Every rotated file of every log is held open, and the usual soft limit is 1024.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit {
            current: limit.maximum,
            ..limit
        },
    );
    match cli.command {
        Command::Run(flags) => daemon::run(&flags, Collector::new(&flags.otlp)?),
        Command::Replay(flags) => replay::run(&flags, Collector::new(&flags.otlp)?),
        Command::Report(flags) => report::run(&flags),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut Cli::command(),
                env!("CARGO_PKG_NAME"),
                &mut script,
            );
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// The reader of the output has all that it wanted, as with `| head`.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// What is to be sent by OTLP.
pub struct Collector {
    pub spans: Option<Client>,
    pub metrics: Option<Client>,
    pub attributes: Vec<(String, String)>,
}

impl Collector {
    fn new(flags: &Otlp) -> Result<Self> {
        let client = |signal| {
            Settings::new(signal, flags.endpoint.as_deref(), flags.protocol)?
                .map(Client::new)
                .transpose()
        };
        let metrics =
            match flags.pushes_metrics {
                true => Some(client(Signal::Metrics)?.context(
                    "--otlp.metrics needs --otlp.endpoint or OTEL_EXPORTER_OTLP_ENDPOINT",
                )?),
                false if settings::wants_metrics() => client(Signal::Metrics)?,
                false => None,
            };
        Ok(Self {
            spans: client(Signal::Traces)?,
            metrics,
            attributes: settings::resource_attributes()?,
        })
    }
}

pub fn warn_of_missing_traces(apiserver: &str) {
    tracing::warn!(
        "{} has printed no traces so far. From 1.31 kube-apiserver prints them only with \
         --vmodule=trace=2,controller=2 (or -v=2 with JSON logs); without them there are no latency metrics or traces. \
         If the flag is set, no request has been slow yet",
        printable(apiserver)
    );
}

fn start_logging(cli: &Cli) {
    let level = match cli.log_level {
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Error => LevelFilter::ERROR,
    };
    // The libraries' own messages may hold header values.
    let registry = tracing_subscriber::registry()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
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
