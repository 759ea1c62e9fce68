"""A client's socket, with or without TLS.

asyncio's streams read ahead, and its TLS transport holds 256 KiB for each connection, so that a few
dozen idle clients would double the daemon's memory. These read only what is asked for.
"""

import asyncio
import contextlib
import ipaddress
import socket
import ssl
from collections.abc import Callable
from typing import Any, TypeVar

_RECORD_BYTES = 16 * 1024
_LINGER_SECONDS = 1

_Result = TypeVar("_Result")


class PlainChannel:
    client_names: frozenset[str] = frozenset()

    def __init__(self, client: socket.socket) -> None:
        self._socket = client

    async def receive(self, limit: int) -> bytes:
        await asyncio.sleep(0)  # sock_recv lets no other client in while this one has more to say
        return await asyncio.get_running_loop().sock_recv(self._socket, limit)

    async def send(self, data: bytes) -> None:
        await asyncio.get_running_loop().sock_sendall(self._socket, data)

    async def finish(self) -> None:
        """Closing with unread input resets the connection, and the client may lose the answer."""
        self._socket.shutdown(socket.SHUT_WR)
        async with asyncio.timeout(_LINGER_SECONDS):
            while await self.receive(_RECORD_BYTES):
                pass


class TlsChannel:
    def __init__(self, wire: PlainChannel, context: ssl.SSLContext) -> None:
        self._wire = wire
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    @property
    def client_names(self) -> frozenset[str]:
        """The subject alternative names in the client's verified certificate."""
        certificate: dict[str, Any] = self._tls.getpeercert() or {}
        names = set()
        for kind, name in certificate.get("subjectAltName", ()):
            if kind in ("DNS", "email", "URI"):
                names.add(name)
            elif kind == "IP Address":
                with contextlib.suppress(ValueError):
                    names.add(str(ipaddress.ip_address(name.strip())))
        return frozenset(names)

    async def handshake(self) -> None:
        try:
            await self._complete(self._tls.do_handshake)
        except ssl.SSLError:
            await self._flush()  # the alert that tells the client why
            raise

    async def receive(self, limit: int) -> bytes:
        return await self._complete(lambda: self._tls.read(limit))

    async def send(self, data: bytes) -> None:
        for start in range(0, len(data), _RECORD_BYTES):
            self._tls.write(data[start : start + _RECORD_BYTES])
            await self._flush()

    async def finish(self) -> None:
        with contextlib.suppress(ssl.SSLError):  # it asks to hear the client's goodbye too
            self._tls.unwrap()
        await self._flush()
        await self._wire.finish()

    async def _complete(self, operation: Callable[[], _Result]) -> _Result:
        while True:
            try:
                return operation()
            except ssl.SSLWantReadError:
                await self._flush()
            if data := await self._wire.receive(_RECORD_BYTES):
                self._incoming.write(data)
            else:
                raise ConnectionResetError("the client left")

    async def _flush(self) -> None:
        if self._outgoing.pending:
            await self._wire.send(self._outgoing.read())


Channel = PlainChannel | TlsChannel
