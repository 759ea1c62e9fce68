"""An HTTP/1.1 server in which no client can keep another waiting.

Thread pools give each slow client a thread, and a handful of them then starves every scrape. Here a
connection costs only its socket, and the one that has been quiet for longest makes room.
"""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus

import h11

from clexporter.web.http import Request, Response, plain

MAX_CONNECTIONS = 256
MAX_REQUEST_BYTES = 16 * 1024
IDLE_SECONDS = 300
EXCHANGE_SECONDS = 30
_LINGER_SECONDS = 1

_TOO_LARGE = plain(
    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, f"A request may have {MAX_REQUEST_BYTES} bytes."
)


class _Refusal(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class Server:
    def __init__(self, listener: socket.socket, routes: Callable[[Request], Response]) -> None:
        self._listener = listener
        self._routes = routes
        self._connections: dict[asyncio.StreamWriter, None] = {}
        """The least recently served comes first."""

    def start(self) -> None:
        """Serve until the process ends."""
        threading.Thread(target=lambda: asyncio.run(self._serve()), name="web", daemon=True).start()

    async def _serve(self) -> None:
        server = await asyncio.start_server(
            self._connection, sock=self._listener, limit=MAX_REQUEST_BYTES
        )
        # asyncio has cut the queue to what it accepts at a time, which a burst overflows.
        self._listener.listen(socket.SOMAXCONN)
        await server.serve_forever()

    async def _connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            self._drop(next(iter(self._connections)))
        self._connections[writer] = None
        writer.transport.set_write_buffer_limits(0)  # so that `drain` means sent
        try:
            with contextlib.suppress(OSError):  # a client that left, or ran out of time
                writer.get_extra_info("socket").setsockopt(
                    socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
                )
                await self._converse(reader, writer)
        finally:
            self._drop(writer)

    def _drop(self, writer: asyncio.StreamWriter) -> None:
        self._connections.pop(writer, None)
        writer.transport.abort()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        protocol = h11.Connection(h11.SERVER, max_incomplete_event_size=MAX_REQUEST_BYTES)
        while writer in self._connections:
            try:
                head = await _read_request(protocol, reader)
            except _Refusal as refusal:
                await _send(protocol, writer, refusal.response, closing=True)
                return await _linger(reader)
            if head is None or writer not in self._connections:
                return None
            self._connections[writer] = self._connections.pop(writer)
            request = Request(
                head.target.decode("latin-1").partition("?")[0],
                {name.decode(): value.decode("latin-1") for name, value in head.headers},
            )
            await _send(protocol, writer, self._routes(request), with_body=head.method != b"HEAD")
            if protocol.our_state is not h11.DONE:
                return None
            protocol.start_next_cycle()
            await asyncio.sleep(0)  # a client that pipelines must let the others in
        return None


async def _read_request(
    protocol: h11.Connection, reader: asyncio.StreamReader
) -> h11.Request | None:
    received = 0
    try:
        async with asyncio.timeout(IDLE_SECONDS) as timeout:
            while (event := protocol.next_event()) is h11.NEED_DATA:
                if received >= MAX_REQUEST_BYTES:
                    raise _Refusal(_TOO_LARGE)
                data = await reader.read(MAX_REQUEST_BYTES - received)
                if not received:
                    timeout.reschedule(asyncio.get_running_loop().time() + EXCHANGE_SECONDS)
                received += len(data)
                protocol.receive_data(data)
        if not isinstance(event, h11.Request):
            return None
        if event.method not in (b"GET", b"HEAD"):
            allowed = {"Allow": "GET, HEAD"}
            raise _Refusal(plain(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET or HEAD.", allowed))
        if not isinstance(protocol.next_event(), h11.EndOfMessage):
            raise _Refusal(plain(HTTPStatus(413), "Send the request without a body."))
    except h11.RemoteProtocolError as error:
        status = HTTPStatus(error.error_status_hint)
        raise _Refusal(plain(status, "The request is not valid HTTP/1.1, or too large.")) from None
    return event


async def _send(
    protocol: h11.Connection,
    writer: asyncio.StreamWriter,
    response: Response,
    *,
    with_body: bool = True,
    closing: bool = False,
) -> None:
    headers = {
        "Content-Type": response.content_type,
        "Content-Length": str(len(response.body)),
        "X-Content-Type-Options": "nosniff",
        **response.headers,
        **({"Connection": "close"} if closing else {}),
    }
    status = response.status
    head = h11.Response(status_code=status, reason=status.phrase, headers=list(headers.items()))
    parts = [protocol.send(head)]
    with contextlib.suppress(h11.LocalProtocolError):  # a refused HEAD request takes no body
        parts += [protocol.send(h11.Data(response.body))] if with_body else []
        parts += [protocol.send(h11.EndOfMessage())]
    writer.write(b"".join(parts))
    async with asyncio.timeout(EXCHANGE_SECONDS):
        await writer.drain()


async def _linger(reader: asyncio.StreamReader) -> None:
    """Closing with unread input resets the connection, and the client would lose the refusal."""
    async with asyncio.timeout(_LINGER_SECONDS):
        while await reader.read(MAX_REQUEST_BYTES):
            await asyncio.sleep(0.001)
