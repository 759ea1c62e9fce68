"""A client's connection, and the limits on what clients can hold."""

import asyncio
import contextlib
import logging
import socket
from collections import Counter
from http import HTTPStatus

from aiohttp import web
from aiohttp.http_exceptions import LineTooLong

from clexporter.web.config.values import WebConfig
from clexporter.web.responses import last

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 64
MAX_REQUEST_BYTES = 16 * 1024
MAX_UNANSWERED_BYTES = 64 * 1024
IDLE_SECONDS = 300
_LINGER_SECONDS = 1


def too_large() -> web.Response:
    text = f"A request may have {MAX_REQUEST_BYTES} bytes."
    return last(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, text)


class Connection(web.RequestHandler):
    """aiohttp's protocol for one client, with the web config under which it was accepted."""

    def __init__(
        self, server: web.Server, client: socket.socket, peer: str, accepted_under: WebConfig
    ) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # aiohttp documents None as "no log"
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
            lingering_time=_LINGER_SECONDS,
            max_line_size=MAX_REQUEST_BYTES,
            max_field_size=MAX_REQUEST_BYTES,
        )
        self.socket = client
        self.peer = peer
        self.accepted_under = accepted_under
        self.unanswered_bytes = 0

    def drop(self) -> None:
        """End it at once, even in a handshake or with an answer that the client does not take."""
        with contextlib.suppress(OSError):  # the client has already left
            self.socket.shutdown(socket.SHUT_RDWR)
        self.force_close()

    def data_received(self, data: bytes) -> None:
        # aiohttp limits each header and the number of requests in line, but not their sum.
        self.unanswered_bytes += len(data)
        if self.unanswered_bytes > MAX_UNANSWERED_BYTES:
            self.drop()
        else:
            super().data_received(data)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = HTTPStatus.INTERNAL_SERVER_ERROR,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """Answer a bad request without logging it, since aiohttp's message quotes its headers."""
        if isinstance(exc, LineTooLong):
            return too_large()
        if status == HTTPStatus.BAD_REQUEST:
            return last(HTTPStatus.BAD_REQUEST, "The request is not valid HTTP/1.1.")
        log.error("cannot answer", exc_info=exc, extra={"path": request.path})
        return last(HTTPStatus.INTERNAL_SERVER_ERROR, "This is a bug. The log has details.")


class OpenConnections:
    """Keeps at most MAX_CONNECTIONS. The address that holds the most makes way for a new one."""

    def __init__(self) -> None:
        self._least_recently_served_first: list[Connection] = []

    def add(self, connection: Connection) -> None:
        held = [each for each in self._least_recently_served_first if each.socket.fileno() >= 0]
        if len(held) >= MAX_CONNECTIONS:
            counts = Counter(each.peer for each in held)
            oldest_of_greediest = max(held, key=lambda each: counts[each.peer])
            held.remove(oldest_of_greediest)
            oldest_of_greediest.drop()
        self._least_recently_served_first = [*held, connection]

    def note_request(self, connection: Connection) -> None:
        connection.unanswered_bytes = 0
        self._least_recently_served_first.sort(key=lambda each: each is connection)
