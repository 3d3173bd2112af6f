"""Log records for the tests to write, and the framing that runtimes put around them."""

import json
import random
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path

from project import SAMPLE


def append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)


def sample_traces() -> int:
    count = len(re.findall(r"^Trace\[\d+\]: .* END$", SAMPLE.read_text(), re.MULTILINE))
    assert count > 0
    return count


def slow_request(client: str = "kubelet", resource: str = "pods") -> str:
    now, trace = datetime.now(UTC), f"Trace[{random.getrandbits(31)}]:"
    return (
        f'I{now:%m%d %H:%M:%S.%f}       1 trace.go:236] {trace} "List" audit-id:{uuid.uuid4()},'
        f"resource:{resource},url:/api/v1/{resource},user-agent:{client}/v1.34.3,verb:LIST "
        f"({now:%d-%b-%Y %H:%M:%S}.000) (total time: 700ms):\n"
        f"{trace} [700ms] [700ms] END\n"
    )


def audit_event() -> str:
    now = f"{datetime.now(UTC):%FT%T.%f}Z"
    event = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": str(uuid.uuid4()),
        "stage": "ResponseComplete",
        "requestURI": "/api/v1/pods",
        "verb": "list",
        "user": {"username": "system:kube-scheduler"},
        "userAgent": "kube-scheduler/v1.34.3",
        "objectRef": {"resource": "pods", "apiVersion": "v1"},
        "responseStatus": {"metadata": {}, "code": 200},
        "requestReceivedTimestamp": now,
        "stageTimestamp": now,
    }
    return json.dumps(event, separators=(",", ":")) + "\n"


def cri(text: str) -> str:
    now = f"{datetime.now(UTC):%FT%T.%f}000Z"
    return "".join(f"{now} stderr F {line}\n" for line in text.splitlines())
