//! Error texts: why a call failed, and how much of the text may leave the process.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::limits::TEXT_BYTES;
use crate::model::Reason::{self, *};
use crate::text::{clip, split_quoted, without_queries};

/// What Go's HTTP client says after `Post "URL": `. Where several match, the first row holds.
const TRANSPORT: &[(Reason, &[&str])] = &[
    (
        BadResponse,
        &[
            "malformed HTTP",
            "HTTP response to HTTPS client",
            "does not look like a TLS handshake",
        ],
    ),
    (
        Unreachable,
        &[
            "proxy error from ",
            "No agent available",
            "No backend available",
            "No SSH tunnels",
            "failed to find Session",
            "tunnel disconnect",
        ],
    ),
    (Dns, &["lookup ", "no such host"]),
    (NoEndpoints, &["no endpoints available for service"]),
    (ServiceNotFound, &["\" not found", "no service port"]),
    (
        TlsCertificate,
        &[
            "x509: ",
            "tls: failed to verify",
            "tls: bad certificate",
            "tls: unknown certificate",
            "tls: certificate required",
            "tls: expired certificate",
            "tls: unrecognized name",
        ],
    ),
    (ConnectionRefused, &["connection refused"]),
    (
        Unreachable,
        &[
            "no route to host",
            "network is unreachable",
            "host is down",
            "host is unreachable",
            "operation not permitted",
            "Address is not allowed",
        ],
    ),
    (
        Timeout,
        &[
            "deadline exceeded",
            "exceed context deadline",
            "i/o timeout",
            "Client.Timeout",
            "handshake timeout",
            "timed out",
            "timeout awaiting",
        ],
    ),
    (
        Canceled,
        &[
            "context canceled",
            "request canceled",
            "operation was canceled",
        ],
    ),
    (
        ConnectionReset,
        &[
            "connection reset",
            "broken pipe",
            "EOF",
            "client connection lost",
            "client connection force closed",
            "client conn is closed",
            "GOAWAY",
            "stream error",
            "use of closed network connection",
            "server closed idle connection",
        ],
    ),
];

/// How the error starts when an answer came. Whatever follows may be the webhook's own text.
const ANSWERS: &[(Reason, &[&str])] = &[
    (
        HttpStatus,
        &[
            "an error on the server",
            "the server could not find the requested resource",
            "the server is currently unable to handle the request",
            "the server has asked for the client to provide credentials",
            "the server has received too many requests",
            "the server was unable to return a response in the time allotted",
            "the server does not allow this method",
            "the server rejected our request",
            "the server reported a conflict",
            "the server responded with the status code",
        ],
    ),
    (
        BadResponse,
        &[
            "received invalid webhook response",
            "received undecodable patch",
            "unsupported patch type",
            "couldn't get version/kind",
            "expected webhook response",
            "expected response.uid",
            "webhook response was absent",
            "Webhook response was absent",
            "webhook returned response",
            "validating webhook may not return",
            "0-length response",
            "invalid character",
            "unexpected end of JSON input",
            "json: cannot unmarshal",
            "yaml: ",
            "no kind ",
            "Object 'Kind' is missing",
            "Object 'apiVersion' is missing",
            "serializer for ",
            "converting (",
            "v1.AdmissionReview",
            "v1beta1.AdmissionReview",
            "illegal base64 data",
        ],
    ),
    (Timeout, &["Timeout: request did not complete"]),
    (
        TlsCertificate,
        &["could not get REST client: unable to load root certificates"],
    ),
    (
        Other,
        &[
            "Webhook SideEffects is nil",
            "could not create admission objects",
            "could not get REST client",
        ],
    ),
];

/// How a transport error starts when it has no `Post "URL": `.
const BARE_TRANSPORT: [&str; 6] = [
    "context deadline exceeded",
    "context canceled",
    "client rate limiter Wait returned an error",
    "rate: Wait(",
    "unexpected error when reading response body",
    "stream error when reading response body",
];

/// What an HTTP proxy's refusal to connect reads as: the status text alone.
const PROXY_STATUSES: [&str; 9] = [
    "Bad Request",
    "Forbidden",
    "Not Found",
    "Method Not Allowed",
    "Proxy Authentication Required",
    "Internal Server Error",
    "Bad Gateway",
    "Service Unavailable",
    "Gateway Timeout",
];

