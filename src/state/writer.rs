//! Writes state files on a thread of their own. The disk is etcd's too, and may be the very thing that is stalled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use prometheus::IntCounter;
use tracing::{info, warn};

#[derive(Default)]
struct Queue {
    /// The latest text for each file, or `None` to remove it.
    waiting: BTreeMap<PathBuf, Option<String>>,
    is_writing: bool,
    /// Files whose last write failed.
    stale: BTreeSet<PathBuf>,
    /// Empty files to leave at the end, each only if the file beside it is current.
    marks: Vec<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub struct Writer(Arc<(Mutex<Queue>, Condvar)>);

impl Writer {
    pub fn start(failures: IntCounter) -> Self {
        let writer = Self(Arc::default());
        let own = writer.clone();
        std::thread::spawn(move || own.work(&failures));
        writer
    }

    pub fn submit(&self, path: PathBuf, text: Option<String>) {
        self.0.0.lock().waiting.insert(path, text);
        self.0.1.notify_all();
    }

    pub fn mark(&self, mark: PathBuf, of: PathBuf) {
        self.0.0.lock().marks.push((mark, of));
        self.0.1.notify_all();
    }

    /// Waits for what has been submitted to reach the disk.
    pub fn flush(&self, patience: Duration) {
        let (queue, changed) = &*self.0;
        changed.wait_while_for(
            &mut queue.lock(),
            |queue| queue.is_writing || !queue.waiting.is_empty() || !queue.marks.is_empty(),
            patience,
        );
    }

    fn work(&self, failures: &IntCounter) {
        let (queue, changed) = &*self.0;
        let (mut queue, mut is_failing) = (queue.lock(), false);
        loop {
            let Some((path, text)) = queue.waiting.pop_first() else {
                if let Some((mark, of)) = queue.marks.pop() {
                    if !queue.stale.contains(&of) {
                        queue.is_writing = true;
                        let _ = MutexGuard::unlocked(&mut queue, || File::create(mark));
                    }
                    continue;
                }
                queue.is_writing = false;
                changed.notify_all();
                changed.wait(&mut queue);
                continue;
            };
            queue.is_writing = true;
            let written = MutexGuard::unlocked(&mut queue, || match text {
                Some(text) => replace(&path, &text),
                None => fs::remove_file(&path).or(Ok(())),
            });
            match &written {
                Err(error) if !is_failing => warn!(
                    "cannot save state to {}: {error}. Metrics go on; a restart reads again from the last save",
                    path.display()
                ),
                Ok(()) if is_failing => info!("state is saved again"),
                _ => {}
            }
            is_failing = written.is_err();
            failures.inc_by(is_failing.into());
            if is_failing {
                queue.stale.insert(path)
            } else {
                queue.stale.remove(&path)
            };
        }
    }
}

/// A crash at any point leaves the old file or the new one. Only its owner may read it, as it quotes the log.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let temporary = path.with_extension("tmp");
    let mut file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&temporary)?;
    // On a full disk, half a file would hold room that others need.
    file.write_all(text.as_bytes())
        .and_then(|()| file.sync_data())
        .inspect_err(|_| _ = fs::remove_file(&temporary))?;
    fs::rename(temporary, path)?;
    path.parent()
        .map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
