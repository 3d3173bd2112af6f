//! The time and memory of a command that ends by itself.
//!
//! The kernel gives a parent the largest peak of all its children, and a child inherits its
//! parent's peak. So each command runs under a fresh, small copy of this program, which reports the
//! `rusage` of that one child.

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

pub const LAUNCH_FLAG: &str = "--launch";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    /// User and system time of all threads.
    pub cpu: Duration,
    pub wall: Duration,
    pub peak_kib: u64,
}

impl Usage {
    pub fn peak_mib(self) -> f64 {
        self.peak_kib as f64 / 1024.0
    }

    pub fn megabytes_per_second(self, bytes: u64) -> f64 {
        bytes as f64 / 1e6 / self.cpu.as_secs_f64()
    }

    /// The least time, as other work on the machine only ever adds to it, and the most memory.
    pub fn best_of(runs: u32, mut run: impl FnMut() -> Result<Self>) -> Result<Self> {
        let mut best = run()?;
        for _ in 1..runs {
            let next = run()?;
            best.cpu = best.cpu.min(next.cpu);
            best.wall = best.wall.min(next.wall);
            best.peak_kib = best.peak_kib.max(next.peak_kib);
        }
        Ok(best)
    }
}

/// Runs the command with only the variables set on it, and returns its standard output too.
pub fn measure(command: &Command) -> Result<(Usage, String)> {
    let report = tempfile::NamedTempFile::new()?;
    let output = Command::new(env::current_exe()?)
        .args([
            LAUNCH_FLAG.as_ref(),
            report.path().as_os_str(),
            command.get_program(),
        ])
        .args(command.get_args())
        .env_clear()
        .envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok((
        serde_json::from_slice(&fs::read(report)?)?,
        String::from_utf8(output.stdout)?,
    ))
}

/// The other side of [`measure`].
pub fn launch(report: &OsString, program: &OsString, arguments: &[OsString]) -> Result<ExitCode> {
    let start = Instant::now();
    let status = Command::new(program)
        .args(arguments)
        .status()
        .with_context(|| format!("cannot start {program:?}"))?;
    let wall = start.elapsed();
    let used = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let micros = (used.user_time() + used.system_time()).num_microseconds();
    let usage = Usage {
        cpu: Duration::from_micros(micros.try_into()?),
        wall,
        peak_kib: used.max_rss().try_into()?,
    };
    fs::write(report, serde_json::to_vec(&usage)?)?;
    Ok(if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