/// After these an error quotes a request or a response.
const BEFORE_BODY: [&str; 11] = [
    "denied the request",
    "denied request",
    " is invalid",
    "an error on the server",
    "malformed HTTP",
    "cannot be handled as",
    "error found in #",
    "Invalid value",
    "while dialing",
    "is forbidden",
    "debug=",
];

static TRANSPORT_WORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let words = || {
        TRANSPORT
            .iter()
            .enumerate()
            .flat_map(|(row, (_, words))| words.iter().map(move |word| (row, word)))
    };
    (
        searcher(words().map(|(_, word)| *word)),
        words().map(|(row, _)| row).collect(),
    )
});

fn searcher<'a>(words: impl IntoIterator<Item = &'a str>) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(words)
        .expect("the words are few")
}

/// The reason in what follows `failed calling webhook "NAME": `, and that text less query strings and bodies.
pub fn of_webhook_call(error: &str) -> (Reason, Cow<'_, str>) {
    let called = error.strip_prefix("failed to call webhook: ");
    let error = called.unwrap_or(error);
    if let Some(cause) = after_url(error) {
        let safe = cut_before_body(cause);
        let is_status = PROXY_STATUSES
            .iter()
            .any(|status| cause.starts_with(status));
        let reason = if is_status {
            HttpStatus
        } else {
            reason_of_transport(cause)
        };
        return (
            reason,
            without_queries(clip(
                &error[..error.len() - cause.len() + safe.len()],
                TEXT_BYTES,
            )),
        );
    }
    let wordings = ANSWERS
        .iter()
        .flat_map(|(reason, starts)| starts.iter().map(move |start| (*reason, *start)));
    if let Some((reason, start)) = { wordings }.find(|(_, start)| error.starts_with(start)) {
        return (reason, start.trim_end_matches([' ', ':', '(']).into());
    }
    if BARE_TRANSPORT.iter().any(|start| error.starts_with(start)) {
        return (
            reason_of_transport(error),
            without_queries(clip(cut_before_body(error), TEXT_BYTES)),
        );
    }
    // The client passes on the body of a 403 or of a Status object as it is, and nothing else is left.
    match called {
        Some(_) => (
            HttpStatus,
            "the webhook answered with an error status".into(),
        ),
        None => (Other, "an error of unknown wording".into()),
    }
}

/// What follows `Post "URL": `. Go quotes the URL from 1.14 on.
fn after_url(error: &str) -> Option<&str> {
    let url = error.strip_prefix("Post ")?;
    match url.strip_prefix('"') {
        Some(quoted) => split_quoted(quoted).1.strip_prefix(": "),
        None => url.split_once(": ").map(|(_, cause)| cause),
    }
}

fn reason_of_transport(cause: &str) -> Reason {
    let (words, rows) = &*TRANSPORT_WORDS;
    let row = words
        .find_iter(clip(cause, TEXT_BYTES))
        .map(|found| rows[found.pattern()])
        .min();
    row.map_or(Other, |row| TRANSPORT[row].0)
}

fn cut_before_body(error: &str) -> &str {
    static MARKERS: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(BEFORE_BODY));
    match MARKERS.find(error) {
        // Go's own dial errors go on with an address.
        Some(found) if !error[found.end()..].starts_with(": dial ") => &error[..found.end()],
        _ => error,
    }
}

/// Splits at the start of a webhook's error, if the text quotes one before any body.
fn split_webhook_error(error: &str) -> Option<(&str, &str)> {
    let head = cut_before_body(error);
    let after = |start: &str, end: &str| {
        let at = head.find(start)?;
        Some(at + head[at..].find(end)? + end.len())
    };
    Some(
        error.split_at(
            after("failed calling webhook \"", "\": ")
                .or_else(|| after("conversion webhook for ", "failed: "))?,
        ),
    )
}

/// Any error less query strings and bodies.
pub fn redact(error: &str) -> Cow<'_, str> {
    match split_webhook_error(error) {
        Some((lead, call)) => format!(
            "{}{}",
            without_queries(clip(lead, TEXT_BYTES)),
            of_webhook_call(call).1
        )
        .into(),
        None => without_queries(clip(cut_before_body(error), TEXT_BYTES)),
    }
}

/// The reason of a step's error, once redacted.
pub fn reason_of_step(error: &str) -> Reason {
    match split_webhook_error(error) {
        Some((_, call)) => of_webhook_call(call).0,
        None if error.contains("Handler timeout") || error.starts_with("Timeout: ") => Timeout,
        None if error.ends_with("\" not found") => Other,
        None => reason_of_transport(error),
    }
}
