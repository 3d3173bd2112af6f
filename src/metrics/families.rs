//! Every metric that comes from a log, declared once. Each also has the label of its server's
//! component: `apiserver`, `member` or `controller`.

use crate::model::Component;
use crate::time::{MILLI, Nanos};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Counter,
    SecondsCounter,
    Gauge,
    Timestamp,
    /// Upper bounds.
    Histogram(&'static [Nanos]),
}

impl Kind {
    /// Its value is set, where the others' only grow.
    pub fn is_gauge(self) -> bool {
        matches!(self, Self::Gauge | Self::Timestamp)
    }

    /// The upper bounds of its buckets, if it has any.
    pub fn bounds(self) -> &'static [Nanos] {
        match self {
            Self::Histogram(bounds) => bounds,
            _ => &[],
        }
    }
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub kind: Kind,
    pub labels: &'static [&'static str],
    /// Series for one apiserver, past which new names fold into `other`.
    pub cap: usize,
    pub help: &'static str,
}

/// Labels with a small, fixed set of values. They are never folded.
pub const FIXED_LABELS: [&str; 11] = [
    "admission",
    "cause",
    "code",
    "dependency",
    "log",
    "origin",
    "outcome",
    "problem",
    "reason",
    "severity",
    "verb",
];

const fn millis<const N: usize>(mut bounds: [Nanos; N]) -> [Nanos; N] {
    let mut index = 0;
    while index < N {
        bounds[index] *= MILLI;
        index += 1;
    }
    bounds
}

// The bounds are among those of the apiserver's own histograms, so the two can be compared.
const SLOW: Kind = Kind::Histogram(&millis([
    600, 800, 1000, 1500, 2000, 3000, 5000, 10_000, 15_000, 30_000, 60_000,
]));
const STEP: Kind = Kind::Histogram(&millis([
    100, 200, 400, 600, 1000, 2000, 3000, 5000, 10_000, 30_000, 60_000,
]));
const ANY: Kind = Kind::Histogram(&millis([
    5, 25, 50, 100, 200, 400, 1000, 2000, 5000, 10_000, 30_000, 60_000,
]));

macro_rules! families {
    ($($family:ident: $name:literal, $kind:expr, [$($label:ident),*], $cap:expr, $help:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Family {
            $($family),+
        }

        impl Family {
            pub const ALL: &[Self] = &[$(Self::$family),+];

            pub const fn spec(self) -> &'static Spec {
                match self {
                    $(Self::$family => &Spec {
                        name: concat!("apiserver_log_", $name),
                        kind: $kind,
                        labels: &[$(stringify!($label)),*],
                        cap: $cap,
                        help: $help,
                    }),+
                }
            }
        }
    };
}

use Kind::{Counter, Gauge, SecondsCounter, Timestamp};

