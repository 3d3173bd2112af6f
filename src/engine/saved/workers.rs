//! Spreads tasks over the cores.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use anyhow::Result;

/// With this many, reading takes less time than the analysis after it, and more only cost memory.
const MOST_WORKERS: usize = 8;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// It follows the process's CPU affinity and its cgroup's quota.
pub fn count() -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    cores.min(MOST_WORKERS)
}

/// What the workers and their caller tell each other.
#[derive(Default)]
pub struct Progress {
    bytes: AtomicUsize,
    is_canceled: AtomicBool,
}

impl Progress {
    pub fn add(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Relaxed);
    }

    pub fn is_canceled(&self) -> bool {
        self.is_canceled.load(Relaxed)
    }
}

/// Does each task with one of the states, which has a thread to itself, and returns the results in
/// the order of the tasks. Meanwhile `report` is told how many more bytes have been read, and
/// cancels the work if it fails.
pub fn run<S: Send, T: Sync, R: Send>(
    states: &mut [S],
    tasks: &[T],
    work: impl Fn(&mut S, &T, &Progress) -> R + Sync,
    report: &mut impl FnMut(usize) -> Result<()>,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let progress = Progress::default();
    let take_tasks = |state: &mut S| {
        let mut results = Vec::new();
        while !progress.is_canceled()
            && let index = next.fetch_add(1, Relaxed)
            && let Some(task) = tasks.get(index)
        {
            results.push((index, work(state, task, &progress)));
        }
        results
    };
    thread::scope(|scope| {
        // Nothing is sent. The channel closes when the last worker ends.
        let (running, ended) = channel::<()>();
        let mut workers = Vec::new();
        for state in states.iter_mut().take(tasks.len()) {
            let running = running.clone();
            workers.push(scope.spawn(|| {
                let _running = running;
                take_tasks(state)
            }));
        }
        drop(running);
        let mut is_running = true;
        while is_running {
            is_running = ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout);
            report(progress.bytes.swap(0, Relaxed))
                .inspect_err(|_| progress.is_canceled.store(true, Relaxed))?;
        }
        let mut results = Vec::new();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_caller_that_gives_up_ends_the_work() {
        let endless = |_: &mut (), _: &u8, progress: &Progress| {
            while !progress.is_canceled() {
                thread::sleep(Duration::from_millis(1));
            }
        };
        let result = run(&mut [(); 2], &[0; 3], endless, &mut |_| Err(anyhow!("no")));
        assert!(result.is_err());
    }
}
