//! Why the live page has nothing to show, so that an empty page is not taken for a healthy server.

use std::path::PathBuf;

use super::page_logs::PageLog;
use crate::input::{self, cannot_read};
use crate::report::page::Notice;
use crate::report::words::list;
use crate::summary::Duration;
use crate::time::{MINUTE, Nanos};

const LONG_SILENCE: Nanos = 15 * MINUTE;
/// How many paths or logs a notice names.
const NAMED: usize = 3;

/// No log was found in `paths`.
pub fn missing(paths: &[PathBuf]) -> Notice {
    if let Some((path, error)) = input::discover(paths, None).unreadable.first() {
        return unreadable(cannot_read(path, error));
    }
    let places = list(paths.iter().map(|path| path.display()), NAMED);
    Notice {
        title: format!("No log was found at {places}"),
        advice:
            "The exporter is waiting for one. If the log is elsewhere, give `run` its path; in \
                 a container, check that its folder is mounted."
                .into(),
    }
}

/// The logs hold no record.
pub fn without_records(logs: &[PageLog]) -> Notice {
    if let Some(problem) = logs.iter().flat_map(|log| &log.problems).next() {
        return unreadable(problem.clone());
    }
    let complaint = |log: &PageLog| {
        if log.is_missing {
            return Some(format!("{} is missing", log.name));
        }
        let complaint = log.coverage.complaint()?;
        Some(format!("{} {complaint}", log.name))
    };
    Notice {
        title: list(logs.iter().filter_map(complaint), NAMED),
        advice: "Check that kube-apiserver is running, and that this is where it logs.".into(),
    }
}

/// `None` if something was logged lately.
pub fn silent(last_record: Nanos, now: Nanos) -> Option<Notice> {
    let silence = now - last_record;
    (silence >= LONG_SILENCE).then(|| Notice {
        title: format!("Nothing has been logged for {}", Duration(silence)),
        advice: "What the page shows is that old. A healthy server can be quiet for hours, and so \
                 is one that hangs. Check that it answers `kubectl get --raw /readyz`, and that \
                 this is its current log."
            .into(),
    })
}

fn unreadable(why: String) -> Notice {
    Notice {
        title: "The log cannot be read".into(),
        advice: why,
    }
}
