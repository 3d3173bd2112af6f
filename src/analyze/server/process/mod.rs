//! Follows the apiserver's process from run to run, and says once for each run how it ended.
//!
//! A run ends in one of three ways. It is told to stop, and logs its shutdown. It prints an error,
//! which several layers may then repeat. Or it prints nothing, and only the next start shows that
//! it was killed.

mod failures;
mod streak;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crate::checkpoint::{self, HeldExit, Phase};
use crate::model::{Certainty, Exit, ExitLine, ExitReason, Fact, Lifecycle, LoggedError, Printer};
use crate::time::{LONE_GAP, LONE_LINES, MINUTE, Nanos, SECOND};

/// How long a command's error waits for a line that names another program as its author.
const HOLD: Nanos = SECOND;
/// Several goroutines can die at once, and each prints its own line within this time.
const SIMULTANEOUS: Nanos = SECOND;
/// The layers around a process have reported its exit within this time.
const REPORTING: Nanos = 10 * SECOND;
/// A shutdown is over within this time: requests drain for 60 s, and systemd waits for 90 s.
const SHUTDOWN: Nanos = 2 * MINUTE;
/// A process logs for less than this before it shows that it is starting.
const PREAMBLE: Nanos = MINUTE;
/// A controller exits within this time of the renewal that failed.
const STEPPING_DOWN: Nanos = 30 * SECOND;

