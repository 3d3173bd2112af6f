//! The baseline: mtail with `apiserver.mtail`, on one thread, where it gets the most from a CPU
//! second.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::daemon::Daemon;
use crate::inputs::Input;
use crate::page::{MTAIL_TOTALS, MetricsPage};
use crate::usage::{Usage, measure};

pub struct Mtail {
    scratch: PathBuf,
    program: PathBuf,
}

impl Mtail {
    pub fn new(scratch: &Path) -> Result<Self> {
        let program = scratch.join("apiserver.mtail");
        fs::write(&program, include_str!("apiserver.mtail"))?;
        Ok(Self {
            scratch: scratch.into(),
            program,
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
            .check(MTAIL_TOTALS, &[&input.truth])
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
