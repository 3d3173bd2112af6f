use std::process::ExitCode;

use apiserver_log_exporter::app;
use apiserver_log_exporter::app::cli::Cli;
use clap::Parser;

fn main() -> ExitCode {
    match app::execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if app::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
