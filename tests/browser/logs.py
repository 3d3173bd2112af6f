"""Writes apiserver logs whose contents a test knows."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

MINUTE = 60.0
CLIENTS = ["kubelet", "helm", "argocd", "kubectl"]

_serials = count(1)


class Log:
    """Times are seconds before the log was made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.now = datetime.now(UTC)
        path.touch()

    def at(self, ago: float) -> datetime:
        return self.now - timedelta(seconds=ago)

    def write(self, text: str) -> None:
        with self.path.open("a") as file:
            file.write(text)

    def line(self, ago: float, text: str = "controller.go:615] all is well") -> None:
        self.write(f"I{self.at(ago):%m%d %H:%M:%S.%f} 1 {text}\n")

    def error(self, ago: float, text: str) -> None:
        self.write(f"E{self.at(ago):%m%d %H:%M:%S.%f} 1 {text}\n")

    def start(self, ago: float) -> None:
        self.line(
            ago, "options.go:263] external host was not specified, using 10.0.0.1"
        )
        self.line(ago, "server.go:150] Version: v1.30.2")

    def failure(self, ago: float, webhook: str) -> None:
        self.write(
            f"W{self.at(ago):%m%d %H:%M:%S.%f} 1 dispatcher.go:225] Failed calling "
            f'webhook, failing closed {webhook}: failed calling webhook "{webhook}": '
            'failed to call webhook: Post "https://policy.svc:443/admit": '
            'service "policy" not found\n'
        )

    def slow(
        self,
        ago: float,
        seconds: float,
        client: str = "operator",
        resource: str = "pods",
    ) -> None:
        """A request that waited for etcd, and ended at that time."""
        serial = next(_serials)
        start, end = self.at(ago + seconds), self.at(ago)
        millis = round(seconds * 1000)
        trace = f"Trace[{serial}]:"
        audit = f"audit-id:00000000-0000-4000-8000-{serial:012x}"
        self.line(
            ago,
            f'trace.go:236] {trace} "Update" {audit},client:10.0.0.7,'
            f"protocol:HTTP/2.0,resource:{resource},scope:resource,"
            f"url:/api/v1/{resource}/a,user-agent:{client}/v1.30.2,verb:PUT "
            f"({start:%d-%b-%Y} {clock(start)}) (total time: {millis}ms):\n"
            f'{trace} ["GuaranteedUpdate etcd3" {audit},key:/{resource}/a,'
            f"resource:{resource} {millis}ms ({clock(start)})\n"
            f'{trace}  ---"Txn call completed" {millis}ms ({clock(end)})]\n'
            f"{trace} [{seconds:.3f}s] [{seconds:.3f}s] END",
        )

    def stall(self, ago: float, seconds: float, requests: int) -> None:
        """Requests of several clients that began apart and ended together."""
        for number in range(requests):
            waited = seconds - (seconds - 0.6) * number / requests
            self.slow(ago - number / 10_000, waited, CLIENTS[number % len(CLIENTS)])

    def etcd_refusal(self, ago: float, address: str) -> None:
        self.write(
            f"W{self.at(ago):%m%d %H:%M:%S.%f} 1 logging.go:55] [core] [Channel #1 "
            "SubChannel #2]grpc: addrConn.createTransport failed to connect to "
            f'{{Addr: "{address}", ServerName: "{address}", }}. Err: connection error: '
            f'desc = "transport: Error while dialing: dial tcp {address}: connect: '
            'connection refused"\n'
        )

    def audited(self, ago: float, user: str, code: int, seconds: float = 0) -> None:
        time = f"{self.at(ago):%Y-%m-%dT%H:%M:%S.%fZ}"
        event = {
            "auditID": f"00000000-0000-4000-8000-{next(_serials):012x}",
            "stage": "ResponseComplete",
            "verb": "list",
            "requestURI": "/api/v1/namespaces/shop/pods",
            "user": {"username": user},
            "responseStatus": {"code": code},
            "requestReceivedTimestamp": f"{self.at(ago + seconds):%Y-%m-%dT%H:%M:%S.%fZ}",
            "stageTimestamp": time,
        }
        self.write(json.dumps(event) + "\n")


def clock(time: datetime) -> str:
    return f"{time:%H:%M:%S.%f}"[:-3]


def crowded(path: Path, held: int) -> Log:
    """A short stall, after more slower requests than a report lists."""
    log = Log(path)
    log.start(14 * MINUTE)
    for number in range(2100):
        log.slow(13 * MINUTE - number / 4, 9)
    log.stall(MINUTE, 2, held)
    log.line(1)
    return log
