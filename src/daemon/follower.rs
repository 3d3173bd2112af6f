//! One reader's place in one source: its files, its pipeline, and when to save them.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::input::{FileId, Files, Source};
use crate::metrics::ReaderHealth;
use crate::model::{Fact, Server, Sink};
use crate::parse::{Calendar, Dating};
use crate::pipeline::Pipeline;
use crate::state::Slot;
use crate::time::{Nanos, SECOND};

/// A folder's time is coarse, so one that changed this recently may have changed again unseen.
const RECENT: Nanos = 3 * SECOND;

/// One log's backlog must not starve the others, nor keep its own new files from being opened.
pub const CHUNKS_PER_TURN: usize = 64;

/// Which of the two readers, and how seldom it saves.
#[derive(Clone, Copy)]
pub struct Role {
    pub name: &'static str,
    save_interval: Nanos,
}

/// Reading is deterministic, so a rare save loses nothing while the files remain.
pub const METRICS: Role = Role {
    name: "metrics",
    save_interval: 60 * SECOND,
};
/// What was acknowledged since the last save is sent again after a crash.
pub const SPANS: Role = Role {
    name: "spans",
    save_interval: 10 * SECOND,
};

#[derive(Serialize, Deserialize)]
struct Saved<F, P, S> {
    /// The `apiserver` label, which must not change when a source of the same name appears.
    name: String,
    files: F,
    pipeline: P,
    sink: S,
}

pub struct Follower {
    pub source: Source,
    pub slot: Slot,
    pub files: Files,
    pub pipeline: Pipeline,
    role: Role,
    calendar: Option<Calendar>,
    /// The folders' times at the last listing, and since when they have been so.
    folders: (Vec<Option<SystemTime>>, Nanos),
    /// When the log was last written. `None` until the first scan.
    written: Option<Nanos>,
    is_catching_up: bool,
    /// `None` until this run has saved.
    saved: Option<Nanos>,
    is_changed: bool,
}

impl Follower {
    /// Also returns the saved sink, if there is one. Fails for state of a newer format.
    pub fn open<S: DeserializeOwned>(
        mut source: Source,
        slot: Slot,
        role: Role,
    ) -> Result<(Self, Option<S>)> {
        let (mut files, mut pipeline, mut restored) = Default::default();
        if let Some(saved) = slot.load::<Saved<Files, Pipeline, S>>(role.name)? {
            restored = Some(saved.sink);
            (source.identity.name, files, pipeline) = (saved.name, saved.files, saved.pipeline);
        }
        let (calendar, folders, written, saved) = Default::default();
        Ok((
            Self {
                source,
                slot,
                files,
                pipeline,
                role,
                calendar,
                folders,
                written,
                is_catching_up: true,
                saved,
                is_changed: false,
            },
            restored,
        ))
    }

    /// Takes what a later search found of the source.
    pub fn update(&mut self, found: &Source) {
        // A pod's folder can miss a search, as when it cannot be listed for a moment.
        let old = self
            .source
            .stems
            .iter()
            .filter(|stem| !found.stems.contains(stem) && stem.1.is_none() && stem.0.is_dir());
        let stems = found.stems.iter().chain(old).cloned().collect();
        if (&stems, &found.named) != (&self.source.stems, &self.source.named) {
            (self.source.stems, self.source.named, self.folders) =
                (stems, found.named.clone(), Default::default());
        }
    }

    pub fn scan(&mut self, taken: &mut HashSet<FileId>, dating: &Dating, now: Nanos) {
        let times = self.source.folder_times();
        if times != self.folders.0 {
            self.folders = (times, now);
        }
        self.files.scan(
            || self.source.all_files(),
            now - self.folders.1 < RECENT,
            taken,
            now,
        );
        // What waited for the log to go quiet before a restart must not wait again.
        self.written
            .get_or_insert_with(|| self.files.changed().unwrap_or(now));
        if self.calendar.is_none() {
            let beginning = if self.pipeline.coverage.records == 0 {
                self.files.beginning(Dating::shows_year)
            } else {
                Some((Vec::new(), now))
            };
            self.calendar = beginning.map(|(text, modified)| dating.calendar(&text, modified));
        }
    }

