//! The baseline: mtail with `apiserver.mtail` or `etcd.mtail`, on one thread, where it gets the
//! most from a CPU second.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::daemon::Daemon;
use crate::inputs::Input;
use crate::page::{ETCD_MTAIL_TOTALS, MTAIL_TOTALS, MetricsPage, Total};
use crate::usage::{Usage, measure};

pub struct Mtail {
    scratch: PathBuf,
    program: PathBuf,
    totals: &'static [Total],
}

impl Mtail {
    pub fn for_apiserver(scratch: &Path) -> Result<Self> {
        Self::new(
            scratch,
            "apiserver.mtail",
            include_str!("apiserver.mtail"),
            MTAIL_TOTALS,
        )
    }

    pub fn for_etcd(scratch: &Path) -> Result<Self> {
        Self::new(
            scratch,
            "etcd.mtail",
            include_str!("etcd.mtail"),
            ETCD_MTAIL_TOTALS,
        )
    }

    fn new(scratch: &Path, name: &str, source: &str, totals: &'static [Total]) -> Result<Self> {
        let program = scratch.join(name);
        fs::write(&program, source)?;
        Ok(Self {
            scratch: scratch.into(),
            program,
            totals,
        })
    }

    fn command(&self, log: &Path, port: u16) -> Command {
        let mut command = Command::new("mtail");
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("GOMAXPROCS", "1");
        command.args([
            "-logtostderr",
            "-address",
            "127.0.0.1",
            "-port",
            &port.to_string(),
        ]);
        command
            .arg("-progs")
            .arg(&self.program)
            .arg("-logs")
            .arg(log);
        command
    }

    pub fn read(&self, input: &Input) -> Result<Usage> {
        let mut command = self.command(&input.path, 0);
        command.args(["-one_shot", "-one_shot_format", "prometheus"]);
        let (usage, page) = measure(&command)?;
        MetricsPage(page)
            .check(self.totals, &[&input.truth])
            .context("mtail")?;
        Ok(usage)
    }

    /// Returns once mtail has opened the log, which it reads from the end.
    pub fn follow(&self, log: &Path) -> Result<Daemon> {
        let mut daemon = Daemon::start(&self.scratch, |address, _| {
            self.command(log, address.port())
        })?;
        daemon.wait_for(Duration::from_millis(50), |daemon| {
            daemon
                .get("/debug/vars")?
                .find(r#""log_count": 1,"#)
                .context("mtail has not opened the log")
        })?;
        Ok(daemon)
    }
}
