//! The table of other lines that operators search for.

use std::sync::OnceLock;

use regex::bytes::Regex;

use crate::model::Message;
use crate::model::Reporter::{self, *};
use crate::model::{Explanation, Gravity, Problem};

/// What a line says, and its event. `None` marks noise. The first row that matches holds.
type Row = (&'static str, Option<(&'static str, Reporter)>);

/// By the Go file that logs.
const TABLE: &[(&str, &[Row])] = &[
    (
        "retry_interceptor.go",
        &[
            // The etcd client logs every attempt, and a request that it fails is logged again by its handler.
            (r"attempt=[1-9]|code = Canceled", None),
            (
                r"leader changed|no leader|previous leader failure",
                Some(("etcd_leader_changed", First)),
            ),
            (r"database space exceeded", Some(("etcd_no_space", First))),
            (
                r"connection refused|connection reset|no route to host",
                Some(("etcd_unavailable", First)),
            ),
            (
                r"request timed out|DeadlineExceeded",
                Some(("etcd_timeout", First)),
            ),
            (
                r"code = Unavailable|too many requests",
                Some(("etcd_unavailable", First)),
            ),
        ],
    ),
    (
        "status.go",
        &[
            (r"conversion webhook", None),
            (
                r"etcdserver: (leader changed|no leader|.*previous leader failure)",
                Some(("etcd_leader_changed", Second)),
            ),
            (
                r"etcdserver: mvcc: database space exceeded",
                Some(("etcd_no_space", Second)),
            ),
            (
                r"etcdserver: request timed out",
                Some(("etcd_timeout", Second)),
            ),
            (
                r"etcdserver: too many requests|code = Unavailable",
                Some(("etcd_unavailable", Second)),
            ),
        ],
    ),
    (
        "timeout.go",
        &[(
            r#"^"?[Pp]ost-timeout activity"#,
            Some(("handler_timeout", First)),
        )],
    ),
    (
        "writers.go",
        &[(
            r"unable to write a JSON response: http: Handler timeout",
            Some(("handler_timeout", Second)),
        )],
    ),
    (
        "available_controller.go",
        &[
            // A conflict only means that another apiserver updated the APIService first.
            (r"Operation cannot be fulfilled", None),
            (r" failed with ?: ", Some(("aggregated_api", First))),
        ],
    ),
    (
        "controller.go",
        &[(
            r#"Error updating APIService|loading OpenAPI spec for \\?"v"#,
            Some(("aggregated_api", Second)),
        )],
    ),
    (
        "authentication.go",
        &[
            (
                r"certificate has expired",
                Some(("certificate_expired", First)),
            ),
            (r"[Tt]oken (has|is) expired", Some(("token_expired", First))),
        ],
    ),
    (
        "log.go",
        &[
            (
                r"certificate has expired|tls: expired certificate",
                Some(("certificate_expired", First)),
            ),
            (
                r"^http: TLS handshake error",
                Some(("tls_handshake", First)),
            ),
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
            (r"^[\w/,.-]+ check failed", Some(("health_check", First))),
        ],
    ),
    (
        "runtime.go",
        &[
            (r"abort Handler", None),
            (
                r"killing connection/stream because serving request timed out",
                Some(("handler_timeout", First)),
            ),
            (r#"^"?Observed a panic"#, Some(("panic", First))),
        ],
    ),
    (
        "wrap.go",
        &[(r#"^"?apiserver panic'd"#, Some(("panic", Second)))],
    ),
];

/// Compiled on first use: most logs never need most of them.
static PATTERNS: [OnceLock<Vec<Regex>>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];

#[inline]
pub fn find(message: &Message<'_>) -> Option<(&'static str, Reporter)> {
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

static PROBLEMS: &[Problem] = &[
    Problem {
        label: "etcd_timeout",
        explanation: None,
    },
    Problem {
        label: "etcd_leader_changed",
        explanation: None,
    },
    Problem {
        label: "etcd_no_space",
        explanation: Some(Explanation {
            gravity: Gravity::Critical,
            title: "etcd was out of space",
            meaning: "It refuses writes until space is freed and its alarm is cleared.",
            check: "what fills it, in the metric apiserver_storage_objects. Delete that, then etcdctl defrag and etcdctl alarm disarm.",
        }),
    },
    Problem {
        label: "etcd_unavailable",
        explanation: None,
    },
    Problem {
        label: "handler_timeout",
        explanation: Some(Explanation {
            gravity: Gravity::WarningIfPersistent,
            title: "Request handlers timed out",
            meaning: "The request passed its deadline, or its client gave up.",
            check: "what was slow at that time. Lines with \"post-timeout activity\" name the path.",
        }),
    },
    Problem {
        label: "aggregated_api",
        explanation: Some(Explanation {
            gravity: Gravity::WarningIfPersistent,
            title: "An aggregated API failed",
            meaning: "Discovery suffers while one is down, and namespaces may not finish deleting.",
            check: "kubectl get apiservices | grep -v True, then the pods behind it.",
        }),
    },
    Problem {
        label: "token_expired",
        explanation: Some(Explanation {
            gravity: Gravity::WarningIfPersistent,
            title: "An expired token was refused",
            meaning: "A client does not read its service account token again.",
            check: "who gets 401 in the audit log. Restart it, then update its client library.",
        }),
    },
    Problem {
        label: "certificate_expired",
        explanation: Some(Explanation {
            gravity: Gravity::Warning,
            title: "An expired certificate was refused",
            meaning: "Whoever shows it cannot connect.",
            check: "kubeadm certs check-expiration, the kubelets' client certificates, and the clocks.",
        }),
    },
    Problem {
        label: "tls_handshake",
        explanation: Some(Explanation {
            gravity: Gravity::Notice,
            title: "A TLS handshake failed",
            meaning: "A client has the wrong CA, speaks plain HTTP, or only probes the port.",
            check: "the addresses in lines with \"TLS handshake error\".",
        }),
    },
    Problem {
        label: "health_check",
        explanation: Some(Explanation {
            gravity: Gravity::Warning,
            title: "A health check failed",
            meaning: "Load balancers may have dropped this server, and the kubelet may restart it.",
            check: "which one: search the log for \"check failed\", or kubectl get --raw '/readyz?verbose'.",
        }),
    },
    Problem {
        label: "panic",
        explanation: Some(Explanation {
            gravity: Gravity::Critical,
            title: "The apiserver panicked",
            meaning: "A panic in a handler fails that request; any other ends the process.",
            check: "the stack after \"panic\" in the log, and its top frames in the Kubernetes bug tracker.",
        }),
    },
];

/// Every problem that a line can report.
pub fn problems() -> impl Iterator<Item = &'static Problem> {
    PROBLEMS.iter()
}
