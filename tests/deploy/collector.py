"""An OTLP receiver that is found by name, as a Service is. Needs a private network."""

import gzip
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)


@contextmanager
def serving(server: socketserver.BaseServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield
        finally:
            server.shutdown()


def span_names(body: bytes) -> Iterator[str]:
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            yield from (span.name for span in scope.spans)


@contextmanager
def collector(
    host: str = "",
    address: str = "127.0.0.1",
    take_metrics: Callable[[bytes], None] | None = None,
) -> Iterator[list[str]]:
    """Answers for `host` on ports 53 and 4318, and gathers the names of the spans it is sent."""
    spans: list[str] = []

    class Resolver(socketserver.DatagramRequestHandler):
        def handle(self) -> None:
            answer = dns.message.make_response(
                dns.message.from_wire(self.rfile.read()), True
            )
            question = answer.question[0]
            if question.name.to_text(omit_final_dot=True) != host:
                answer.set_rcode(dns.rcode.NXDOMAIN)
            elif question.rdtype == dns.rdatatype.A:
                answer.answer.append(
                    dns.rrset.from_text(question.name, 5, "IN", "A", address)
                )
            self.wfile.write(answer.to_wire())

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Content-Encoding"] == "gzip":
                body = gzip.decompress(body)
            if self.path == "/v1/metrics" and take_metrics:
                take_metrics(body)
            else:
                spans.extend(span_names(body))
            self.send_response(200)
            self.send_header("Content-Type", "application/x-protobuf")
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            pass

    with (
        serving(socketserver.UDPServer((address, 53), Resolver)),
        serving(ThreadingHTTPServer((address, 4318), Receiver)),
    ):
        yield spans
