//! Reads the saved logs, one after another, and finds out which of their streams are apiservers'.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::grouping::{Member, Naming};
use super::store::{EventStore, StreamTally};
use crate::engine::attribution::{Verdict, program_of_path};
use crate::engine::coverage::Coverage;
use crate::engine::log::{Log, Text};
use crate::engine::stream::Stream;
use crate::input::CHUNK_BYTES;
use crate::input::bundle::SavedSource;
use crate::model::{Component, Identity, LogId};
use crate::parse::{Calendar, TimeClues, TimeDefaults};
use crate::text::programs::{Program, may_name_trouble};
use crate::time::{FOREVER, Nanos};

/// How one log is to be read.
#[derive(Clone)]
pub enum Plan {
    Skip,
    /// Only its first chunk, for what that shows of the year and the zone.
    Glance,
    /// With this calendar, or else with one from its own beginning.
    Read(Option<Calendar>),
}

impl Plan {
    /// A file that was asked for by name is read, whatever program the name suggests.
    fn first(source: &SavedSource) -> Self {
        let is_foreign = program_of_path(&source.identity) == Some(Program::Other);
        if is_foreign && !source.is_explicit {
            Self::Skip
        } else {
            Self::Read(None)
        }
    }
}

/// What the reading of one log gave.
#[derive(Default)]
pub struct LogResult {
    pub coverage: Coverage,
    pub losses: Vec<String>,
    pub bytes: u64,
    pub calendar: Option<Calendar>,
    /// From the lines of other programs.
    pub foreign_clues: TimeClues,
}

/// A stream that may be of a control plane.
pub struct Candidate {
    /// Its number in the store.
    pub id: usize,
    pub log: LogId,
    pub verdict: Verdict,
    /// The user named its file, and nothing in the file names another writer.
    pub is_asked_for: bool,
    /// Some record of it could be no other program's.
    pub is_proven: bool,
    pub is_shared: bool,
    pub clues: TimeClues,
    pub member: Member,
}

pub struct Pass {
    pub store: EventStore,
    /// One for each source.
    pub logs: Vec<LogResult>,
    pub candidates: Vec<Candidate>,
}

pub struct Reader<'a> {
    pub sources: &'a [SavedSource],
    pub time_defaults: &'a TimeDefaults,
    pub now: Nanos,
    /// The logs that are named after another program, but whose first lines are an apiserver's.
    pub proven: Vec<LogId>,
}

impl Reader<'_> {
    /// People name files after the trouble, as in `etcd-outage.log`. So a file that only its own
    /// name calls another program's is read if its first lines prove otherwise. The pass that
    /// glanced at such files is returned too.
    pub fn first_plans(&mut self) -> Result<(Vec<Plan>, Pass)> {
        let mut plans: Vec<Plan> = self.sources.iter().map(Plan::first).collect();
        let mut glances = vec![Plan::Skip; plans.len()];
        for (log, source) in self.sources.iter().enumerate() {
            let identity = &source.identity;
            let is_named_by_file = identity.pod.is_none() && identity.program == identity.name;
            // Servers of aggregated APIs log much that the apiserver does.
            if program_of_path(identity).is_some_and(Program::is_foreign)
                && is_named_by_file
                && !identity.name.contains("server")
            {
                glances[log] = Plan::Glance;
            }
        }
        let mut glanced = self.pass(&glances, false, &mut |_| Ok(()))?;
        glanced.store = EventStore::default();
        for candidate in &glanced.candidates {
            if candidate.is_proven {
                plans[candidate.log] = Plan::Read(None);
                self.proven.push(candidate.log);
            }
        }
        Ok((plans, glanced))
    }

    /// `after_chunk` is given the size of each chunk.
    pub fn pass(
        &self,
        plans: &[Plan],
        defers_blocks: bool,
        after_chunk: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<Pass> {
        let mut pass = Pass {
            store: EventStore::default(),
            logs: Vec::new(),
            candidates: Vec::new(),
        };
        let mut buffer = vec![0; CHUNK_BYTES];
        for (id, (source, plan)) in self.sources.iter().zip(plans).enumerate() {
            if matches!(plan, Plan::Skip) {
                pass.logs.push(LogResult::default());
                continue;
            }
            let mut identity = source.identity.clone();
            identity.is_program_doubted = matches!(plan, Plan::Glance)
                || self.proven.contains(&id)
                || (source.is_explicit && may_name_trouble(&identity.program));
            let mut log = Log::new(id, identity, Box::new(source.open()));
            log.streams.defers_blocks = defers_blocks;
            if let Plan::Read(calendar) = plan {
                log.calendar.clone_from(calendar);
            }
            if log.calendar.is_none() {
                log.find_calendar(self.time_defaults, self.now);
            }
            let mut bytes = 0;
            loop {
                pass.store.file = log.input.file_number();
                let count = log.read(Text::Next, &mut buffer, self.now, &mut pass.store);
                bytes += count as u64;
                after_chunk(count)?;
                if count == 0 || matches!(plan, Plan::Glance) {
                    break;
                }
            }
            log.idle(FOREVER, &mut pass.store);
            pass.add(id, log, bytes, source.is_explicit);
        }
        Ok(pass)
    }
}

