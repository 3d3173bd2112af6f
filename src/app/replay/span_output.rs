//! The spans of a replay, on their way to a file, a collector or both.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tracing::info;

use super::landmarks::Landmarks;
use crate::app::destinations::Attributes;
use crate::app::output::Output;
use crate::metrics::Health;
use crate::model::{Fact, Server, Sink};
use crate::otlp::{Pause, Sender};
use crate::spans::Spans;
use crate::time::Nanos;

/// How long a collector may take nothing before the replay gives up on it.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same, if the collector asks for the wait itself.
const PATIENCE_IF_ASKED: Duration = Duration::from_secs(300);

pub struct SpanOutput {
    spans: Spans,
    landmarks: Landmarks,
    file: Option<Output>,
    sender: Option<Sender>,
    health: Health,
    made: u64,
    has_given_up: bool,
}

impl Sink for SpanOutput {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        self.spans.accept(server, time, fact);
        self.landmarks.accept(server, time, fact);
    }
}

impl SpanOutput {
    /// `None` if spans have nowhere to go, and so need not be made.
    pub fn new(
        file: Option<Output>,
        sender: Option<Sender>,
        attributes: &Attributes,
        health: &Health,
    ) -> Option<Self> {
        if file.is_none() && sender.is_none() {
            return None;
        }
        Some(Self {
            spans: Spans::new(attributes.clone()),
            landmarks: Landmarks::default(),
            file,
            sender,
            health: health.clone(),
            made: 0,
            has_given_up: false,
        })
    }

    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.spans.batch.is_full() {
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let batch = &mut self.spans.batch;
        self.made += batch.len() as u64;
        if let Some(file) = &mut self.file {
            file.write(|out| batch.write_json(out))?;
        }
        if let Some(sender) = &mut self.sender {
            self.health.spans_waiting.add(batch.len() as i64);
            if !self.has_given_up {
                let mut progress = Progress::new(&self.health);
                self.has_given_up = !sender.deliver(batch, |pause| progress.wait(pause));
            }
        }
        batch.clear();
        Ok(())
    }

    /// Puts the file in its place. No span may follow.
    pub fn finish_file(&mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), Output::finish)
    }

    /// Fails unless the collector has accepted every span.
    pub fn finish(self) -> Result<()> {
        let Some(sender) = &self.sender else {
            return Ok(());
        };
        let address = sender.address();
        let made = self.made;
        let sent = self.health.spans_sent.get();
        ensure!(
            sent == made,
            "{} of {made} spans were not delivered to {address}",
            made - sent
        );
        match self.landmarks.directions() {
            Some(directions) => info!("sent {sent} spans to {address}. {directions}"),
            None => info!("the log holds nothing that makes a span"),
        }
        Ok(())
    }
}

/// When the collector last accepted a span.
struct Progress<'a> {
    health: &'a Health,
    sent: u64,
    since: Instant,
}

impl<'a> Progress<'a> {
    fn new(health: &'a Health) -> Self {
        Self {
            health,
            sent: health.spans_sent.get(),
            since: Instant::now(),
        }
    }

    /// Sleeps through the pause, or returns `false` if it is time to give up.
    fn wait(&mut self, pause: Pause) -> bool {
        if self.sent != self.health.spans_sent.get() {
            *self = Self::new(self.health);
        }
        let patience = if pause.is_requested {
            PATIENCE_IF_ASKED
        } else {
            PATIENCE
        };
        if pause.is_misconfigured || self.since.elapsed() + pause.duration > patience {
            return false;
        }
        std::thread::sleep(pause.duration);
        true
    }
}
