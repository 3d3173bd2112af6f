//! One log on disk, with a writer and a rotator that each take random small steps.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;

use fastrand::Rng;

use crate::support::disk::{self, append, dated, remove, rename, suffixed};
use crate::support::records::after_lines;
use crate::support::{Counts, Node, Records};

/// The exporter knows at least this many of the last lines that it read, one by one.
const REMEMBERED_LINES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rotator {
    /// CRI lines, dated names, container restarts and new pod folders.
    Kubelet,
    /// Numbered names, which all shift at each rotation.
    Logrotate,
    CopyTruncate,
    /// The apiserver's own, for its audit log.
    Lumberjack,
}

pub struct Log {
    pub name: String,
    /// What the whole lines on disk add up to.
    pub written: Counts,
    rotator: Rotator,
    /// The ending of its compressed rotations.
    compressor: &'static str,
    random: Rng,
    records: Records,
    /// The lines of the current record that are not on disk yet, each with what it adds to the totals.
    unwritten: VecDeque<(String, Counts)>,
    is_within_line: bool,
    root: PathBuf,
    live: PathBuf,
    /// Where the writer's file is. After a rename that is not `live`, until the writer reopens.
    open: PathBuf,
    /// Rotations of `live`, oldest first.
    rotated: Vec<PathBuf>,
    /// The files of earlier containers.
    abandoned: Vec<PathBuf>,
    /// The last rotation ends between records, so another writer may add to it.
    takes_late_lines: bool,
    /// A rotation that is being zipped, and the bytes that its zip still lacks.
    zipping: Option<(usize, Vec<u8>)>,
    /// What a trim has yet to write back.
    untrimmed: String,
    turn: usize,
}

impl fmt::Debug for Log {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = self
            .rotated
            .iter()
            .flat_map(|path| [path.clone(), suffixed(path, self.compressor)])
            .chain([self.live.clone()]);
        let sizes: Vec<_> = files
            .filter_map(|path| Some((path.file_name()?.to_owned(), path.metadata().ok()?.len())))
            .collect();
        write!(
            out,
            "{} under {:?}, with {sizes:?},",
            self.name, self.rotator
        )
    }
}

impl Log {
    pub fn new(node: &Node, number: u32, mut random: Rng) -> Self {
        use Rotator::*;
        let rotator = random
            .choice([Kubelet, Kubelet, Logrotate, CopyTruncate, Lumberjack])
            .unwrap();
        let name = format!("api-{number}");
        let live = node.path(&match rotator {
            Kubelet => format!("pods/kube-system_{name}_000/kube-apiserver/0.log"),
            _ => format!("plain/{}/{name}.log", number % 2),
        });
        let compressor = match rotator {
            Kubelet | Lumberjack => ".gz",
            Logrotate | CopyTruncate => random.choice(disk::COMPRESSORS).unwrap(),
        };
        append(&live, "");
        Self {
            name,
            written: Counts::default(),
            rotator,
            compressor,
            random,
            records: Records::of_server(number),
            unwritten: VecDeque::new(),
            is_within_line: false,
            root: node.path(""),
            open: live.clone(),
            live,
            rotated: Vec::new(),
            abandoned: Vec::new(),
            takes_late_lines: false,
            zipping: None,
            untrimmed: String::new(),
            turn: 0,
        }
    }