impl Pass {
    fn add(&mut self, id: LogId, mut log: Log, bytes: u64, is_explicit: bool) {
        let mut result = LogResult {
            coverage: log.coverage().clone(),
            losses: log.input.take_losses(),
            bytes,
            calendar: log.calendar,
            foreign_clues: log.streams.foreign_clues,
        };
        let has_sections = log.streams.section.is_some();
        let identity = &log.streams.identity;
        let is_unfamiliar_pod =
            identity.pod.is_some() && program_of_path(identity) == Some(Program::Unfamiliar);
        for stream in log.streams.all {
            let Some(number) = stream.id else {
                result.foreign_clues.merge_days(&stream.clues);
                continue;
            };
            let tally = &self.store.tallies[number];
            let is_unnamed = stream.key.pod.is_empty() && stream.key.host.is_empty();
            let mut verdict = stream.verdict();
            // What stands above a file's first section is a title or a listing, which may quote logs.
            let is_outside_sections = has_sections && stream.program.is_none() && is_unnamed;
            let is_proven = stream.evidence.apiserver > 0;
            if is_outside_sections || (is_unfamiliar_pod && !is_proven) {
                verdict = verdict.min(Verdict::Possible);
            }
            self.candidates.push(Candidate {
                id: number,
                log: id,
                verdict,
                is_asked_for: is_explicit
                    && !is_outside_sections
                    && stream.program != Some(Program::Unfamiliar),
                is_proven,
                is_shared: stream.is_shared(),
                member: Member {
                    naming: naming(&log.streams.identity, &stream),
                    path: log.streams.identity.path.clone(),
                    place: place(&log.streams.identity, &stream, has_sections),
                    first: tally.first,
                    last: tally.last,
                    has_own_log: tally.has_own_log,
                    is_lone_member: tally.is_lone_member,
                    server: stream.server,
                },
                clues: stream.clues,
            });
        }
        self.logs.push(result);
    }

    /// Keeps the streams of apiservers, and of the datastores and controllers beside them.
    pub fn keep_control_plane(&mut self) {
        self.keep_apiservers();
        let clusters_of = |component| {
            let servers = self.candidates.iter().map(|one| &one.member.server);
            let servers = servers.filter(|server| server.component == component);
            servers
                .map(|server| server.cluster.clone())
                .collect::<HashSet<_>>()
        };
        let with_apiserver = clusters_of(Component::Apiserver);
        let has_datastore = !clusters_of(Component::Datastore).is_empty();
        self.keep(|candidate, tally| {
            let server = &candidate.member.server;
            // An etcd in a namespace without an apiserver is some application's.
            let is_in_control_plane = with_apiserver.is_empty()
                || server.cluster.is_empty()
                || with_apiserver.contains(&server.cluster);
            match server.component {
                Component::Apiserver => true,
                Component::Datastore => is_in_control_plane && tally.has_events(),
                Component::Controller => {
                    is_in_control_plane
                        && tally.has_events()
                        && (has_datastore || !with_apiserver.is_empty())
                }
            }
        });
    }

    /// A stream that merely may be an apiserver's is kept if it was asked for, or if nothing better
    /// was found.
    fn keep_apiservers(&mut self) {
        let tallies = &self.store.tallies;
        let is_certain = |candidate: &&Candidate| {
            candidate.verdict == Verdict::Apiserver && tallies[candidate.id].has_events()
        };
        let certain = self.candidates.iter().filter(is_certain);
        let certain_logs: HashSet<LogId> = certain.map(|candidate| candidate.log).collect();
        self.keep(|candidate, tally| {
            if candidate.member.server.component != Component::Apiserver {
                return true;
            }
            (tally.records > 0 || tally.has_events())
                && match candidate.verdict {
                    Verdict::Apiserver => true,
                    Verdict::Possible if candidate.is_asked_for => {
                        // Several hosts of one journal may run the same program in different roles.
                        !candidate.is_shared || !certain_logs.contains(&candidate.log)
                    }
                    Verdict::Possible => certain_logs.is_empty(),
                    Verdict::Foreign => false,
                }
        });
    }

    /// Of the other streams, only their clues stay.
    fn keep(&mut self, is_wanted: impl Fn(&Candidate, &StreamTally) -> bool) {
        self.candidates.retain(|candidate| {
            let tally = &self.store.tallies[candidate.id];
            if is_wanted(candidate, tally) {
                return true;
            }
            let log = &mut self.logs[candidate.log];
            match candidate.member.server.component {
                Component::Apiserver => log.foreign_clues.merge_days(&candidate.clues),
                // The rest of the control plane keeps the apiserver's zone.
                _ => log.foreign_clues.merge(&candidate.clues),
            }
            log.coverage.records = log.coverage.records.saturating_sub(tally.records);
            log.coverage.foreign += tally.records;
            false
        });
    }
}

fn naming(identity: &Identity, stream: &Stream) -> Naming {
    if stream.server.pod.is_some() {
        Naming::Pod
    } else if identity.given.is_some() && stream.is_apiservers() {
        Naming::Given
    } else if stream.server.is_named {
        Naming::Host
    } else {
        Naming::File
    }
}

/// Within which file or folder the stream's name means one server. A name in a prefix or an entry
/// has no such place, as an export may be split over any number of files.
fn place(identity: &Identity, stream: &Stream, has_sections: bool) -> Option<PathBuf> {
    if !stream.server.is_named {
        Some(identity.path.with_file_name(&identity.name))
    } else if identity.pod.is_some() && stream.server.pod == identity.pod {
        Some(identity.root.clone())
    } else if has_sections {
        Some(identity.path.clone())
    } else {
        None
    }
}
