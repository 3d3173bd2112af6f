#!/usr/bin/env python3
"""record.py BINARY: has 0.1.0 (b3c5620) write the fixture beside this script.

The logs are made to stop where they leave every field of format 1 filled. The fixture holds them,
the state that 0.1.0 saved, the rest of each log, and what 0.1.0 gave after reading that rest.
A released format never changes, so there is no reason to run this again.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

NOON = 1781524800
CUT = "\0"
"""Marks where a log stops for the save."""
OVERSIZED = "x" * (5 << 20)


def clock(at: float, form: str) -> str:
    return datetime.fromtimestamp(NOON + at, UTC).strftime(form)


def klog(at: float, text: str, file: str = "x.go", severity: str = "I") -> str:
    return f"{severity}{clock(at, '%m%d %H:%M:%S.%f')}       1 {file}:1] {text}\n"


def item(mark: str, name: str, fields: str, millis: int, at: float) -> str:
    return f'{mark}"{name}" {fields} {millis}ms ({clock(at, "%H:%M:%S.%f")[:-3]})'


def block(name: str, fields: str, start: float, end: float, body: list[str]) -> str:
    mark, millis = (
        f"Trace[{1_000_000_000 + round(end * 1000)}]:",
        round((end - start) * 1000),
    )
    began = clock(start, "%d-%b-%Y %H:%M:%S.%f")[:-3]
    header = klog(
        end, f'{mark} "{name}" {fields} ({began}) (total time: {millis}ms):', "trace.go"
    )
    return header + "".join(
        f"{mark} {line}\n" for line in [*body, f"[{millis}ms] [{millis}ms] END"]
    )


def request(
    start: float, end: float, agent: str, resource: str, body: list[str] | None = None
) -> str:
    fields = (
        f"accept:*/*,audit-id:00000000-0000-4000-8000-{round(end * 1000):012},client:192.0.2.1,protocol:HTTP/2.0,"
        f"resource:{resource},scope:resource,url:/api/v1/{resource}/a,user-agent:{agent},verb:PUT"
    )
    waited = [item("---", "Txn call completed", "", round((end - start) * 1000), end)]
    return block("Update", fields, start, end, body or waited)


def wave(start: float, end: float) -> str:
    elector = "kube-scheduler/v1.34.3 (linux/amd64) kubernetes/df11db1/leader-election"
    callers = [
        (elector, "leases"),
        ("kubelet/v1", "nodes"),
        ("helm/v3", "pods"),
        ("kubelet/v1", "leases"),
    ] * 2
    return "".join(
        request(start, end + k / 1000, *caller) for k, caller in enumerate(callers)
    )


def failure(at: float, policy: str, error: str) -> str:
    call = f'failed calling webhook "w.example.com": failed to call webhook: Post "https://w/": {error}'
    return klog(
        at,
        f"Failed calling webhook, failing {policy} w.example.com: {call}",
        "dispatcher.go",
        "W",
    )


def start(at: float, version: str) -> str:
    return klog(at, f"Version: {version}", "server.go") + klog(
        at + 0.1, "Serving securely on [::]:6443"
    )


def crd(at: float, name: str) -> str:
    return klog(at, f"Updating CRD OpenAPI spec because {name} changed")


def cut_before(text: str, words: str) -> str:
    at = text.rindex(words)
    return text[:at] + CUT + text[at:]


def busy() -> str:
    """Every metric, a stall that is held, a second wave, and a block that is cut within a line."""
    steps = [
        item("---", f"{chr(97 + k % 26) * (k // 26 + 1)}_{'s' * 240}", "", 1, 2)
        for k in range(70)
    ]
    conversion = "conversion webhook for example.com/v1, Kind=Thing failed: EOF"
    hook = "configuration:c,webhook:w.example.com,resource:/v1, Resource=pods,subresource:,operation:UPDATE,UID:1"
    called = [
        item("[", "Call mutating webhook", hook, 900, 5),
        item("---", "Request completed", "", 900, 5.9) + "]",
    ]
    failed = [
        item("[", "GuaranteedUpdate etcd3", "key:/pods/a", 4000, 56.3),
        item("[", "Create etcd3", "key:/pods/a", 4000, 56.3),
        item("---", "Txn call failed", "err:context deadline exceeded", 4000, 60.3),
        item("---", "About to Encode", "", 0, 60.3) + "]]",
    ]
    return "".join([
        "a title\n", start(0, "v1.34.2"), crd(1, "as.example.com"), crd(1, "bs.example.com"), crd(1, "cs.example.org"),
        klog(1, "Adding GroupVersion example.com v1 to ResourceManager"), block("Many", "", 1, 2, steps),
        klog(3, '"HTTP" verb="GET" URI="/apis/example.com/v1/things" latency="1s" userAgent="a/v1" resp=200'),
        klog(4, conversion, "status.go", "E"), request(5, 5.9, "a/v1", "pods", called), "Trace[5]: stray\n", wave(6, 9),
        start(56, "v1.34.3"), crd(57, "as.example.com"), request(57, 58, "a/v1", "pods"), failure(59, "open", "EOF"),
        klog(59, "etcdserver: request timed out", "status.go", "E"), klog(58.9, "a late line"), wave(57, 60), wave(57, 60.2),
        cut_before(request(56.3, 60.3, "b/v1", "pods", failed), "to Encode"),
        klog(60.4, 'failed calling webhook "w.example.com": EOF', "dispatcher.go", "E"),
        klog(60.5, '"HTTP" verb="GET" URI="/apis/example.com/v1/things" latency="1ms" userAgent="a/v1" resp=403'),
        crd(61, "cs.example.org"), klog(99, "later"),
    ])  # fmt: skip


def old() -> str:
    """Calls that are blocks of their own, and a block in the grammar of 1.18."""
    hook = "configuration:c,webhook:w.example.com,resource:/v1, Resource=pods,subresource:,operation:UPDATE,UID:1"
    audit_id = "audit-id:00000000-0000-4000-8000-000000000001"
    began = clock(3, "%Y-%m-%d %H:%M:%S.%f +0200 CEST m=+1")
    return "".join([
        start(0, "v1.25.3"), "no record\n", klog(1, "Adding GroupVersion example.com v1 to ResourceManager"),
        block("Call mutating webhook", hook, 1, 2, []), block("Call conversion webhook", "", 2, 2.2, []),
        block("GuaranteedUpdate etcd3", audit_id, 1, 3, [item("---", "Txn call completed", "", 1000, 3)]), CUT,
        block("Update", f"url:/api/v1/pods/a,user-agent:a/v1,{audit_id},client:192.0.2.1", 1, 3.001, []),
        klog(4, f'Trace[7]: "Get /api/v1/pods/a" (started: {began}) (total time: 1s):', "trace.go"),
    ])  # fmt: skip


def shared() -> str:
    """Several servers in one log, each stopped in another way."""

    def of(pod: str, text: str) -> str:
        return "".join(
            f"[pod/{pod}/kube-apiserver] {line}\n" for line in text.splitlines()
        )

    began = clock(3, "%Y-%m-%d %H:%M:%S.%f +0200 CEST m=+1")
    deep = request(
        1, 4, "a/v1", "pods", [item("[", "Deep", "", 1000, 3)] * 40
    ).splitlines(True)
    backwards = request(1, 4.5, "a/v1", "pods").splitlines(True)
    return "".join([
        of("a", start(0, "v1.34.3") + failure(1, "open", "context deadline exceeded") + klog(2, 'FLAG: --v="2"')),
        of("b", klog(4, f'Trace[7]: "Get /api/v1/pods/a" (started: {began}) (total time: 1s):', "trace.go")),
        of("c", "".join(deep[:-1]) + klog(4, "in between")), of("d", "".join(backwards[:0:-1])),
        of("e", f"2026-06-17T01:02:03Z {klog(1, 'printed days later')}"),
        of("f", f"2026-06-15T10:00:01Z {klog(1, 'in another zone')}"),
        f"[pod/etcd-a/etcd] {klog(1, 'of another program')}",
        "[pod/etcd-a/etcd] 2026-06-15T12:00:01Z stdout P half of it\n",
        of("g", f"2026-06-15T12:00:05Z stderr P {klog(5, 'Version: v1.', 'server.go')}"),
        of("h", f"2026-06-15T12:00:05Z stderr P {klog(5, OVERSIZED)}"), CUT,
        of("h", "2026-06-15T12:00:05Z stderr F x"), of("g", "2026-06-15T12:00:05Z stderr F 33.4"),
        of("a", start(3, "v1.34.3")), of("b", "Trace[7]: [1s] [1s] END"), of("c", deep[-1]), of("d", backwards[0]),
        of("f", klog(200, "with no envelope") + failure(201, "closed", "EOF")),
    ])  # fmt: skip


def logs() -> dict[str, str]:
    entry = {
        "timestamp": "2026-06-15T12:00:01Z",
        "message": failure(1, "closed", "EOF").strip(),
    }
    pretty = "".join(f"  {line}\n" for line in json.dumps(entry, indent=2).splitlines())
    row = (
        '2026-06-15T12:00:04Z,"'
        + request(1, 4, "a/v1", "pods").strip().replace('"', '""')
        + '"\n'
    )
    json_line = json.dumps(
        {"ts": NOON * 1000.0, "msg": "Version: v1.34.3", "v": 0}, separators=(",", ":")
    )
    return {
        "busy": busy(),
        "old": old(),
        "shared": shared(),
        "pretty": "[\n"
        + pretty.rstrip()
        + ",\n"
        + cut_before(pretty, '    "message')
        + "]\n",
        "csv": "time,message\r\n" + cut_before(row, "Trace["),
        "indented": "\t" + klog(1, "a value=<") + CUT + "\t\tof it\n",
        "flat": f'{json_line} {json_line[:-1]},"x":"{"x" * 300}{CUT}"}}\n',
        "long": klog(1, "first")
        + klog(2, OVERSIZED + CUT)
        + failure(3, "closed", "EOF"),
    }


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Exporter:
    def __init__(self, url: str) -> None:
        self.url = url

    def scrape(self) -> str:
        asked = urllib.request.Request(
            self.url, headers={"Accept": "application/openmetrics-text"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            asked
        ) as answer:
            return str(answer.read().decode())


@contextmanager
def running(binary: str, collector: str) -> Iterator[Exporter]:
    flags = [
        "--web.listen-address",
        "127.0.0.1:0",
        "--state-dir",
        "state",
        "--otlp.endpoint",
        collector,
    ]
    command = [
        binary,
        "run",
        "pods/*/kube-apiserver/*.log",
        "--year",
        "2026",
        "--timezone",
        "UTC",
        *flags,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        url = next(
            found[1]
            for line in process.stderr
            if (found := re.search(r"metrics are at (\S+)", line))
        )
        yield Exporter(url)
        process.terminate()
        process.communicate()


def log_of(pod: str) -> Path:
    return Path(f"pods/kube-system_{pod}_1/kube-apiserver/0.log")


def append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", newline="") as file:
        file.write(text)


def rotate(exporter: Exporter) -> None:
    """Leaves a file that is gone, a gzip, one that was written late, and a copy that is too short."""
    live = log_of("rotated")
    gone, zipped, late, copy = (Path(f"{live}.20260615-12000{k}") for k in range(4))
    for number, path in enumerate([gone, zipped, late, live]):
        append(path, failure(number, "closed", "EOF"))
    Path(f"{zipped}.gz").write_bytes(gzip.compress(zipped.read_bytes()))
    zipped.unlink()
    time.sleep(2)
    append(late, failure(2.5, "closed", "EOF"))
    shutil.copy(live, copy)
    append(live, failure(4, "closed", "EOF"))
    gone.unlink()
    exporter.scrape()
    time.sleep(2)
    os.truncate(live, 0)
    time.sleep(8)


def keep(path: Path, data: bytes) -> None:
    target = Path(__file__).parent / f"{path}.gz"
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.compress(data, mtime=0))


def main(binary: str) -> None:
    server = HTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    collector = f"http://127.0.0.1:{server.server_port}"
    texts = {log_of(pod): text.split(CUT) for pod, text in logs().items()}
    with running(binary, collector) as exporter:
        rotate(exporter)
        for path, (read, _) in texts.items():
            append(path, read)
        exporter.scrape()
    for path in [*Path("state").glob("*.json"), *Path("pods").glob("*/*/*")]:
        keep("before" / path, path.read_bytes())
    texts[log_of("rotated")] = ["", failure(5, "closed", "EOF")]
    for path, (_, rest) in texts.items():
        append(path, rest)
        keep("appended" / path, rest.encode())
    with running(binary, collector) as exporter:
        time.sleep(6)
        keep(Path("after.txt"), exporter.scrape().encode())


if __name__ == "__main__":
    released = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(released)
