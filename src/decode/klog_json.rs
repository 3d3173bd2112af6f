//! `--logging-format=json`, and the etcd client's own JSON. Both are rewritten as klog's text, so one parser serves all.

use std::borrow::Cow;

use super::export::{epoch, severity};
use super::json::{self, Object};
use crate::model::{EnvelopeTime, Message, Record, Severity, Stamp};
use crate::text::scan::rfind;
use crate::text::split_at_byte;

/// Members that make up the header in klog's text.
const HEADER: [&str; 6] = ["ts", "caller", "msg", "v", "level", "logger"];
/// The pairs that tell of an error.
const ERROR: [&str; 3] = ["err", "error", "attempt"];

/// Hands on the object's message, if it is one. `buffer` is scratch space.
pub fn read(object: &Object<'_>, buffer: &mut String, out: impl FnOnce(Record<'_>)) -> Option<()> {
    let (ts, message, caller) = (
        object.get("ts")?,
        object.get("msg")?,
        object.string("caller"),
    );
    let name = &caller[rfind(caller.as_bytes(), b'/').map_or(0, |slash| slash + 1)..];
    let file = split_at_byte(name, b':').map_or(name, |(file, _)| file);
    let (severity, envelope) = match object.get("level") {
        Some(level)
            if file == "retry_interceptor.go"
                || object.get("logger") == Some("\"etcd-client\"") =>
        {
            (
                severity(&json::string(level)),
                EnvelopeTime::Text(ts.trim_matches('"')),
            )
        }
        Some(_) => return None,
        // Only errors lack a verbosity. A warning looks like information.
        None if object.get("v").is_some() => (Severity::Info, EnvelopeTime::Unix(epoch(ts)?)),
        None => (Severity::Error, EnvelopeTime::Unix(epoch(ts)?)),
    };
    // A shipper may have added members of its own, so only those that are read are kept.
    let is_kept = |key: &str| {
        if message == "\"HTTP\"" {
            !HEADER.contains(&key) && key != "kubernetes"
        } else {
            ERROR.contains(&key)
        }
    };
    let mut pairs = object
        .members()
        .filter(|(key, value)| is_kept(key) && *value != "null")
        .peekable();
    let text = if pairs.peek().is_none() {
        json::string(message)
    } else {
        buffer.clear();
        buffer.push_str(message);
        pairs.for_each(|(key, value)| buffer.extend([" ", key, "=", value]));
        Cow::Borrowed(buffer.as_str())
    };
    out(Record::Message(&Message {
        severity,
        stamp: Stamp {
            klog: None,
            envelope,
        },
        file,
        text: text.trim_end(),
    }));
    Some(())
}
