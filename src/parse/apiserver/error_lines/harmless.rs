//! Lines that look like trouble, and that healthy servers print.

use super::dependencies::DIAL;
use super::rule::Rule;
use crate::model::Topic::Deadline;

pub const RULES: &[Rule] = &[
    Rule::harmless(
        "skipped_api",
        "\"Skipping API\" lists the API versions that are turned off",
        &["Skipping API "],
    )
    .from(&["genericapiserver.go"]),
    Rule::harmless(
        "endpoints_reset",
        "The endpoints of the kubernetes Service are rewritten when an apiserver comes or goes",
        &[
            "Resetting endpoints for master service",
            "Found stale data, removed previous endpoints",
            "Unable to remove old endpoints from kubernetes service",
            "no master IPs were listed in storage",
            "no API server IP addresses were listed in storage",
        ],
    )
    .unless(&["rpc error", "deadline exceeded"]),
    Rule::harmless(
        "first_start",
        "A new cluster lacks its system namespaces for a moment",
        &[
            "namespaces \"kube-system\" not found",
            "namespaces \"default\" not found",
        ],
    )
    .from(&["controller.go"]),
    Rule::harmless(
        "start_remark",
        "Remarks on flags, metrics and API schemas are printed at every start",
        &[
            "calling componentGlobalsRegistry.AddFlags more than once",
            "duplicate metrics collector registration attempted",
            "Setting GA feature gate",
            "Setting deprecated feature gate",
            "No CIDR for service cluster IPs specified",
            "Neither --kubeconfig nor --master was specified",
            "AnonymousAuth is not allowed with the AlwaysAllow authorizer",
            "admission controller is deprecated",
            "is deprecated and will be removed",
            "Failed to get resolver for",
            "is smaller than resyncCheckPeriod",
            "Capping watch cache capacity",
        ],
    ),
    Rule::harmless(
        "canceled_dial",
        "Canceled dials to etcd are spare connections that the client closes, often from 1.34",
        &[
            "operation was canceled",
            "context canceled",
            "use of closed network connection",
        ],
    )
    .also(DIAL),
    Rule::harmless(
        "compacted_watch",
        "A watch that has been quiet since before etcd's last compaction starts again",
        &[
            "required revision has been compacted",
            "too old resource version",
            "resourceVersion for the provided watch is too old",
        ],
    )
    .from(&["watcher.go", "reflector.go", "retry_interceptor.go"]),
    Rule::harmless(
        "watchers_terminated",
        "\"Terminating all watchers\" follows a changed CRD, a shutdown or a restarted watch",
        &["Terminating all watchers from cacher"],
    ),
    Rule::harmless(
        "conflict",
        "Two writers updated one object at once, and the loser tried again",
        &["the object has been modified; please apply your changes"],
    ),
    Rule::harmless(
        "aggregator_probe",
        "\"no RequestInfo found\" comes from the apiserver's own calls to aggregated APIs",
        &["no RequestInfo found in the context"],
    )
    .from(&["handler_proxy.go"]),
    Rule::harmless(
        "client_left",
        "Clients closed a request, a watch or an exec session before it had ended",
        &[
            "context canceled",
            "client disconnected",
            "http2: stream closed",
            "broken pipe",
            "connection reset by peer",
            "use of closed network connection",
        ],
    )
    .unless(&["rpc error: code = Unavailable", "dialing", "url.Error"])
    .from(&[
        "status.go",
        "writers.go",
        "watch.go",
        "conn.go",
        "upgradeaware.go",
        "proxy.go",
        "finisher.go",
    ]),
    Rule::harmless(
        "canceled_call",
        "Calls to storage were canceled, as their client left or the server stopped",
        &["context canceled", "the client connection is closing"],
    )
    .unless(&["Post \"http"])
    .from(&[
        "retry_interceptor.go",
        "watcher.go",
        "cacher.go",
        "reflector.go",
        "compact.go",
        "authentication.go",
    ]),
];

/// What a request that passes its deadline leaves behind, in up to five lines.
pub const DEADLINES: &[Rule] = &[Rule::error(
    Deadline,
    &[
        "http: Handler timeout",
        "imeout or abort while handling",
        "ost-timeout activity",
        "context.deadlineExceededError{}",
    ],
)
.unless(&["has not returned yet"])
.from(&[
    "status.go",
    "writers.go",
    "wrap.go",
    "finisher.go",
    "timeout.go",
])];