    /// Returns what it did.
    pub fn step(&mut self) -> &'static str {
        let is_renamed = self.open != self.live;
        let choice = self.random.u8(..20);
        match choice {
            0..2 if !self.is_within_line => self.write_half_a_line(),
            2..8 if is_renamed && !self.is_within_line => self.reopen(),
            8 if is_renamed && self.rotator == Rotator::Kubelet => self.undo_rename(),
            2..6 if !is_renamed && self.zipping.is_none() => self.rotate(),
            9..13 => self.zip(),
            13 if self.rotator == Rotator::Kubelet && !is_renamed && self.zipping.is_none() => {
                self.restart_container()
            }
            14 if self.takes_late_lines && self.unwritten.is_empty() => self.write_late(),
            _ => {
                let lines = if self.random.u8(..100) == 0 {
                    1500
                } else {
                    self.random.usize(1..12)
                };
                self.write_lines(lines);
                "write"
            }
        }
    }

    /// Writes the rest of the current record.
    pub fn finish(&mut self) {
        self.write_lines(self.unwritten.len());
    }

    pub fn write_until_a_span(&mut self) {
        let before = self.written.spans();
        while self.written.spans() == before {
            self.write_lines(1);
        }
    }

    fn next_line(&mut self) -> (String, Counts) {
        if self.unwritten.is_empty() {
            let (none, kind) = (Counts::default(), self.random.u8(..3));
            let (text, at_end) = match kind {
                0 => (self.records.line(), none),
                1 => (
                    self.records.failure(),
                    Counts {
                        failures: 1,
                        ..none
                    },
                ),
                _ => (self.records.trace(), Counts { traces: 1, ..none }),
            };
            let piece = self.random.choice([70, 200, 16 << 10]).unwrap();
            for (index, line) in text.split_inclusive('\n').enumerate() {
                let stored = if self.rotator == Rotator::Kubelet {
                    self.records.in_cri(line, piece)
                } else {
                    line.into()
                };
                self.unwritten.extend(
                    stored
                        .split_inclusive('\n')
                        .map(|stored| (stored.to_owned(), none)),
                );
                self.unwritten.back_mut().unwrap().1.lines = (index == 0).into();
            }
            let (_, adds) = self.unwritten.back_mut().unwrap();
            *adds = *adds + at_end;
        }
        self.unwritten.pop_front().unwrap()
    }

    fn write_lines(&mut self, count: usize) {
        let mut text = String::new();
        for _ in 0..count {
            let (line, adds) = self.next_line();
            text += &line;
            (self.written, self.is_within_line) = (self.written + adds, false);
        }
        append(&self.open, text);
    }

    fn write_half_a_line(&mut self) -> &'static str {
        let (mut line, adds) = self.next_line();
        // A block's last line counts without its line break, so more than that is held back.
        let rest = line.split_off(self.random.usize(1..line.len() - 1));
        append(&self.open, line);
        self.unwritten.push_front((rest, adds));
        self.is_within_line = true;
        "write half a line"
    }

    fn write_late(&mut self) -> &'static str {
        append(self.rotated.last().unwrap(), self.records.failure());
        self.written = self.written
            + Counts {
                lines: 1,
                traces: 0,
                failures: 1,
            };
        "write to the rotated file"
    }

    fn rotate(&mut self) -> &'static str {
        (self.turn, self.takes_late_lines) = (self.turn + 1, false);
        let path = match self.rotator {
            Rotator::Kubelet => dated(&self.live, self.turn),
            Rotator::Lumberjack => self.live.with_file_name(format!(
                "{}-2027-01-02T03-04-05.{:03}.log",
                self.name, self.turn
            )),
            Rotator::Logrotate | Rotator::CopyTruncate => {
                for (number, path) in (2..self.rotated.len() + 2).rev().zip(&mut self.rotated) {
                    let next = suffixed(
                        &self.live,
                        &format!(
                            ".{number}{}",
                            if is_zipped(path) { self.compressor } else { "" }
                        ),
                    );
                    rename(&std::mem::replace(path, next.clone()), &next);
                }
                suffixed(&self.live, ".1")
            }
        };
        self.rotated.push(path.clone());
        if self.rotator == Rotator::CopyTruncate {
            self.write_lines(self.is_within_line.into());
            disk::copy_and_truncate(&self.live, &path);
            return "copy and truncate";
        }
        rename(&self.live, &path);
        self.open = path;
        if self.rotator == Rotator::Logrotate {
            append(&self.live, "");
        }
        "rename"
    }

    fn reopen(&mut self) -> &'static str {
        self.open = self.live.clone();
        append(&self.live, "");
        self.takes_late_lines = self.rotator == Rotator::Logrotate && self.unwritten.is_empty();
        "reopen"
    }

    fn undo_rename(&mut self) -> &'static str {
        rename(&self.rotated.pop().unwrap(), &self.live);
        self.open = self.live.clone();
        "undo the rename"
    }

    /// Writes a part of a zip, the rest of it, or removes its original.
    fn zip(&mut self) -> &'static str {
        let Some((index, mut rest)) = self.zipping.take().or_else(|| {
            let index = self
                .rotated
                .iter()
                .position(|path| !is_zipped(path) && *path != self.open)?;
            Some((
                index,
                disk::compressed(&self.rotated[index], self.compressor),
            ))
        }) else {
            return "nothing to zip";
        };
        self.takes_late_lines &= index + 1 < self.rotated.len();
        let zipped = suffixed(&self.rotated[index], self.compressor);
        if rest.is_empty() {
            remove(&std::mem::replace(&mut self.rotated[index], zipped));
            return "remove the zipped original";
        }
        // The kubelet's zip gets its name once it is whole.
        let is_whole = self.rotator == Rotator::Kubelet || self.random.bool();
        let later = rest.split_off(if is_whole {
            rest.len()
        } else {
            self.random.usize(..rest.len())
        });
        append(&zipped, rest);
        self.zipping = Some((index, later));
        if is_whole {
            "finish a zip"
        } else {
            "write part of a zip"
        }
    }

    fn restart_container(&mut self) -> &'static str {
        self.finish();
        self.turn += 1;
        self.abandoned
            .extend(self.rotated.drain(..).chain([self.live.clone()]));
        let is_new_pod = self.random.bool();
        self.live = match is_new_pod {
            true => self.root.join(format!(
                "pods/kube-system_{}_{:03}/kube-apiserver/0.log",
                self.name, self.turn
            )),
            false => self.live.with_file_name(format!("{}.log", self.turn)),
        };
        self.open = self.live.clone();
        append(&self.live, "");
        if is_new_pod {
            "new pod folder"
        } else {
            "restart the container"
        }
    }

    /// Keeps only the last lines of the live file. If `is_slow`, it may stop half way through
    /// writing the file anew, and leave the rest to `finish_trim`.
    pub fn trim(&mut self, is_slow: bool) -> &'static str {
        if self.open != self.live || self.random.bool() {
            return "no trim";
        }
        let most = self.random.choice([2, 20, REMEMBERED_LINES, 3000]).unwrap();
        let mut kept = disk::last_lines(&self.live, self.random.usize(1..=most));
        if self.random.bool() {
            disk::replace(&self.live, &kept);
            return "trim by rename";
        }
        if is_slow && most <= REMEMBERED_LINES {
            // Less than two lines are known for old only by the clock.
            let two_lines = after_lines(&kept, 2).0.len();
            let stop = self.random.usize(two_lines..=kept.len());
            self.untrimmed = kept.split_off(self.random.choice([0, stop]).unwrap());
        }
        std::fs::write(&self.live, kept).unwrap();
        "trim in place"
    }

    pub fn finish_trim(&mut self) {
        if !self.untrimmed.is_empty() {
            append(&self.live, std::mem::take(&mut self.untrimmed));
        }
    }

    /// Drops the last lines of the live file, which ends with a whole record. Returns whether it did.
    pub fn cut(&mut self) -> bool {
        if self.open != self.live || self.random.bool() {
            return false;
        }
        let text = std::fs::read_to_string(&self.live).unwrap();
        let most = self.random.choice([2, 20, REMEMBERED_LINES]).unwrap();
        let dropped = disk::last_lines(&self.live, self.random.usize(1..=most));
        let kept = &text[..text.len() - dropped.len()];
        if self.random.bool() {
            disk::replace(&self.live, kept);
        } else {
            disk::resize(&self.live, kept.len() as u64);
        }
        true
    }

    /// Deletes some of the oldest files, and at times the live one, which is made again.
    pub fn delete_old_files(&mut self) {
        // A file that was written after its rotation is taken for finished only some seconds later.
        if self.zipping.is_some() || self.open != self.live || self.rotator == Rotator::Logrotate {
            return;
        }
        let count = self.random.usize(..=self.rotated.len());
        self.abandoned
            .drain(..)
            .chain(self.rotated.drain(..count))
            .for_each(|path| remove(&path));
        if self.rotated.is_empty() && !self.is_within_line && self.random.bool() {
            remove(&self.live);
            append(&self.live, "");
        }
    }
}

fn is_zipped(path: &std::path::Path) -> bool {
    let name = path.to_str().unwrap();
    disk::COMPRESSORS
        .iter()
        .any(|ending| name.ends_with(ending))
}
