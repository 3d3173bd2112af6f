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
use self::parser::{Decoder, Parser};
use self::sink::Sink;
use super::checksum::verify;
use crate::checkpoint::{self, Checkpoint, Cursor, Knowledge, PendingServer, ServerKey};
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

#[derive(Deserialize)]
struct Coverage {
    records: u64,
    foreign: u64,
    unrecognized: u64,
    first_unrecognized: u64,
    first_line: Option<String>,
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
        let server = ServerKey {
            name: stages.origin,
            is_pod: stages.server.is_pod,
        };
        if index == pipeline.current {
            checkpoint.pending.last_server = Some(server.clone());
        }
        let mut knowledge = Knowledge {
            server: server.clone(),
            version: sink.version(index),
            clock: stages.parser.clock,
            ..Knowledge::default()
        };
        let correlation = stages.analyzer.migrate(&mut knowledge);
        knowledge.crds.is_complete = sink.are_crds_complete(index);
        checkpoint.knowledge.push(knowledge);
        checkpoint.pending.servers.push(PendingServer {
            server: server.clone(),
            blocks: stages.parser.blocks.into(),
            correlation,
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
            records_before_unrecognized: old.first_unrecognized,
            first_line: old.first_line,
            damaged: old.damaged,
            backward: old.backward,
            forward: old.forward,
            last_time: old.last_time,
            ..Self::default()
        }
    }
}
