"""A server in which no client can keep another waiting.

Thread pools give each slow client a thread, and a handful of them then starves every scrape. Here a
connection costs only its socket.
"""

import asyncio
import contextlib
import logging
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from clexporter.web.channel import Channel, PlainChannel, TlsChannel
from clexporter.web.connections import Connections
from clexporter.web.exchange import EXCHANGE_SECONDS, Exchange
from clexporter.web.gate import Gate
from clexporter.web.http import Refusal, Request, Response, plain
from clexporter.web.policy import Policy

log = logging.getLogger(__name__)

_ACCEPTS_PER_TURN = 8
_ACCEPT_RETRY_SECONDS = 0.1


class Server:
    def __init__(
        self,
        listener: socket.socket,
        policy: Callable[[], Policy],
        routes: Callable[[Request], Awaitable[Response]],
    ) -> None:
        self._listener = listener
        self._policy = policy
        self._routes = routes
        self._gate = Gate()
        self._connections = Connections()

    def start(self) -> None:
        """Serve until the process ends."""
        threading.Thread(target=lambda: asyncio.run(self._serve()), name="web", daemon=True).start()

    async def _serve(self) -> None:
        self._listener.setblocking(False)
        while True:
            for _ in range(_ACCEPTS_PER_TURN):
                await self._accept()
            await asyncio.sleep(0)  # those just accepted are heard before others can oust them

    async def _accept(self) -> None:
        try:
            client, (peer, *_) = await asyncio.get_running_loop().sock_accept(self._listener)
        except OSError as error:
            log.debug("cannot accept a connection", extra={"error": error})
            await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
            return
        task = asyncio.create_task(self._connection(client, peer))
        task.add_done_callback(lambda task: client.close())
        self._connections.add(task, peer)

    async def _connection(self, client: socket.socket, peer: str) -> None:
        with contextlib.suppress(OSError):  # a client that left, or ran out of time
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            policy, wire = self._policy(), PlainChannel(client)
            channel = await _secure(wire, policy.tls.context, peer) if policy.tls else wire
            if channel:
                await self._converse(channel, peer, policy)
            async with asyncio.timeout(EXCHANGE_SECONDS):
                await (channel or wire).finish()

    async def _converse(self, channel: Channel, peer: str, admitted_under: Policy) -> None:
        exchange, policy = Exchange(channel), admitted_under
        while True:
            try:
                if not (request := await exchange.read()):
                    return
                policy = self._policy()
                if policy.trust != admitted_under.trust:
                    return  # the client reconnects, and is judged anew
                await self._gate.admit(policy, request, peer, channel.client_names)
                response = await self._answer(request)
            except Refusal as refusal:
                response = refusal.response
            with self._connections.sending(len(response.body)):
                await exchange.write(response, policy.headers)
            del response  # or each idle connection would keep its last answer

    async def _answer(self, request: Request) -> Response:
        try:
            return await self._routes(request)
        except Exception:
            log.exception("cannot answer", extra={"path": request.path})
            return plain(HTTPStatus.INTERNAL_SERVER_ERROR, "This is a bug. The log has details.")


async def _secure(wire: PlainChannel, context: ssl.SSLContext, peer: str) -> TlsChannel | None:
    channel = TlsChannel(wire, context)
    async with asyncio.timeout(EXCHANGE_SECONDS):
        try:
            await channel.handshake()
        except ssl.SSLError as error:
            log.debug("TLS handshake failed", extra={"peer": peer, "error": error})
            if error.reason == "HTTP_REQUEST":
                await Exchange(wire).write(plain(HTTPStatus.BAD_REQUEST, "Use https://."), {})
            return None
    return channel
