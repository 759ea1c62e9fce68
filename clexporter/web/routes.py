"""What each path answers. No route changes anything or starts work."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass, replace
from http import HTTPStatus

from clexporter.metrics.exposition import OPENMETRICS, TEXT, Exposition
from clexporter.model.host import Host
from clexporter.web.http import Request, Response, plain


@dataclass(frozen=True)
class Routes:
    snapshot: Callable[[], Host]
    is_alive: Callable[[], bool]
    exposition: Exposition

    def __call__(self, request: Request) -> Response:
        routes = {"/metrics": self._metrics, "/-/healthy": self._healthy, "/-/ready": self._ready}
        if request.path not in routes:
            return plain(HTTPStatus.NOT_FOUND, f"No such page. Try {', '.join(routes)}.")
        return routes[request.path](request)

    def _metrics(self, request: Request) -> Response:
        wanted = request.preference("accept", "application/openmetrics-text")
        output = OPENMETRICS if 0 < wanted >= request.preference("accept", "text/plain") else TEXT
        body = self.exposition.body(self.snapshot(), output)
        return _compressed(request, Response(HTTPStatus.OK, body, output.content_type))

    def _healthy(self, request: Request) -> Response:
        if self.is_alive():
            return plain(HTTPStatus.OK, "Healthy.")
        return plain(HTTPStatus.SERVICE_UNAVAILABLE, "The scheduler has stopped.")

    def _ready(self, request: Request) -> Response:
        if self.snapshot().listed:
            return plain(HTTPStatus.OK, "Ready.")
        return plain(HTTPStatus.SERVICE_UNAVAILABLE, "The first listing has not ended.")


def _compressed(request: Request, response: Response) -> Response:
    if not request.preference("accept-encoding", "gzip"):
        return response
    body = gzip.compress(response.body, compresslevel=1)
    return replace(response, body=body, headers={**response.headers, "Content-Encoding": "gzip"})
