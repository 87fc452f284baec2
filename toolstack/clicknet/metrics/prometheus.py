"""Prometheus's text format, and the endpoint that it scrapes."""

import hmac
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, Metric, generate_latest, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from clicknet.errors import LabError
from clicknet.lab import Lab
from clicknet.metrics.families import families


def text(lab: Lab) -> str:
    return generate_latest(_registry(lab)).decode()


class Server(ThreadingMixIn, WSGIServer):
    """Raises OSError if it cannot listen there. Without a token, anyone may read."""

    daemon_threads = True

    def __init__(self, lab: Lab, host: str, port: int, token: str | None) -> None:
        self.address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        super().__init__((host, port), _Handler)
        self.set_app(_guarded(make_wsgi_app(_registry(lab)), token))

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def handle_error(self, *_: object) -> None:
        """A client that goes away or falls silent is no fault of ours."""


class _Collector:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def collect(self) -> Iterator[Metric]:
        stats = self._lab.stats()
        for family in families(stats):
            kind = CounterMetricFamily if family.is_counter else GaugeMetricFamily
            metric = kind(f"clicknet_{family.name}", family.meaning, labels=("lab", *family.labels))
            for labels, value in family.values.items():
                metric.add_metric((stats.lab, *labels), value)
            yield metric


def _registry(lab: Lab) -> CollectorRegistry:
    registry = CollectorRegistry(auto_describe=True)
    registry.register(_Collector(lab))
    return registry


def _guarded(application: WSGIApplication, token: str | None) -> WSGIApplication:
    def answer(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def refuse(status: str, cause: str, *headers: tuple[str, str]) -> list[bytes]:
            start_response(status, [("Content-Type", "text/plain; charset=utf-8"), *headers])
            return [f"{cause}\n".encode()]

        scheme, _, given = request.get("HTTP_AUTHORIZATION", "").partition(" ")
        if token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
            return refuse("401 Unauthorized", "this needs the bearer token", ("WWW-Authenticate", "Bearer"))
        try:
            return application(request, start_response)
        except LabError as error:
            return refuse("503 Service Unavailable", str(error))

    return answer


class _Handler(WSGIRequestHandler):
    # Seconds, after which a silent client loses its thread.
    timeout = 30

    def log_message(self, *_: object) -> None:
        pass
