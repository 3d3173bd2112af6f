import json
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest

from collector import collector
from journal import UNIT, Host, journal_host
from logs import sample_traces, slow_request
from project import NAME, SAMPLE, run
from scrape import TRACES, get, total, wait_for

COLLECTOR = "--otlp.endpoint=http://127.0.0.1:4318"
LOSSES = "apiserver_log_exporter_lost_files_total"
CUT_BLOCKS = "apiserver_log_exporter_cut_blocks_total"


@pytest.fixture
def host(binary: Path, private_network: None) -> Iterator[Host]:
    with journal_host(binary) as host:
        yield host


def test_the_unit_verifies(host: Host) -> None:
    instance = Path(
        f"/proc/{host.journald.pid}/root/run", UNIT.name.replace("@", "@k3s")
    )
    instance.write_text(UNIT.read_text())
    # An unknown key is only a warning.
    verify = f"systemd-analyze verify /run/{instance.name} 2>&1"
    assert run(*host.enter, "sh", "-c", verify) == ""


def first_scrape(name: str = TRACES, **labels: str) -> float:
    wait_for(True, lambda: total(name) >= 0)
    return total(name, **labels)


def requests(count: int, resource: str = "pods") -> str:
    return "".join(slow_request(resource=resource) for _ in range(count))


def test_follows_one_unit_from_its_oldest_entry(host: Host) -> None:
    host.log("k3s", slow_request())
    host.start("k3s")
    assert first_scrape() == 1
    host.log("other", slow_request())
    host.log("k3s", SAMPLE.read_text())
    assert total(TRACES, apiserver="server-1") == 1 + sample_traces()


def test_a_scrape_holds_every_entry_written_before_it(host: Host) -> None:
    host.start("k3s")
    assert first_scrape() == 0
    for count in range(1, 20):
        host.log("k3s", slow_request())
        assert total(TRACES) == count


def test_a_backlog_of_many_batches_is_counted_once(host: Host) -> None:
    host.log("k3s", requests(3000, resource="x" * 1000))
    host.start("k3s")
    assert first_scrape() == 3000


def test_long_binary_and_multi_line_messages(host: Host) -> None:
    long = slow_request(client="x" * 60_000).encode()
    binary = slow_request(client="BYTES").encode().replace(b"BYTES", b"a\xff\x01")
    host.log_entries("k3s", [*long.splitlines(), b"", binary, requests(2).encode()])
    host.start("k3s")
    assert first_scrape() == 4
    assert total(CUT_BLOCKS) == 0
    assert total("apiserver_log_exporter_unrecognized_lines_total") == 0


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_restart_neither_repeats_nor_skips(host: Host, end: str) -> None:
    service = host.start("k3s")
    for _ in range(2):
        host.log("k3s", slow_request(resource="before"))
        first_scrape()
    header, last_line = slow_request(resource="across").splitlines()
    host.log("k3s", header)
    assert total(TRACES) == 2
    if end == "kill":
        service.kill()
    host.stop(service)

    host.log("k3s", f"{last_line}\n{requests(20, 'between')}")
    host.start("k3s")
    assert first_scrape() == 23
    host.log("k3s", slow_request(resource="after"))
    resources = ["before", "across", "between", "after"]
    assert [total(TRACES, resource=name) for name in resources] == [2, 1, 20, 1]
    assert total(CUT_BLOCKS) == 0
    assert total(LOSSES) == 0


def test_a_run_that_saw_nothing_keeps_the_place(host: Host) -> None:
    service = host.start("k3s")
    wait_for(0, lambda: total(TRACES))
    host.stop(service)
    host.log("k3s", slow_request())
    host.start("k3s")
    wait_for(1, lambda: total(TRACES))


def test_spans_outlast_an_outage_and_a_restart(host: Host) -> None:
    service = host.start("k3s", COLLECTOR)
    with collector() as spans:
        host.log("k3s", slow_request(resource="before"))
        wait_for(["List before"], lambda: spans)
    host.log("k3s", slow_request(resource="during"))
    assert total(TRACES) == 2
    host.stop(service)
    host.start("k3s", COLLECTOR)
    with collector() as spans:
        host.log("k3s", slow_request(resource="after"))
        wait_for(["List during", "List after"], lambda: spans)


def test_a_vacuum_of_unread_entries_is_a_loss(host: Host) -> None:
    host.log("k3s", slow_request())
    service = host.start("k3s")
    assert first_scrape() == 1
    host.stop(service)
    host.log("k3s", slow_request(resource="lost"))
    host.vacuum()
    host.log("k3s", slow_request(resource="after"))
    host.start("k3s")
    assert first_scrape(resource="after") == 1
    assert total(TRACES) == 2
    assert total(LOSSES, reader="metrics") == 1


def test_the_live_page_shows_the_journal(host: Host) -> None:
    host.log("k3s", slow_request(resource="gadgets"))
    host.start("k3s", "--ui.listen-address=127.0.0.1:10172")
    first_scrape()
    assert "gadgets" in get("http://127.0.0.1:10172").text


def test_report_reads_a_directory_and_names_the_host(host: Host) -> None:
    host.log("k3s", requests(3000, resource="x" * 1000))
    flags = ["--journal=k3s", "--journal.directory=/var/log/journal"]
    program = [*host.enter, f"/run/bin/{NAME}"]
    report = json.loads(run(*program, "report", "--json", *flags))
    assert [server["name"] for server in report["apiservers"]] == [socket.gethostname()]
    metrics = run(*program, "replay", *flags).splitlines()
    assert sum(int(line.split()[-1]) for line in metrics if TRACES in line) == 3000
