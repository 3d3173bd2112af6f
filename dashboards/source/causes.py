"""The overview's first two rows: incidents with their root causes, and etcd's own log."""

from panels import (
    Panel,
    by_cause,
    graph,
    headline,
    latency_heatmap,
    listing,
    query,
)
from promql import (
    MEMBER_SCRAPED,
    NOW,
    RANGE,
    events,
    increase,
    last_seen,
    log,
    member,
    ranked,
    rate,
    total,
)

NEEDS_ETCD = " Needs etcd's log."
SLOW_CALLS = (
    " etcd logs only calls of 100 ms or more: this is not overall latency." + NEEDS_ETCD
)


def incident_events(family: str, window: str = RANGE) -> str:
    """An exporter that has only etcd's log files its incidents under the member."""
    of_members = events(member(family), window, MEMBER_SCRAPED)
    return f"{events(log(family), window)} or {of_members}"


def incident_times(labels: str, family: str) -> str:
    return last_seen(labels, log(family), member(family))


def incidents() -> list[list[Panel]]:
    causes = incident_times("cause", "incident_last_timestamp_seconds")
    subjects = incident_times(
        "cause, subject", "incident_subject_last_timestamp_seconds"
    )
    # An incident need not have a subject, and must not get that of an earlier one.
    latest = f"{subjects} >= on (cause) group_left () {causes} or on (cause) {causes}"
    seconds = incident_events("incident_seconds_total", NOW)
    return [
        [
            headline(
                "Latest incident",
                "The root cause and the subject of the last spell in the time range in"
                " which requests were slow, failed or could not get in, and when it ended."
                " The causes storage and unknown mean that this node's logs do not show why.",
                "dateTimeFromNow",
                query(f"topk(1, {latest})", "{{cause}} {{subject}}"),
            ).no_value("None")
        ],
        [
            by_cause(
                "Time in incidents",
                "On the worst server, in the minute or so before each point. An incident"
                " shows about 15 s after its end, or every 30 s while it lasts.",
                "s",
                f"max by (cause) ({seconds}) > 0",
            ),
            listing(
                "Incidents by cause",
                "In the time range. Each node counts what it saw, so one node's storage"
                " may be another's etcd_disk.",
                "short",
                ranked("cause, apiserver, member", incident_events("incidents_total")),
                columns="cause, apiserver, member, Incidents",
            ),
            listing(
                "Subjects of incidents",
                "The members, apiservers, addresses, clients and webhooks that incidents in"
                " the time range were the fault of.",
                "dateTimeAsIso",
                subjects,
                columns="cause, subject, When",
            ),
        ],
    ]


def etcd() -> list[list[Panel]]:
    def per_member(family: str) -> str:
        return total("member", rate(member(f"datastore_{family}")))

    def largest(family: str) -> str:
        return f"max by (member) ({member(f'datastore_{family}')})"

    def counted(family: str) -> str:
        return events(member(f"datastore_{family}"), scraped=MEMBER_SCRAPED)

    buckets = member("datastore_call_duration_seconds_bucket")
    return [
        [
            latency_heatmap(
                "Slow etcd calls by duration",
                "How many calls took how long." + SLOW_CALLS,
                increase(buckets, NOW),
            ),
            listing(
                "Slow etcd calls",
                "In the time range." + SLOW_CALLS,
                "short",
                ranked("resource, operation", counted("call_duration_seconds_count")),
                columns="resource, operation, Calls",
            ),
            graph(
                "Slow etcd calls waiting",
                "The average number of slow calls in progress, and of those known to wait"
                " for raft, which is for the disk and the peers." + SLOW_CALLS,
                "short",
                query(per_member("call_duration_seconds_sum"), "{{member}}"),
                query(per_member("call_raft_seconds_total"), "{{member}} for raft"),
            ),
        ],
        [
            graph(
                "Share of time in slow syncs",
                "etcd logs a sync of its disk only from 1 s." + NEEDS_ETCD,
                "percentunit",
                query(per_member("sync_duration_seconds_sum"), "{{member}}"),
            ),
            listing(
                "Events in etcd",
                "Slow syncs, late heartbeats, elections, defragmentations, alarms and starts"
                " in the time range." + NEEDS_ETCD,
                "short",
                ranked("member, event", counted("events_total")),
                columns="member, event, Times",
            ),
            graph(
                "Database size",
                "As last logged, which recent versions do at each compaction. The quota is"
                " known once a start has been read." + NEEDS_ETCD,
                "bytes",
                query(largest("size_bytes"), "{{member}}"),
                query(largest("used_bytes"), "{{member}} in use"),
                query(largest("quota_bytes"), "{{member}} quota"),
            ),
        ],
    ]
