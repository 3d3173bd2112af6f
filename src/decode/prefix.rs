//! Finds the record behind whatever a tool put before it, and learns from that prefix who wrote it and when.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Envelope, klog, pieces};
use crate::model::EnvelopeTime;
use crate::text::programs::is_foreign;

static RECORD: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        klog::PATTERN,
        pieces::CRI_PATTERN,
        r"Trace\[\d+\]: ",
        r#"\{ ?\\?""#,
        "panic: ",
        "fatal error: ",
    ];
    Regex::new(&format!("(?-u){}", starts.join("|"))).expect("the pattern is valid")
});

/// Where a record may start in the line, from the left.
pub fn record_starts(line: &str) -> impl Iterator<Item = usize> {
    RECORD
        .find_iter(line.as_bytes())
        .map(|found| found.start())
        .take(4)
}

/// Adds what the words before a record say.
pub fn read<'a>(prefix: &'a str, envelope: &mut Envelope<'a>) {
    let mut previous = "";
    let words = prefix
        .split([' ', '\t', ',', ';', '"'])
        .filter(|word| !word.is_empty());
    for (index, word) in words.enumerate().take(32) {
        if is_date(word) {
            envelope.time = EnvelopeTime::Text(word);
        } else if let Some(path) = word
            .strip_prefix("[pod/")
            .and_then(|rest| rest.strip_suffix(']'))
        {
            // kubectl logs --prefix
            let (pod, container) = path.split_once('/').unwrap_or((path, path));
            envelope.set_pod(pod);
            envelope.origin.is_foreign = is_foreign(container);
        } else if let Some(program) =
            syslog_program(word).filter(|_| is_host(previous) || is_address(previous))
        {
            envelope.set_host(previous);
            envelope.origin.is_foreign = is_foreign(program);
        } else if let Some(node) = word
            .strip_suffix(':')
            .filter(|node| index == 0 && is_node(node))
        {
            // talosctl logs
            envelope.set_host(node);
        } else if is_host(previous)
            && (matches!(word, "kube-apiserver" | "apiserver") || is_foreign(word))
        {
            // stern: the pod, then its container
            envelope.set_pod(previous);
            envelope.origin.is_foreign = is_foreign(word);
        } else if let Some(pod) =
            named_pod(word).or((is_host(word) && is_foreign(word)).then_some(word))
        {
            envelope.set_pod(pod);
        } else if word == "|" && index == 1 && is_host(previous) {
            // docker compose logs
            envelope.set_pod(previous);
        }
        previous = word;
    }
}

/// Adds what the words after a quoted record say: k0s names the program there.
pub fn read_suffix(suffix: &str, envelope: &mut Envelope<'_>) {
    let component = suffix
        .split(' ')
        .find_map(|word| word.strip_prefix("component="));
    envelope.origin.is_foreign |= component.is_some_and(is_foreign);
}

/// Whether the text is indentation, or ends as syslog's, kubectl's or a timestamp's prefix does.
pub fn is_whole(prefix: &str) -> bool {
    let last = prefix.split_ascii_whitespace().next_back();
    last.is_none_or(|word| {
        is_date(word) || word.starts_with("[pod/") || syslog_program(word).is_some()
    })
}

fn is_date(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, ..]
    )
}

fn is_host(word: &str) -> bool {
    word.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'))
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_address(word: &str) -> bool {
    word.parse::<std::net::IpAddr>().is_ok()
}

/// The pod in a path that `grep` printed, or in kubetail's brackets.
fn named_pod(word: &str) -> Option<&str> {
    word.split(['/', '_', '[', ']'])
        .find(|part| part.starts_with("kube-apiserver-") && is_host(part) && !part.contains(".log"))
}

/// An address or a host name, but not a file name as `grep` prints it.
fn is_node(word: &str) -> bool {
    is_address(word) || (is_host(word) && word.contains(['-', '.']) && !word.contains(".log"))
}

/// `k3s[20417]:`, or a known program without a process id.
fn syslog_program(word: &str) -> Option<&str> {
    let tag = word.strip_suffix(':')?;
    match tag.strip_suffix(']') {
        Some(tag) => tag.rsplit_once('[').map(|(program, _)| program),
        None => {
            (tag.contains("apiserver") || matches!(tag, "k3s" | "k0s" | "rke2") || is_foreign(tag))
                .then_some(tag)
        }
    }
}
