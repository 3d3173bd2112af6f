//! What loggers and log rotators do to files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;

/// Creates the file and its folders if need be.
pub fn append(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap()
        .write_all(text.as_ref())
        .unwrap();
}

pub fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

pub fn rename(from: &Path, to: &Path) {
    fs::rename(from, to).unwrap();
}

pub fn remove(path: &Path) {
    fs::remove_file(path).unwrap();
}

pub fn resize(path: &Path, length: u64) {
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap()
        .set_len(length)
        .unwrap();
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn copy_and_truncate(path: &Path, copy: &Path) {
    fs::copy(path, copy).unwrap();
    resize(path, 0);
}

/// What `tail -n` prints.
pub fn last_lines(path: &Path, count: usize) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    lines[lines.len().saturating_sub(count)..].concat()
}

/// Writes a temporary file, and renames it over the path.
pub fn replace(path: &Path, text: &str) {
    let temporary = suffixed(path, ".tmp");
    fs::write(&temporary, text).unwrap();
    rename(&temporary, path);
}

pub fn zip_into<W: Write>(path: &Path, out: W) -> W {
    let mut encoder = GzEncoder::new(out, Compression::fast());
    io::copy(&mut File::open(path).unwrap(), &mut encoder).unwrap();
    encoder.finish().unwrap()
}

/// The endings of the compressors that rotations may have been through.
pub const COMPRESSORS: [&str; 4] = [".gz", ".xz", ".zst", ".bz2"];

/// The file as the compressor of this ending writes it.
pub fn compressed(path: &Path, ending: &str) -> Vec<u8> {
    let text = fs::read(path).unwrap();
    match ending {
        ".gz" => zip_into(path, Vec::new()),
        ".xz" => {
            let options = lzma_rust2::XzOptions::with_preset(0);
            let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
            encoder.write_all(&text).unwrap();
            encoder.finish().unwrap()
        }
        ".zst" => {
            ruzstd::encoding::compress_to_vec(&*text, ruzstd::encoding::CompressionLevel::Fastest)
        }
        ".bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(&text).unwrap();
            encoder.finish().unwrap()
        }
        _ => panic!("no compressor writes {ending}"),
    }
}

/// As the kubelet does it, through a temporary name. Returns the new path.
pub fn gzip(path: &Path) -> PathBuf {
    let (temporary, zipped) = (suffixed(path, ".tmp"), suffixed(path, ".gz"));
    zip_into(path, File::create(&temporary).unwrap());
    rename(&temporary, &zipped);
    remove(path);
    zipped
}

/// The kubelet's name for the `turn`th rotation of a file.
pub fn dated(path: &Path, turn: usize) -> PathBuf {
    suffixed(path, &format!(".20270102-{turn:06}"))
}

/// The files of a folder, by name.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

/// The kubelet's rotation: it keeps five files, and zips all but the live one and the one before it.
pub fn rotate_as_kubelet(live: &Path, turn: usize) {
    if let Some(excess) = turn.checked_sub(4) {
        remove(&suffixed(&dated(live, excess), ".gz"));
    }
    if let Some(previous) = turn.checked_sub(1) {
        gzip(&dated(live, previous));
    }
    rename(live, &dated(live, turn));
    append(live, "");
}

/// A hole that takes no disk, and a reader many minutes. Truncating it ends the wait.
pub fn endless_backlog(path: &Path) {
    resize(path, 1 << 40);
}

/// A log that has been quiet for minutes, so that nothing in it waits for more lines.
pub fn write_old(path: &Path, text: &str) {
    append(path, text);
    File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(300))
        .unwrap();
}
