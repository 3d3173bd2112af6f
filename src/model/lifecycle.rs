//! How a run of the apiserver's process begins and ends.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::time::Nanos;

super::labels!(
    /// Why a process ended.
    #[derive(Default)]
    ExitReason {
        Stopped = "stopped",
        Killed = "killed",
        OutOfMemory = "out_of_memory",
        Panic = "panic",
        InvalidConfiguration = "invalid_configuration",
        UnreadableFile = "unreadable_file",
        InvalidCertificate = "invalid_certificate",
        CannotListen = "cannot_listen",
        EtcdUnreachable = "etcd_unreachable",
        EtcdTls = "etcd_tls",
        PostStartHook = "post_start_hook",
        LeaseLost = "lease_lost",
        OtherProgram = "other_program",
        #[default]
        Other = "other",
    }
);

impl ExitReason {
    /// Whether it is an error that the apiserver meets while it sets itself up.
    pub fn is_of_setup(self) -> bool {
        matches!(
            self,
            Self::InvalidConfiguration
                | Self::UnreadableFile
                | Self::InvalidCertificate
                | Self::CannotListen
                | Self::EtcdUnreachable
                | Self::EtcdTls
        )
    }

    /// Whether a program that shares the apiserver's process, as in k3s, ended it.
    pub fn is_of_another_program(self) -> bool {
        matches!(self, Self::LeaseLost | Self::OtherProgram)
    }
}

/// What one line says about the life of the process.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Lifecycle<'a> {
    /// The process was told to stop.
    Stop,
    #[serde(borrow)]
    Exit(ExitLine<'a>),
    /// A failure that may explain a later exit. It is redacted.
    Failure {
        step: StartupStep,
        text: Cow<'a, str>,
    },
    /// A controller could not renew its lease, and so is no longer the leader.
    RenewalFailed { program: &'a str },
    /// A controller exits for its lost lease. The line only hints at which one.
    LeaderExit { program: &'a str },
}

/// A line after which the process is gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExitLine<'a> {
    pub printer: Printer,
    pub reason: ExitReason,
    /// It is redacted.
    pub text: Cow<'a, str>,
    /// Set where the line says only that time ran out.
    pub waited_for: Option<StartupStep>,
    pub certainty: Certainty,
}

/// How far a line's own words show that it tells of the apiserver's exit. A line that is not certain
/// counts only where the log around it agrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    #[default]
    Certain,
    /// It has the apiserver's words, but may be a part of a record of several lines.
    Likely,
    /// Any program might print it.
    Possible,
}

/// What printed an [`ExitLine`]. Several may tell of one exit, and then they do so in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Printer {
    /// The command returned an error: `Error: …` or `"command failed"`.
    #[default]
    Command,
    /// Up to 1.15 `main` repeats that error as `error: …`.
    Main,
    /// A record of severity fatal.
    FatalRecord,
    GoRuntime,
    GoRunner,
    /// systemd or Compose.
    Supervisor,
}

/// Something that a start waits for, and gives up on after a while.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartupStep {
    #[default]
    Etcd,
    ServiceAllocations,
    Roles,
    PriorityClasses,
    FlowControl,
    Crds,
}

/// The end of one run of the process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub reason: ExitReason,
    /// It ended before it was ready, and had not been told to stop.
    pub is_failed_start: bool,
    /// The line that ended it. A kill leaves none, unless a supervisor reports it.
    pub line: Option<String>,
    /// The failure behind a line that says only that time ran out.
    pub failure: Option<String>,
    /// `None` where the log does not hold its start.
    pub uptime: Option<Nanos>,
}

impl Exit {
    /// Whether nothing but the next start shows it.
    pub fn is_inferred(&self) -> bool {
        self.reason == ExitReason::Killed && self.line.is_none()
    }
}

/// Exits in a row that nobody asked for, with no healthy run between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExitStreak {
    pub count: u32,
    /// That of the last exit.
    pub reason: ExitReason,
}
