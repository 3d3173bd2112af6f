//! How much of a log was understood, and what to tell its reader.

pub use crate::checkpoint::Coverage;
use crate::limits::RECORD_BYTES;
use crate::model::{Event, Flaw, Record};
use crate::parse;
use crate::time::Nanos;

impl Coverage {
    pub(super) fn add_event(&mut self, time: Nanos, event: &Event<'_>) {
        match event {
            Event::Line(_) => {
                self.backward += u64::from(time < self.last_time);
                self.forward += u64::from(time > self.last_time);
                self.last_time = time;
            }
            Event::Flaw(flaw) if *flaw != Flaw::UnrecognizedLine => self.damaged += 1,
            _ => {}
        }
    }

    pub(super) fn add_record(&mut self, record: &Record<'_>, is_counted: bool) {
        if is_counted {
            self.records += 1;
        } else if let Record::Unrecognized(..) = record {
            self.unrecognized += 1;
        }
    }

    pub(super) fn add_unsupported(&mut self, advice: &str) {
        self.unsupported.get_or_insert_with(|| advice.to_owned());
    }

    /// Why the log gave nothing, if it did not.
    pub fn complaint(&self) -> Option<String> {
        if self.records > 0 {
            return None;
        }
        if let Some(advice) = &self.unsupported {
            return Some(format!("holds {advice}"));
        }
        let fix = "give it kube-apiserver's own output or its audit log";
        // No line is quoted, as the file may be a key or a token.
        Some(if self.foreign > 0 {
            format!("holds only the logs of other programs: {fix}")
        } else if self.unrecognized > 0 {
            format!("holds no kube-apiserver log: {fix}")
        } else {
            "is empty".into()
        })
    }

    /// The remark on a part of the log that is in a format which is not read.
    pub fn unread_part(&self) -> Option<String> {
        let advice = self.unsupported.as_ref()?;
        Some(format!("a part of it was not read, as it holds {advice}"))
    }

    /// What a reader of the results should know about the log.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        remarks.extend(self.unread_part());
        if self.unrecognized > 0 {
            // The line is not quoted, as it may be part of a request's or a response's body.
            let total = self.records + self.unrecognized + self.foreign;
            let percent = 100.0 * self.unrecognized as f64 / total as f64;
            remarks.push(format!(
                "{} of {total} lines ({percent:.1}%) were not understood",
                self.unrecognized
            ));
        }
        if self.damaged > 0 {
            remarks.push(format!(
                "{} of its records or Trace blocks are cut short, malformed or over {} MiB, and \
                 only their readable part is counted",
                self.damaged,
                RECORD_BYTES >> 20
            ));
        }
        if self.backward > 2 * self.forward + 2 {
            remarks.push(
                "the log runs newest first, so its stalls, causes and CRD counts may be wrong. \
                 Give it to `report` or `replay`, which read any order"
                    .into(),
            );
        }
        remarks
    }
}

/// Whether it was logged as Kubernetes logs, and so shows that its file is such a log.
pub fn is_log_call(record: &Record<'_>) -> bool {
    match record {
        Record::Message(_) | Record::TraceLine(_) | Record::Audit(_) | Record::Datastore(_) => true,
        Record::Unrecognized(line, _) => parse::is_last_error(line) || parse::is_error_line(line),
        _ => false,
    }
}