    /// Logs and counts what cannot be recovered. Returns whether there was any.
    pub fn report_losses(&mut self, health: &ReaderHealth) -> bool {
        let losses = std::mem::take(&mut self.files.losses);
        losses
            .iter()
            .for_each(|loss| warn!("{loss} (to {})", self.role.name));
        health.lost_files.inc_by(losses.len() as u64);
        !losses.is_empty()
    }

    /// Reads one chunk. Returns 0 once all that the last scan saw has been read.
    pub fn read(&mut self, buffer: &mut [u8], now: Nanos, sink: &mut impl Sink) -> usize {
        let Some(calendar) = &self.calendar else {
            return 0;
        };
        let mut has_lines = false;
        let count = self.files.read(buffer, now, &mut |line| {
            has_lines = true;
            self.pipeline.line(line, calendar, sink);
        });
        self.is_changed |= count > 0 || has_lines;
        // A line that was ended for lack of its line break would not be after a restart, if the rest came meanwhile.
        self.files.needs_save |= count == 0 && has_lines;
        if count > 0 && !self.is_catching_up {
            self.written = Some(now);
        }
        self.is_catching_up &= count > 0;
        count
    }

    /// Reads one chunk of a deleted file that only this reader keeps on the disk.
    pub fn read_deleted(&mut self, buffer: &mut [u8], now: Nanos, sink: &mut impl Sink) -> usize {
        let Some(calendar) = &self.calendar else {
            return 0;
        };
        self.files.read_deleted(buffer, now, &mut |line| {
            self.pipeline.line(line, calendar, sink)
        })
    }

    pub fn quiet(&self, now: Nanos) -> Nanos {
        now - self.written.unwrap_or(now)
    }

    /// Lets the stages decide what waited for more lines.
    pub fn idle(&mut self, now: Nanos, sink: &mut impl Sink) {
        if let Some(calendar) = self.calendar.as_ref().filter(|_| self.files.unread() == 0) {
            let mut sinks = (sink, Witness(false));
            self.pipeline.idle(self.quiet(now), calendar, &mut sinks);
            // The log alone does not say that it was quiet, so reading it again might decide otherwise.
            self.files.needs_save |= sinks.1.0;
        }
    }

    /// Saves if it is time to, or if this is the last chance.
    pub fn save_if_due(&mut self, sink: &impl Serialize, is_last: bool, now: Nanos) {
        let is_time = is_last
            || self
                .saved
                .is_none_or(|saved| (now - saved).abs() >= self.role.save_interval);
        if self.files.needs_save || (self.is_changed && is_time) {
            let name = self.source.identity.name.clone();
            self.slot.save(
                self.role.name,
                &Saved {
                    name,
                    files: &self.files,
                    pipeline: &self.pipeline,
                    sink,
                },
            );
            (self.saved, self.is_changed, self.files.needs_save) = (Some(now), false, false);
        }
    }
}

/// Of two sources that lead to one file, the first to scan reads it. That is the one that read it before, else the one
/// that has it under its own name rather than through a link.
pub fn in_scan_order<T>(
    items: &mut [T],
    follower: impl Fn(&T) -> &Follower,
) -> impl Iterator<Item = &mut T> {
    let mut items: Vec<_> = items.iter_mut().collect();
    items.sort_by_key(|item| {
        (
            follower(item).files.is_new(),
            follower(item).source.is_link(),
        )
    });
    items.into_iter()
}

/// Notes whether any fact came.
struct Witness(bool);

impl Sink for Witness {
    fn accept(&mut self, _: &Server, _: Nanos, _: &Fact<'_>) {
        self.0 = true;
    }
}
