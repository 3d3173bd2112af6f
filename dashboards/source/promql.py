"""Pieces of PromQL that the panels share."""

NOW = "$__rate_interval"
RANGE = "$__range"
TARGET = ('job=~"$job"', 'instance=~"$instance"')


def log(name: str, *matchers: str) -> str:
    """A family that comes from the logs of the chosen apiservers."""
    matchers = (*TARGET, 'apiserver=~"$apiserver"', *matchers)
    return f"apiserver_log_{name}{{{', '.join(matchers)}}}"


def member(name: str) -> str:
    """A family that comes from the logs of the chosen members of etcd."""
    matchers = (*TARGET, 'member=~"$member"')
    return f"apiserver_log_{name}{{{', '.join(matchers)}}}"


def controller(name: str) -> str:
    """A family that comes from the logs of the controllers on the chosen nodes."""
    matchers = (*TARGET, 'controller!=""')
    return f"apiserver_log_{name}{{{', '.join(matchers)}}}"


def target(name: str) -> str:
    """A family that describes the chosen exporters."""
    return f"{name}{{{', '.join(TARGET)}}}"


def exporter(name: str) -> str:
    return target(f"apiserver_log_exporter_{name}")


def rate(series: str) -> str:
    return f"rate({series}[{NOW}])"


def increase(series: str, window: str = RANGE) -> str:
    return f"increase({series}[{window}])"


# Families that each kind of log has from its first scrape, in backfilled data too.
OWN_LOG_SCRAPED = f"on (job, instance, apiserver) {log('stall_duration_seconds_count')}"
MEMBER_SCRAPED = (
    f"on (job, instance, member) {member('datastore_sync_duration_seconds_count')}"
)
# A controller has no series until it loses a lease, so its node's apiserver stands in.
NODE_SCRAPED = (
    f"on (job, instance) {target('apiserver_log_stall_duration_seconds_count')}"
)
REQUEST_LOG_SCRAPED = (
    f"on (job, instance, apiserver, log) {log('request_duration_seconds_count')}"
)


def events(counter: str, window: str = RANGE, scraped: str = OWN_LOG_SCRAPED) -> str:
    """increase() that also sees the events with which a series is born.

    A series counts as zero while its log is scraped without it. One that is there from
    the first scrape holds history, and gets no such zero.
    """
    zero = f"0 * last_over_time({counter}[{RANGE}] @ end()) and {scraped}"
    step = "$__interval" if window == RANGE else "15s"
    # `1 *` drops the metric's name, which the zeros lack, so both form one series.
    return f"increase((1 * {counter} or {zero})[{window}:{step}])"


def total(labels: str, series: str) -> str:
    return f"sum by ({labels}) ({series})" if labels else f"sum({series})"


def ranked(labels: str, counts: str) -> str:
    """The largest whole counts, for a table."""
    return f"topk(20, round({total(labels, counts)}) > 0)"


def last_seen(labels: str, *timestamps: str) -> str:
    """A timestamp in Grafana's milliseconds, for events inside the time range."""
    each = " or ".join(f"max_over_time({one}[{RANGE}])" for one in timestamps)
    latest = f"max by ({labels}) ({each})"
    return f"({latest} > time() - $__range_s) * 1000"


def quantile(share: float, labels: str, bucket_rates: str) -> str:
    return f"histogram_quantile({share}, {total(f'le, {labels}', bucket_rates)})"
