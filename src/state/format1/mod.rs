//! Migrates state of format 1, which 0.1.0 wrote.
//!
//! The types in this folder describe that format as it was released, and must never change. Where
//! a part kept its shape, the type from `checkpoint` reads it.

mod analyzer;
mod files;
mod parser;
mod sink;

use anyhow::Result;
use compact_str::CompactString;
use serde::Deserialize;
use serde_json::value::RawValue;

use self::analyzer::Analyzer;
use self::files::Files;
use self::parser::{Decoder, Parser, server_key};
use self::sink::Sink;
use super::checksum::verify;
use crate::checkpoint::{self, Checkpoint, Cursor, Knowledge, PendingServer};
use crate::time::Nanos;

#[derive(Deserialize)]
struct File<'a> {
    checksum: String,
    #[serde(borrow)]
    state: &'a RawValue,
}

#[derive(Deserialize)]
struct State {
    name: String,
    files: Files,
    pipeline: Pipeline,
    sink: Sink,
}

#[derive(Deserialize)]
struct Pipeline {
    decoder: Decoder,
    servers: Vec<Stages>,
    coverage: Coverage,
    #[serde(default)]
    current: usize,
}

#[derive(Deserialize)]
struct Stages {
    server: Server,
    origin: CompactString,
    parser: Parser,
    analyzer: Analyzer,
}

#[derive(Deserialize)]
struct Server {
    is_pod: bool,
}

/// Its `first_line` is left behind, as it may quote a file that is no log.
#[derive(Deserialize)]
struct Coverage {
    records: u64,
    foreign: u64,
    unrecognized: u64,
    damaged: u64,
    backward: u64,
    forward: u64,
    last_time: Nanos,
}

pub fn migrate(bytes: &[u8]) -> Result<Checkpoint> {
    let file: File<'_> = serde_json::from_slice(bytes)?;
    let State {
        name,
        files,
        pipeline,
        sink,
    } = verify(file.state, &file.checksum)?;

    let mut checkpoint = Checkpoint {
        cursor: Cursor {
            name,
            position: files.into(),
            coverage: pipeline.coverage.into(),
        },
        ..Checkpoint::default()
    };
    checkpoint.pending.decoding = pipeline.decoder.into();
    // The sink refers to a server by its place in this list.
    for (index, stages) in pipeline.servers.into_iter().enumerate() {
        let server = server_key(stages.origin, stages.server.is_pod);
        if index == pipeline.current {
            checkpoint.pending.last_server = Some(server.clone());
        }
        let mut knowledge = Knowledge {
            server: server.clone(),
            version: sink.version(index),
            clock: stages.parser.clock,
            ..Knowledge::default()
        };
        knowledge.clock.reference = knowledge.clock.now;
        // 0.1.0 took every stream that it kept for an apiserver's.
        knowledge.evidence.apiserver = knowledge.clock.now.is_some().into();
        let correlation = stages.analyzer.migrate(&mut knowledge);
        knowledge.crds.is_complete = sink.are_crds_complete(index);
        checkpoint.knowledge.push(knowledge);
        checkpoint.pending.servers.push(PendingServer {
            server: server.clone(),
            blocks: stages.parser.blocks.into(),
            correlation,
            ..PendingServer::default()
        });
        if let Some(metrics) = sink.metrics(index) {
            checkpoint
                .totals
                .push(checkpoint::Totals { server, metrics });
        }
    }
    Ok(checkpoint)
}

impl From<Coverage> for checkpoint::Coverage {
    fn from(old: Coverage) -> Self {
        Self {
            records: old.records,
            foreign: old.foreign,
            unrecognized: old.unrecognized,
            damaged: old.damaged,
            backward: old.backward,
            forward: old.forward,
            last_time: old.last_time,
            ..Self::default()
        }
    }
}
