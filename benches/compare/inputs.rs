//! The generated files, each beside a note of what it holds.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::generate::{AuditLevel, Format, Generator, Mix, Truth};

pub const MB: u64 = 1_000_000;
pub const WRITE_BUFFER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct LogKind {
    pub name: &'static str,
    pub mix: Mix,
    format: Format,
    is_gzipped: bool,
}

impl LogKind {
    pub const PLAIN_70: Self = Self::new("plain-70", Mix::Traces(70), Format::Plain);
    pub const PLAIN_1: Self = Self::new("plain-1", Mix::Traces(1), Format::Plain);
    pub const CRI_70: Self = Self::new("cri-70", Mix::Traces(70), Format::Cri);
    pub const CRI_1: Self = Self::new("cri-1", Mix::Traces(1), Format::Cri);
    pub const JSON: Self = Self::new("json-70", Mix::Traces(70), Format::Json);
    pub const AUDIT: Self = Self::new("audit", Mix::Audit(AuditLevel::Metadata), Format::Plain);
    pub const VERBOSE: Self = Self::new("v3", Mix::Verbose, Format::Plain);
    pub const ETCD: Self = Self::new("etcd", Mix::Datastore, Format::Plain);
    pub const STORM: Self = Self::new("storm", Mix::Storms, Format::Plain);
    pub const DISTINCT_ERRORS: Self =
        Self::new("distinct-errors", Mix::DistinctErrors, Format::Plain);
    pub const GZIP: Self = Self {
        name: "gzip-70",
        is_gzipped: true,
        ..Self::PLAIN_70
    };

    const fn new(name: &'static str, mix: Mix, format: Format) -> Self {
        Self {
            name,
            mix,
            format,
            is_gzipped: false,
        }
    }

    pub fn generator(self, seed: u64) -> Generator {
        Generator::new(seed, self.mix, self.format)
    }
}

pub struct Input {
    pub path: PathBuf,
    pub truth: Truth,
}

pub struct Inputs {
    pub folder: PathBuf,
    pub seed: u64,
}

impl Inputs {
    pub fn log(&self, kind: LogKind, megabytes: u64) -> Result<Input> {
        let extension = if kind.is_gzipped { "log.gz" } else { "log" };
        let path = self.folder.join(format!(
            "{}-{megabytes}MB-seed{}.{extension}",
            kind.name, self.seed
        ));
        reuse_or_write(path, kind, self.seed, megabytes * MB)
    }

    /// The logs of apiservers that share `megabytes`, laid out as the kubelet does, and a glob that
    /// finds them.
    pub fn pods(&self, apiservers: u64, megabytes: u64) -> Result<(PathBuf, Vec<Input>)> {
        let pods = self
            .folder
            .join(format!("pods-{apiservers}-{megabytes}MB-seed{}", self.seed));
        let logs = (0..apiservers).map(|index| {
            let pod = format!(
                "tenant-{index}_kube-apiserver-{index}_{}",
                uuid::Uuid::from_u128(index.into())
            );
            let path = pods.join(pod).join("kube-apiserver/0.log");
            reuse_or_write(
                path,
                LogKind::CRI_70,
                self.seed.wrapping_add(index),
                megabytes * MB / apiservers,
            )
        });
        Ok((
            pods.join("*_*/kube-apiserver/*.log"),
            logs.collect::<Result<_>>()?,
        ))
    }
}

/// The note is written last, so a file that was cut short is never reused.
fn reuse_or_write(path: PathBuf, kind: LogKind, seed: u64, bytes: u64) -> Result<Input> {
    let note = path.with_extension("truth");
    if !(path.exists() && note.exists()) {
        let truth = write(&path, kind, seed, bytes)?;
        fs::write(&note, serde_json::to_vec(&truth)?)?;
    }
    Ok(Input {
        truth: serde_json::from_slice(&fs::read(note)?)?,
        path,
    })
}

fn write(path: &Path, kind: LogKind, seed: u64, bytes: u64) -> Result<Truth> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = File::create(path)?;
    let mut generator = kind.generator(seed);
    let mut fill = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, out);
        while generator.truth().bytes < bytes {
            out.write_all(generator.next_event().as_bytes())?;
        }
        out.flush()
    };
    if kind.is_gzipped {
        let mut encoder = GzEncoder::new(&file, Compression::default());
        fill(&mut encoder)?;
        encoder.finish()?;
    } else {
        fill(&mut &file)?;
    }
    // Otherwise the kernel writes it out during a measurement.
    file.sync_all()?;
    Ok(generator.truth().clone())
}
