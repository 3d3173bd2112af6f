//! The table of other lines that operators search for.

use std::sync::OnceLock;

use regex::bytes::Regex;

use crate::model::Message;
use crate::model::Problem::{self, *};
use crate::model::Voice::{self, *};

/// What a line says, and its event. `None` marks noise. The first row that matches holds.
type Row = (&'static str, Option<(Problem, Voice)>);

/// By the Go file that logs.
const TABLE: &[(&str, &[Row])] = &[
    (
        "retry_interceptor.go",
        &[
            // The etcd client logs every attempt, and a request that it fails is logged again by its handler.
            (r"attempt=[1-9]|code = Canceled", None),
            (
                r"leader changed|no leader|previous leader failure",
                Some((EtcdLeaderChanged, First)),
            ),
            (r"database space exceeded", Some((EtcdNoSpace, First))),
            (
                r"connection refused|connection reset|no route to host",
                Some((EtcdUnavailable, First)),
            ),
            (
                r"request timed out|DeadlineExceeded",
                Some((EtcdTimeout, First)),
            ),
            (
                r"code = Unavailable|too many requests",
                Some((EtcdUnavailable, First)),
            ),
        ],
    ),
    (
        "status.go",
        &[
            (r"conversion webhook", None),
            (
                r"etcdserver: (leader changed|no leader|.*previous leader failure)",
                Some((EtcdLeaderChanged, Second)),
            ),
            (
                r"etcdserver: mvcc: database space exceeded",
                Some((EtcdNoSpace, Second)),
            ),
            (
                r"etcdserver: request timed out",
                Some((EtcdTimeout, Second)),
            ),
            (
                r"etcdserver: too many requests|code = Unavailable",
                Some((EtcdUnavailable, Second)),
            ),
        ],
    ),
    (
        "timeout.go",
        &[(
            r#"^"?[Pp]ost-timeout activity"#,
            Some((HandlerTimeout, First)),
        )],
    ),
    (
        "writers.go",
        &[(
            r"unable to write a JSON response: http: Handler timeout",
            Some((HandlerTimeout, Second)),
        )],
    ),
    (
        "available_controller.go",
        &[
            // A conflict only means that another apiserver updated the APIService first.
            (r"Operation cannot be fulfilled", None),
            (r" failed with ?: ", Some((AggregatedApi, First))),
        ],
    ),
    (
        "controller.go",
        &[(
            r#"Error updating APIService|loading OpenAPI spec for \\?"v"#,
            Some((AggregatedApi, Second)),
        )],
    ),
    (
        "authentication.go",
        &[
            (
                r"certificate has expired",
                Some((CertificateExpired, First)),
            ),
            (r"[Tt]oken (has|is) expired", Some((TokenExpired, First))),
        ],
    ),
    (
        "log.go",
        &[
            (
                r"certificate has expired|tls: expired certificate",
                Some((CertificateExpired, First)),
            ),
            (r"^http: TLS handshake error", Some((TlsHandshake, First))),
        ],
    ),
    (
        "healthz.go",
        &[
            // These checks fail at every start or shutdown.
            (
                r"^((poststarthook/[^, ]+|informer-sync|autoregister-completion|shutdown),?)+ check failed",
                None,
            ),
            (r"^[\w/,.-]+ check failed", Some((HealthCheck, First))),
        ],
    ),
    (
        "runtime.go",
        &[
            (r"abort Handler", None),
            (
                r"killing connection/stream because serving request timed out",
                Some((HandlerTimeout, First)),
            ),
            (r#"^"?Observed a panic"#, Some((Panic, First))),
        ],
    ),
    (
        "wrap.go",
        &[(r#"^"?apiserver panic'd"#, Some((Panic, Second)))],
    ),
];

/// Compiled on first use: most logs never need most of them.
static PATTERNS: [OnceLock<Vec<Regex>>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];

#[inline]
pub fn find(message: &Message<'_>) -> Option<(Problem, Voice)> {
    let file = match (message.may_be_error(), message.file) {
        (_, "") => {
            // 1.20's JSON names no file. The etcd client's always does.
            return (1..TABLE.len())
                .find_map(|index| first_match(index, message.text))?
                .1;
        }
        (_, "log.go" | "secure_serving.go") => "log.go",
        (_, "healthz.go") => "healthz.go",
        (false, _) => return None,
        (_, "remote_available_controller.go" | "local_available_controller.go") => {
            "available_controller.go"
        }
        (_, "panic.go") => "runtime.go",
        (_, file) => file,
    };
    let is_file = |own: &str| own.as_bytes().first() == file.as_bytes().first() && own == file;
    first_match(
        TABLE.iter().position(|(own, _)| is_file(own))?,
        message.text,
    )?
    .1
}

fn first_match(index: usize, text: &str) -> Option<&'static Row> {
    let rows = TABLE[index].1;
    let compile = |row: &Row| Regex::new(&format!("(?-u){}", row.0)).expect("the pattern is valid");
    let patterns = PATTERNS[index].get_or_init(|| rows.iter().map(compile).collect());
    patterns
        .iter()
        .position(|pattern| pattern.is_match(text.as_bytes()))
        .map(|row| &rows[row])
}
