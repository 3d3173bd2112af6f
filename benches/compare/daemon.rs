//! A program that follows logs and serves `/metrics`, watched from outside.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::page::MetricsPage;
use crate::usage::Usage;

const TIMEOUT: Duration = Duration::from_secs(60);
const END_OF_HEAD: &str = "\r\n\r\n";

pub struct Daemon {
    child: Child,
    address: SocketAddr,
    folder: TempDir,
    started: Instant,
}

impl Daemon {
    /// Starts the command that is made for a free address and an empty folder.
    pub fn start(
        scratch: &Path,
        command: impl FnOnce(SocketAddr, &Path) -> Command,
    ) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let folder = tempfile::tempdir_in(scratch)?;
        let mut command = command(address, folder.path());
        command.stderr(File::create(folder.path().join("stderr"))?);
        let child = command
            .spawn()
            .with_context(|| format!("cannot start {command:?}"))?;
        Ok(Self {
            child,
            address,
            folder,
            started: Instant::now(),
        })
    }

    /// Repeats `attempt` until it succeeds, the program ends or the timeout passes.
    pub fn wait_for<T>(
        &mut self,
        pause: Duration,
        mut attempt: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(status) = self.child.try_wait()? {
                bail!(
                    "ended with {status}: {}",
                    fs::read_to_string(self.folder.path().join("stderr"))?
                );
            }
            match attempt(self) {
                Err(_) if Instant::now() < deadline => sleep(pause),
                result => return result,
            }
        }
    }

    /// HTTP/1.0 has no chunks to take apart, and ends with the connection.
    pub fn get(&self, path: &str) -> Result<String> {
        let mut stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.write_all(
            format!("GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.address).as_bytes(),
        )?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        ensure!(
            response.split(' ').nth(1) == Some("200"),
            "{path} answered {:?}",
            response.lines().next()
        );
        let head = response
            .find(END_OF_HEAD)
            .context("a response without a body")?;
        response.drain(..head + END_OF_HEAD.len());
        Ok(response)
    }

    pub fn scrape(&self) -> Result<MetricsPage> {
        self.get("/metrics").map(MetricsPage)
    }

    /// What the program has used so far. Its CPU clock counts in nanoseconds, and includes threads
    /// that have ended.
    pub fn usage(&self) -> Result<Usage> {
        let pid = Pid::from_raw(self.child.id().try_into()?);
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .context("the program has ended")?;
        Ok(Usage {
            cpu: clock_getcpuclockid(pid)?.now()?.into(),
            wall: self.started.elapsed(),
            peak_kib: peak.trim_end_matches("kB").trim().parse()?,
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
