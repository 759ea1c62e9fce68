"""What each path answers. No route changes anything or starts work."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus

import msgspec

from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.views.documents import host_document
from clexporter.views.metrics.exposition import OPENMETRICS, TEXT, Exposition
from clexporter.web.background import Background
from clexporter.web.http import Request, Response, plain

_GZIP_WITH_SMALL_WINDOW = 16 + 13  # 8 KiB: lines resemble their neighbours


@dataclass(frozen=True)
class Routes:
    snapshot: Callable[[], Host]
    now: Callable[[], Moment]
    is_alive: Callable[[], bool]
    exposition: Exposition
    _background: Background = field(default_factory=lambda: Background("pages"))

    async def __call__(self, request: Request) -> Response:
        match request.path:
            case "/metrics":
                return _compressed(request, self._metrics(request))
            case "/-/healthy":
                return self._healthy()
            case "/-/ready":
                return self._ready()
            case "/":
                return await self._background.run(lambda: _compressed(request, self._page()))
            case "/api/v1/devices":
                return await self._background.run(lambda: _compressed(request, self._devices()))
        return plain(HTTPStatus.NOT_FOUND, "No such page. Try /, /metrics or /api/v1/devices.")

    def _metrics(self, request: Request) -> Response:
        wanted = request.preference("accept", "application/openmetrics-text")
        output = OPENMETRICS if 0 < wanted >= request.preference("accept", "text/plain") else TEXT
        body = self.exposition.body(self.snapshot(), output)
        return Response(HTTPStatus.OK, body, output.content_type)

    def _healthy(self) -> Response:
        if self.is_alive():
            return plain(HTTPStatus.OK, "Healthy.")
        return plain(HTTPStatus.SERVICE_UNAVAILABLE, "The scheduler has stopped.")

    def _ready(self) -> Response:
        if self.snapshot().listed:
            return plain(HTTPStatus.OK, "Ready.")
        return plain(HTTPStatus.SERVICE_UNAVAILABLE, "The first listing has not ended.")

    def _page(self) -> Response:
        from clexporter.views.status import page  # only a daemon that shows it pays for Jinja2

        body = page.render(self.snapshot(), self.now())
        headers = {"Content-Security-Policy": page.CONTENT_SECURITY_POLICY}
        return Response(HTTPStatus.OK, body, "text/html; charset=utf-8", headers)

    def _devices(self) -> Response:
        body = msgspec.json.encode(host_document(self.snapshot()))
        return Response(HTTPStatus.OK, body, "application/json")


def _compressed(request: Request, response: Response) -> Response:
    if not request.preference("accept-encoding", "gzip"):
        return response
    gzip = zlib.compressobj(level=1, wbits=_GZIP_WITH_SMALL_WINDOW, memLevel=4)
    body = gzip.compress(response.body) + gzip.flush()
    return replace(response, body=body, headers={**response.headers, "Content-Encoding": "gzip"})
