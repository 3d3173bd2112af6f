//! The baseline for audit logs: DuckDB's Python package with `audit.sql`, on all cores.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::usage::{Usage, measure};

/// What both the query and a report say of the requests.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Totals {
    /// How many each user made.
    pub users: BTreeMap<String, u64>,
    /// How many were answered with 5xx.
    pub errors: u64,
}

#[derive(Deserialize)]
struct Answer {
    seconds: f64,
    totals: Totals,
}

pub struct DuckDb {
    pub python: PathBuf,
}

impl DuckDb {
    /// The wall time is that of the query alone, without the start of Python and DuckDB.
    pub fn query(&self, glob: &Path) -> Result<(Usage, Totals)> {
        let mut command = Command::new(&self.python);
        command
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .args([
                "-c",
                include_str!("run_query.py"),
                include_str!("audit.sql"),
            ])
            .arg(glob);
        let (usage, answer) = measure(&command)
            .context("DuckDB failed: run `pip install duckdb`, or give --python one that has it")?;
        let answer: Answer = serde_json::from_str(&answer)?;
        let wall = Duration::from_secs_f64(answer.seconds);
        Ok((Usage { wall, ..usage }, answer.totals))
    }
}
