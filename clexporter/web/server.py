"""Runs aiohttp on the listener, under the web config that is in force at each moment."""

import asyncio
import logging
import socket
import threading
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web

from clexporter.web.config.values import WebConfig
from clexporter.web.connections import MAX_REQUEST_BYTES, Connection, OpenConnections, too_large
from clexporter.web.gate import Gate
from clexporter.web.handshake import open_transport
from clexporter.web.responses import last

log = logging.getLogger(__name__)

_ACCEPT_RETRY_SECONDS = 0.1
_HEADERS = {
    "Cache-Control": "no-store",
    "Server": "clexporter",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Accepts connections itself, because an aiohttp site cannot change its TLS context."""

    def __init__(
        self,
        listener: socket.socket,
        config: Callable[[], WebConfig],
        routes: Callable[[web.BaseRequest], Awaitable[web.Response]],
    ) -> None:
        self._listener = listener
        self._config = config
        self._routes = routes
        self._gate = Gate()
        self._connections = OpenConnections()

    def start(self) -> None:
        """Serve from a thread until the process ends."""
        threading.Thread(target=lambda: asyncio.run(self.run()), name="web", daemon=True).start()

    async def run(self) -> None:
        server = web.Server(self._handle, handler_cancellation=True)
        handshakes: set[asyncio.Task[None]] = set()  # asyncio holds a task only weakly
        self._listener.setblocking(False)
        while True:
            try:
                client, (peer, *_) = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError as error:
                log.debug("cannot accept a connection", extra={"error": error})
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            connection = Connection(server, client, peer, self._config())
            self._connections.add(connection)
            handshakes.add(task := asyncio.create_task(open_transport(connection)))
            task.add_done_callback(handshakes.discard)
            await asyncio.sleep(0)  # a flood of connections must let the requests in

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        await asyncio.sleep(0)  # a client that pipelines must let the others in
        connection, config = request.protocol, self._config()
        assert isinstance(connection, Connection)
        self._connections.note_request(connection)
        if config.trust != connection.accepted_under.trust:
            connection.drop()  # the client reconnects, and is judged under the new config
            return web.Response(status=HTTPStatus.MISDIRECTED_REQUEST)
        response = _malformed(request, config)
        if response is None:
            response = await self._gate.refusal(config, request, connection.peer)
        if response is None:
            response = await self._routes(request)
        response.headers.extend({**_HEADERS, **config.headers})
        return response


def _malformed(request: web.BaseRequest, config: WebConfig) -> web.Response | None:
    """The refusal of a request that no route takes, whoever sends it."""
    if config.tls and request.protocol.ssl_context is None:
        return last(HTTPStatus.BAD_REQUEST, "Use https://.")
    header_bytes = sum(len(name) + len(value) for name, value in request.raw_headers)
    if len(request.raw_path) + header_bytes > MAX_REQUEST_BYTES:
        return too_large()
    if request.method not in ("GET", "HEAD"):
        return last(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET or HEAD.", {"Allow": "GET, HEAD"})
    if request.content_length or "Transfer-Encoding" in request.headers:
        return last(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Send the request without a body.")
    return None