type Out<'a> = &'a mut dyn FnMut(Nanos, &Fact<'_>);

#[derive(Clone, Debug, Default)]
pub struct Process {
    known: checkpoint::Process,
    /// While each record so far has stood alone, how many there were.
    lone_records: Option<usize>,
}

impl Process {
    pub fn restore(known: checkpoint::Process) -> Self {
        Self {
            known,
            lone_records: None,
        }
    }

    pub fn save(&self) -> checkpoint::Process {
        self.known.clone()
    }

    /// Repeats what is known, for sinks that start empty after a restore.
    pub fn announce(&self, out: &mut impl FnMut(&Fact<'_>)) {
        if self.known.streak.count > 0 {
            out(&Fact::ExitStreak(self.known.streak));
        }
    }

    /// Takes the time of any record. A lone one long before the rest shows no running process.
    pub fn record(&mut self, time: Nanos) {
        let Some(since) = self.known.since else {
            self.known.since = Some(time);
            self.lone_records = Some(1);
            return;
        };
        if time == since {
            return;
        }
        if let Some(count) = self.lone_records.take()
            && count <= LONE_LINES
            && self.known.phase == Phase::Unknown
            && time - since > LONE_GAP
        {
            self.known.since = Some(time);
            self.lone_records = Some(count + 1);
        }
    }

    /// The log has reached `now`, and has been quiet since for `quiet`.
    pub fn advance(&mut self, now: Nanos, quiet: Nanos, out: Out<'_>) {
        if let Some(held) = &self.known.held
            && now.max(held.time) + quiet >= held.time + HOLD
        {
            self.release(out);
        }
        if streak::end_if_healthy(&mut self.known, now + quiet) {
            out(now, &Fact::ExitStreak(self.known.streak));
        }
    }

    pub fn event(&mut self, time: Nanos, event: Lifecycle<'_>, out: Out<'_>) {
        match event {
            Lifecycle::Stop => self.stop(time, out),
            Lifecycle::Exit(line) => self.exit_line(time, line, out),
            Lifecycle::Failure { step, text } => {
                let failure = checkpoint::StepFailure {
                    step,
                    time,
                    text: text.into_owned(),
                    is_tls: false,
                };
                failures::remember(&mut self.known.failures, failure);
            }
            Lifecycle::RenewalFailed { program } => self.lose_lease(time, program, out),
            Lifecycle::LeaderExit { program } => self.leader_exit(time, program, out),
        }
    }

    /// Takes any error. Those of dials to the datastore may explain an exit.
    pub fn error(&mut self, time: Nanos, error: &LoggedError<'_>) {
        if let Some(failure) = failures::of_dial(time, error) {
            failures::remember(&mut self.known.failures, failure);
        }
    }

    /// The process has logged its version.
    pub fn version(&mut self, time: Nanos, out: Out<'_>) {
        self.release(out);
        let is_running = matches!(self.known.phase, Phase::Starting | Phase::Serving);
        // In a shared process the kubelet and kube-proxy may log a version in the same words. A
        // server that has shown its launch would show the next one too.
        if !is_running || !self.known.has_launch {
            self.begin_run(time, out);
        }
    }

    pub fn serving(&mut self, time: Nanos, out: Out<'_>) {
        self.release(out);
        // A start that is told to stop still runs to its end.
        if self.is_shutting_down(time) {
            return;
        }
        self.enter(Phase::Serving, time);
        if streak::end_if_start_succeeded(&mut self.known) {
            out(time, &Fact::ExitStreak(self.known.streak));
        }
    }

    /// A process is completing its options. Many starts fail before they log their version.
    pub fn launch(&mut self, time: Nanos, out: Out<'_>) {
        self.release(out);
        // 1.10 logs its version first.
        let is_same_run = self.known.phase == Phase::Starting && !self.known.has_launch;
        if !is_same_run {
            self.begin_run(time, out);
        }
        self.known.has_launch = true;
    }

    fn begin_run(&mut self, time: Nanos, out: Out<'_>) {
        if self.is_running(time) {
            self.end_by_kill(time, out);
        }
        self.enter(Phase::Starting, time);
        self.known.started = Some(time);
        self.known.has_launch = false;
        self.known.last_lease_lost = None;
        self.known.failures.clear();
    }

    fn stop(&mut self, time: Nanos, out: Out<'_>) {
        self.release(out);
        if matches!(self.known.phase, Phase::Stopped | Phase::Exited) {
            return;
        }
        let exit = Exit {
            reason: ExitReason::Stopped,
            ..Exit::default()
        };
        self.end_run(time, exit, out);
    }

    fn exit_line(&mut self, time: Nanos, line: ExitLine<'_>, out: Out<'_>) {
        if !self.is_credible(time, &line) {
            return;
        }
        if line.reason.is_of_another_program() {
            self.known.held = None;
        }
        self.release(out);
        if line.printer == Printer::Command {
            let text = Cow::Owned(line.text.into_owned());
            let line = ExitLine { text, ..line };
            self.known.held = Some(HeldExit { time, line });
        } else {
            self.exit(time, line, out);
        }
    }

    /// Whether the log around the line agrees that it tells of this server's exit.
    fn is_credible(&self, time: Nanos, line: &ExitLine<'_>) -> bool {
        let phase = self.known.phase;
        match line.certainty {
            Certainty::Certain => true,
            Certainty::Likely => phase == Phase::Starting || !self.is_running(time),
            Certainty::Possible if line.printer > Printer::Main => self.known.since.is_some(),
            Certainty::Possible => phase == Phase::Starting,
        }
    }

    fn release(&mut self, out: Out<'_>) {
        if let Some(held) = self.known.held.take() {
            self.exit(held.time, held.line, out);
        }
    }

    fn exit(&mut self, time: Nanos, line: ExitLine<'_>, out: Out<'_>) {
        let printer = line.printer;
        if self.known.last_printer == Some(printer) && self.known.unreported_exits > 0 {
            self.known.unreported_exits -= 1;
            return;
        }
        if self.is_repetition(time, printer) {
            self.known.last_printer = Some(printer);
            self.known.unreported_exits = self.known.simultaneous_exits.saturating_sub(1);
            return;
        }
        if line.reason == ExitReason::LeaseLost {
            self.leader_exit(time, "unknown", out);
        }
        // A server that runs returns no such error, so it comes from the next process.
        let is_returned = printer <= Printer::Main;
        if is_returned && line.reason.is_of_setup() && self.known.phase == Phase::Serving {
            self.end_by_kill(time, out);
        }
        let mut exit = failures::explain(&self.known.failures, time, line);
        exit.is_failed_start = match self.known.phase {
            _ if exit.reason == ExitReason::PostStartHook => true,
            Phase::Serving => false,
            Phase::Unknown => is_returned || exit.reason.is_of_setup(),
            Phase::Starting | Phase::Stopped | Phase::Exited => true,
        };
        self.end_run(time, exit, out);
        self.known.last_printer = Some(printer);
    }

    /// Whether the line tells of the end of a run that has been counted.
    fn is_repetition(&self, time: Nanos, printer: Printer) -> bool {
        let elapsed = self.time_in_phase(time);
        let is_per_goroutine = matches!(printer, Printer::FatalRecord | Printer::GoRuntime);
        match (self.known.phase, self.known.last_printer) {
            (Phase::Stopped, last) => {
                let is_next = printer > last.unwrap_or(Printer::Main);
                (is_next || is_per_goroutine) && elapsed <= SHUTDOWN
            }
            (Phase::Exited, Some(last)) if printer > last => elapsed <= REPORTING,
            (Phase::Exited, _) => is_per_goroutine && elapsed <= SIMULTANEOUS,
            _ => false,
        }
    }

    fn end_by_kill(&mut self, time: Nanos, out: Out<'_>) {
        let exit = Exit {
            reason: ExitReason::Killed,
            is_failed_start: self.known.phase == Phase::Starting,
            ..Exit::default()
        };
        self.end_run(time, exit, out);
    }

    fn end_run(&mut self, time: Nanos, mut exit: Exit, out: Out<'_>) {
        exit.uptime = self.known.started.take().map(|start| (time - start).max(0));
        if self.known.phase != Phase::Exited || self.time_in_phase(time) > 0 {
            self.known.simultaneous_exits = 0;
        }
        self.known.simultaneous_exits = self.known.simultaneous_exits.saturating_add(1);
        out(time, &Fact::Exit(&exit));
        if exit.reason == ExitReason::Stopped {
            self.enter(Phase::Stopped, time);
        } else {
            streak::add(&mut self.known, &exit);
            out(time, &Fact::ExitStreak(self.known.streak));
            self.enter(Phase::Exited, time);
        }
        self.known.failures.clear();
    }

    /// A controller gives up its lease when its process is told to stop, and that is no loss.
    fn lose_lease(&mut self, time: Nanos, program: &str, out: Out<'_>) {
        self.known.last_lease_lost = Some(time);
        if !self.is_shutting_down(time) {
            out(time, &Fact::LeaseLost { program });
        }
    }

    /// The exit is the only sign of the loss where the line of the failed renewal is missing.
    fn leader_exit(&mut self, time: Nanos, program: &str, out: Out<'_>) {
        let last = self.known.last_lease_lost;
        if last.is_none_or(|last| (time - last).abs() > STEPPING_DOWN) {
            self.lose_lease(time, program, out);
        }
    }

    fn enter(&mut self, phase: Phase, time: Nanos) {
        self.known.phase = phase;
        self.known.since = Some(time);
        self.known.last_printer = None;
        self.known.unreported_exits = 0;
    }

    fn time_in_phase(&self, time: Nanos) -> Nanos {
        self.known.since.map_or(0, |since| (time - since).abs())
    }

    fn is_running(&self, time: Nanos) -> bool {
        match self.known.phase {
            Phase::Starting | Phase::Serving => true,
            Phase::Unknown => self.time_in_phase(time) >= PREAMBLE,
            Phase::Stopped | Phase::Exited => false,
        }
    }

    fn is_shutting_down(&self, time: Nanos) -> bool {
        self.known.phase == Phase::Stopped && self.time_in_phase(time) <= SHUTDOWN
    }
}