families! {
    Incidents: "incidents_total", Counter, [cause], 16,
        "Periods in which requests were slow, failed or were not accepted, by root cause. Each counts once, under the apiserver that it hit hardest.";
    IncidentSeconds: "incident_seconds_total", SecondsCounter, [cause], 16,
        "Time that incidents lasted. A long one is added in parts of 30 s while it goes on.";
    IncidentLast: "incident_last_timestamp_seconds", Timestamp, [cause], 16,
        "Log time up to which the last incident is known to have lasted.";
    IncidentSubject: "incident_subject_last_timestamp_seconds", Timestamp, [cause, subject], 100,
        "Log time up to which each member, apiserver, address, client or webhook last caused an incident.";
    TraceDuration: "trace_duration_seconds", SLOW, [operation, verb, resource], 700,
        "Duration of each Trace block. Traces cover only slow requests (mostly 500 ms and more), so this is not overall latency.";
    StepDuration: "step_duration_seconds", STEP, [operation, step], 200,
        "Duration of each printed step, under the trace that printed it. Traces cover only slow requests.";
    WebhookDuration: "webhook_duration_seconds", SLOW, [webhook, admission], 200,
        "Real duration of traced admission webhook calls. Traces cover only slow calls (500 ms and more).";
    WebhookFailures: "webhook_failures_total", Counter, [webhook, outcome, reason], 1000,
        "Failed admission webhook calls, slow or not, each once. Denials are not counted.";
    WebhookLastFailure: "webhook_last_failure_timestamp_seconds", Timestamp, [webhook, outcome], 500,
        "Log time of the webhook's last failure.";
    ConversionFailures: "conversion_failures_total", Counter, [group, kind, origin], 500,
        "Failed conversion webhook calls, for a client or for the watch cache, which retries by itself.";
    Crds: "crds", Gauge, [group], 3000,
        "CRDs that the log has named and not removed. No series where the log names none.";
    CrdsComplete: "crds_complete", Gauge, [], 1,
        "1 when the log has named CRDs ever since a start of 1.28 or later; at 0 the CRD count is a lower bound.";
    CrdRegistrations: "crd_registrations_total", Counter, [group, version], 1500,
        "Times that a custom API group and version was registered, at any verbosity. Not a count of CRDs.";
    SlowRequests: "slow_requests_total", Counter, [client, cause], 1000,
        "Slow requests (500 ms and more) in traces or in the audit log, each once, by the cause that took most of their time.";
    SlowRequestSeconds: "slow_request_seconds_total", SecondsCounter, [cause], 8,
        "Total duration of slow requests, split by cause.";
    StallDuration: "stall_duration_seconds", SLOW, [cause], 4,
        "Periods in which unrelated slow requests were blocked and then finished together.";
    StallLast: "stall_last_timestamp_seconds", Timestamp, [cause], 4,
        "Log time at which the last stall ended.";
    Problems: "problems_total", Counter, [problem], 64,
        "Known trouble in the log, each event once.";
    ProblemLast: "problem_last_timestamp_seconds", Timestamp, [problem], 64,
        "Log time at which the problem last occurred.";
    DependencyFailures: "dependency_failures_total", Counter, [dependency, name, reason], 500,
        "Failed calls to etcd and other dependencies, except admission and conversion webhooks. The name is an APIService or an audit plugin.";
    StorageErrors: "storage_errors_total", Counter, [resource, reason], 500,
        "Times that objects could not be written, read or kept in the watch cache. The resource is empty where the line names none.";
    WebhookDenials: "webhook_denials_total", Counter, [webhook, log], 500,
        "Requests that a webhook denied. The apiserver's log has only validating webhooks and the audit log has both, so take the maximum over log.";
    CredentialsRefused: "credentials_refused_total", Counter, [reason], 64,
        "Requests whose token or client certificate was refused.";
    UnexplainedErrors: "unexplained_errors_total", Counter, [source, severity], 200,
        "Unrecognized errors and warnings, by the Go file that logged them. The report quotes them.";
    RequestDuration: "request_duration_seconds", ANY, [log, verb, resource], 1000,
        "Duration of every request in the HTTP lines of -v=3 or in the audit log, except watches and other long-running ones.";
    Requests: "requests_total", Counter, [log, client, code], 3000,
        "Every finished request in the HTTP lines of -v=3 or in the audit log, watches too.";
    RefusedRequests: "refused_requests_total", Counter, [log, client, code, verb, resource], 1000,
        "Requests answered with 401, 403, 409 or 429. Some are normal. They count in requests_total too.";
    NamespaceRequests: "namespace_requests_total", Counter, [log, request_namespace], 500,
        "Every finished request, by the namespace in its path.";
    DeprecatedRequests: "deprecated_requests_total", Counter, [log, client, group, version, resource, removed_release], 500,
        "Requests that the audit log marks as calls to a deprecated API.";
    Lines: "lines_total", Counter, [severity], 4,
        "Log records. A Trace block is one.";
    Starts: "starts_total", Counter, [], 1,
        "Starts of the apiserver.";
    LastStart: "last_start_timestamp_seconds", Timestamp, [], 1,
        "Log time of the apiserver's last start.";
    Exits: "exits_total", Counter, [reason], 64,
        "Exits of the apiserver. The reason is stopped for an orderly shutdown, and killed if no exit was logged.";
    LastExit: "last_exit_timestamp_seconds", Timestamp, [reason], 64,
        "Log time of the last exit for that reason.";
    FailedStarts: "failed_starts_total", Counter, [], 1,
        "Exits before the apiserver was ready, other than orderly stops. Many come before it logs a start.";
    ConsecutiveExits: "consecutive_exits", Gauge, [reason], 64,
        "Exits in a row, other than orderly stops, under the reason of the last. No series once the apiserver has recovered.";
    LeasesLost: "leases_lost_total", Counter, [program], 32,
        "Leader leases lost by the controller-manager or the scheduler. Where one has a log of its own, the label controller stands for apiserver.";
    Info: "apiserver_info", Gauge, [version], 64,
        "1 for the version of the apiserver's last start.";
    TracesEnabled: "traces_enabled", Gauge, [], 1,
        "1 when the log shows that traces are on, 0 when a webhook timed out untraced; else no series.";
    DatastoreCalls: "datastore_call_duration_seconds", STEP, [operation, resource], 400,
        "Duration of each call that the member logged as slow: from 100 ms for etcd and 1 s for kine. This is not overall latency.";
    DatastoreCallLast: "datastore_call_last_timestamp_seconds", Timestamp, [], 1,
        "Log time at which the last slow call ended.";
    DatastoreRaftWait: "datastore_call_raft_seconds_total", SecondsCounter, [], 1,
        "Time that those calls are known to have waited for raft, which is for the disk and the peers.";
    DatastoreSync: "datastore_sync_duration_seconds", SLOW, [], 1,
        "Disk syncs of the write-ahead log. etcd logs them only from 1 s.";
    DatastoreElection: "datastore_election_duration_seconds", STEP, [], 1,
        "Time that the member was without a leader before each election ended. It is 0 after its start.";
    DatastoreDefragmentation: "datastore_defragmentation_duration_seconds", STEP, [], 1,
        "Defragmentations, during which the member serves nothing.";
    DatastoreCompaction: "datastore_compaction_duration_seconds", STEP, [], 1,
        "Compactions of old revisions.";
    DatastoreEvents: "datastore_events_total", Counter, [event], 32,
        "What happened to the member, such as a late heartbeat, an election or an alarm.";
    DatastoreEventLast: "datastore_event_last_timestamp_seconds", Timestamp, [event], 32,
        "Log time at which the event last ended.";
    DatastoreAlarm: "datastore_alarm_active", Gauge, [alarm], 2,
        "1 from the line that raises the alarm to the one that disarms it.";
    DatastoreSize: "datastore_size_bytes", Gauge, [], 1,
        "Size of the database's file, which counts against the quota, as last logged. Recent versions log it at each compaction.";
    DatastoreUsed: "datastore_used_bytes", Gauge, [], 1,
        "Bytes of the database in use, which a defragmentation would leave.";
    DatastoreQuota: "datastore_quota_bytes", Gauge, [], 1,
        "The size at which etcd refuses writes. No series until a start has been read.";
    DatastoreVoters: "datastore_voters", Gauge, [], 1,
        "Voting members, as this one knows them. No series until a start or a change has been read.";
    DatastoreLines: "datastore_lines_total", Counter, [severity], 4,
        "Log records of the member.";
    DatastoreInfo: "datastore_info", Gauge, [product, version], 64,
        "1, with the member's product and version. The version is empty until a start has been read.";
    CutBlocks: "exporter_cut_blocks_total", Counter, [], 1,
        "Trace blocks that lack their end. What they hold is counted.";
    MalformedBlocks: "exporter_malformed_blocks_total", Counter, [], 1,
        "Trace blocks without a readable header, or with a line that is unreadable or past a limit.";
    OversizedRecords: "exporter_oversized_records_total", Counter, [], 1,
        "Records past the length limit, of which only the start was read.";
    UnrecognizedLines: "exporter_unrecognized_lines_total", Counter, [], 1,
        "Lines in an unknown format, such as those of other programs.";
    SeriesFolded: "exporter_series_folded_total", Counter, [], 1,
        "Observations counted under the name other because their family was at its series cap.";
}

impl Family {
    /// It describes the exporter's reading rather than the apiserver.
    pub fn is_health(self) -> bool {
        self.spec().name.starts_with("apiserver_log_exporter_")
    }

    /// The component whose label its series have.
    pub fn component(self) -> Component {
        match self.spec().name.starts_with("apiserver_log_datastore_") {
            true => Component::Datastore,
            false => Component::Apiserver,
        }
    }

    /// It shows what the analysis knows of a server. That is told again after a restart, and so is
    /// not stored with the totals.
    pub fn is_knowledge(self) -> bool {
        matches!(
            self,
            Self::ConsecutiveExits
                | Self::Crds
                | Self::CrdsComplete
                | Self::DatastoreAlarm
                | Self::DatastoreInfo
                | Self::DatastoreQuota
                | Self::DatastoreSize
                | Self::DatastoreUsed
                | Self::DatastoreVoters
                | Self::Info
                | Self::TracesEnabled
        )
    }
}
