//! Says what each error and warning is about. One that no table knows is handed on as unexplained.
//!
//! A new wording is one [`Rule`] in the table of its subject.

mod address;
mod credentials;
mod denials;
mod dependencies;
mod harmless;
pub mod headerless;
mod index;
mod reasons;
mod rule;
mod storage;

use std::borrow::Cow;
use std::sync::LazyLock;

pub use self::denials::of_status as denial;
use self::index::Index;
use self::rule::{Line, Rule};
use super::lines::Emit;
use crate::limits::TEXT_BYTES;
use crate::model::{
    Dependency, ErrorText, Event, LoggedError, Message, Rejection, Reporter, Severity, Stamp, Topic,
};
use crate::parse::structured;
use crate::text::{Quote, clip, unescape};

/// How much of a line is searched. It is more than is quoted, so that no secret is cut in half.
const SEARCHED_BYTES: usize = 2 * TEXT_BYTES;

/// The files that log trouble as information.
const INFO_FILES: [&str; 3] = ["log.go", "secure_serving.go", "stats.go"];

/// A line belongs to the first rule that matches it. Intermediaries fail on behalf of something else,
/// so the first of them holds beside the first of the rest.
const TABLES: [&[Rule]; 7] = [
    dependencies::INTERMEDIARIES,
    denials::RULES,
    harmless::RULES,
    storage::RULES,
    dependencies::RULES,
    credentials::RULES,
    harmless::DEADLINES,
];

/// `is_known` says that the line has already been read as a problem or a webhook's failure.
pub fn read(message: &Message<'_>, is_known: bool, emit: Emit<'_>) {
    if !may_be_trouble(message) || message.awaits_error() {
        return;
    }
    let text = plain_text(clip(message.text, SEARCHED_BYTES));
    let line = Line {
        file: message.file,
        severity: message.severity,
        text: &text,
    };
    if headerless::opens_dial(&text) {
        emit(Event::Dial { address: "" });
        return;
    }
    static INDEX: LazyLock<Index> = LazyLock::new(|| Index::new(&TABLES));
    let mut is_explained = is_known;
    let mut has_intermediary = false;
    for (place, rule) in INDEX.matches(&line) {
        is_explained = true;
        if place >= dependencies::INTERMEDIARIES.len() {
            rule.emit(&line, emit);
            break;
        }
        if !has_intermediary {
            has_intermediary = true;
            rule.emit(&line, emit);
        }
    }
    if !is_explained && message.severity != Severity::Info {
        emit(Event::Error(unexplained(&line), Reporter::First));
    }
}

/// Reads the first line of an error that has several.
pub fn read_value(file: &str, text: &str, emit: Emit<'_>) {
    let message = Message {
        severity: Severity::Error,
        stamp: Stamp::default(),
        file,
        text: match text {
            "" => "an error whose lines are missing from the log",
            text => text,
        },
    };
    read(&message, false, emit);
}

/// Why a request failed, by the status message of its audit event.
pub fn rejection(message: &str) -> Option<Rejection> {
    let message = clip(message, SEARCHED_BYTES);
    if message.contains("failed calling webhook") || message.contains("conversion webhook for ") {
        return Some(Rejection::Webhook);
    }
    if !message.contains("etcdserver: ") {
        return None;
    }
    let topic = Topic::Dependency(Dependency::Etcd);
    Some(Rejection::Storage(reasons::of(topic, message)))
}

fn may_be_trouble(message: &Message<'_>) -> bool {
    match message.severity {
        Severity::Warning | Severity::Error => true,
        // It is told as the end of the process.
        Severity::Fatal => false,
        Severity::Info if message.may_be_error() => !message.text.starts_with("\"HTTP\""),
        Severity::Info => INFO_FILES.contains(&message.file),
    }
}

/// The text as it would read without klog's structured form.
fn plain_text(text: &str) -> Cow<'_, str> {
    match structured::unwrap_error(text) {
        Cow::Borrowed(same) if same.starts_with('"') => unescape(same),
        unwrapped => unwrapped,
    }
}

fn unexplained<'a>(line: &Line<'a>) -> LoggedError<'a> {
    let source = match line.file {
        "" => "unknown",
        file => file,
    };
    LoggedError {
        severity: line.severity,
        text: ErrorText::Quoted(Quote::new(line.text)),
        ..LoggedError::new(Topic::Unexplained, source, "")
    }
}

#[cfg(test)]
mod tests;
