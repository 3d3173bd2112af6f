//! Removes the state of logs that are long gone, whether or not an exporter saw them go.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tracing::info;

use super::format::{self, Section};
use crate::checkpoint::Position;

/// State that has changed more recently is kept, as its log or its exporter may soon be back.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);
const READERS: [&str; 2] = ["metrics", "spans"];
const EXTENSIONS: [&str; 4] = ["json", "final", "damaged", "tmp"];
const HASH_DIGITS: usize = 16;
/// How a state file of every format begins.
const SIGNATURE: &[u8] = br#"{"version":"#;

pub fn sweep(folder: &Path, now: SystemTime) {
    for (stem, files) in files_by_stem(folder) {
        let is_abandoned = || {
            let mut files = files.iter();
            files.all(|path| is_disposable(path, now).unwrap_or(false))
        };
        // The lock is taken last, as an exporter that wants it just then fails to start.
        if !is_abandoned() {
            continue;
        }
        let lock_path = folder.join(format!("{stem}.lock"));
        let Ok(lock) = File::options().append(true).create(true).open(&lock_path) else {
            continue;
        };
        if lock.try_lock().is_err() || !is_abandoned() {
            continue;
        }
        for path in files.iter().filter(|&path| *path != lock_path) {
            let _ = fs::remove_file(path);
        }
        if fs::remove_file(&lock_path).is_ok() {
            info!("removed the state {stem}, as its log is long gone");
        }
    }
}

fn files_by_stem(folder: &Path) -> BTreeMap<String, Vec<PathBuf>> {
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(stem) = entry.file_name().to_str().and_then(stem_of) {
            files.entry(stem.into()).or_default().push(entry.path());
        }
    }
    files
}

/// `None` unless the store would give a file this name.
fn stem_of(name: &str) -> Option<&str> {
    let (stem, ending) = name.split_once('.')?;
    let has_our_ending = match ending.split_once('.') {
        Some((reader, extension)) => READERS.contains(&reader) && EXTENSIONS.contains(&extension),
        None => ending == "lock",
    };
    let hash = stem.get(stem.len().checked_sub(HASH_DIGITS)?..)?;
    let has_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    (has_our_ending && has_hash).then_some(stem)
}

/// Whether the file is ours, is old, and holds no position in a log that may still exist.
fn is_disposable(path: &Path, now: SystemTime) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(path)?;
    let age = now.duration_since(metadata.modified()?).unwrap_or_default();
    if !metadata.is_file() || age < ABANDONED {
        return Ok(false);
    }
    if metadata.len() == 0 {
        return Ok(true);
    }
    let mut start = [0; SIGNATURE.len()];
    File::open(path)?.read_exact(&mut start)?;
    if start != SIGNATURE {
        return Ok(false);
    }
    if path.extension().is_some_and(|ending| ending != "json") {
        return Ok(true);
    }
    Ok(match format::decode(&fs::read(path)?) {
        Ok(decoded) if !decoded.lacks(Section::Cursor) => {
            is_gone(&decoded.checkpoint.cursor.position)
        }
        _ => false,
    })
}

/// The exporter of a log that still exists may only be stopped.
fn is_gone(position: &Position) -> bool {
    match position {
        Position::Beginning => true,
        Position::Files(files) => files
            .iter()
            .all(|file| matches!(file.path.try_exists(), Ok(false))),
        Position::Journal(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::{Checkpoint, FilePosition};

    const STEM: &str = "api-log-0123456789abcdef";

    fn state_of(log: &Path) -> String {
        let mut checkpoint = Checkpoint::default();
        checkpoint.cursor.position = Position::Files(vec![FilePosition {
            path: log.into(),
            ..FilePosition::default()
        }]);
        format::encode(&checkpoint)
    }

    /// A folder with this state for the metrics, and the files that go with it.
    fn folder_with(state: &str) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (ending, text) in [("metrics.json", state), ("metrics.final", ""), ("lock", "")] {
            fs::write(folder.path().join(format!("{STEM}.{ending}")), text).unwrap();
        }
        folder
    }

    fn files_left(folder: &Path, after: Duration) -> usize {
        sweep(folder, SystemTime::now() + after);
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn state_of_a_vanished_log_goes_after_a_day_and_nothing_else_does() {
        let state = state_of(Path::new("/no/such/log"));
        let folder = folder_with(&state);
        for name in ["notes.lock", "api.metrics.json", &format!("{STEM}.bak")] {
            fs::write(folder.path().join(name), &state).unwrap();
        }
        assert_eq!(files_left(folder.path(), ABANDONED / 2), 6);
        assert_eq!(files_left(folder.path(), 2 * ABANDONED), 3);
    }

    #[test]
    fn state_that_an_exporter_holds_stays() {
        let folder = folder_with(&state_of(Path::new("/no/such/log")));
        let lock = File::open(folder.path().join(format!("{STEM}.lock"))).unwrap();
        lock.lock().unwrap();
        assert_eq!(files_left(folder.path(), 2 * ABANDONED), 3);
    }

    #[test]
    fn state_stays_if_its_log_exists_or_it_is_not_understood() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let newer = r#"{"version":99}"#;
        for state in [&state_of(log.path()), newer, "somebody's shopping list"] {
            let folder = folder_with(state);
            assert_eq!(files_left(folder.path(), 2 * ABANDONED), 3, "{state}");
        }
    }
}
