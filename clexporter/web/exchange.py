"""HTTP/1.1 on one connection, within limits of size and time."""

import asyncio
import re
from collections.abc import Mapping
from http import HTTPStatus

import h11

from clexporter.web.channel import Channel
from clexporter.web.http import Refusal, Request, Response

MAX_REQUEST_BYTES = 16 * 1024
IDLE_SECONDS = 300
EXCHANGE_SECONDS = 30

_ORIGIN = re.compile(r"^https?://[^/]*")  # as sent through a proxy


class Exchange:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._protocol = h11.Connection(h11.SERVER, max_incomplete_event_size=MAX_REQUEST_BYTES)
        self._wants_body = True

    async def read(self) -> Request | None:
        """The next request, unless the conversation is over. Raises Refusal for a bad one."""
        if self._protocol.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self._protocol.start_next_cycle()
            await asyncio.sleep(0)  # a client that pipelines must let the others in
        if self._protocol.our_state is not h11.IDLE:
            return None
        try:
            head = await self._read_head()
            return self._request(head) if head else None
        except h11.RemoteProtocolError:
            raise Refusal(HTTPStatus.BAD_REQUEST, "The request is not valid HTTP/1.1.") from None

    async def write(self, response: Response, common_headers: Mapping[str, str]) -> None:
        headers = [
            ("Content-Type", response.content_type),
            ("Content-Length", str(len(response.body))),
            ("Cache-Control", "no-store"),
            *{"X-Content-Type-Options": "nosniff", **common_headers}.items(),
            *response.headers.items(),
        ]
        if self._protocol.their_state is not h11.DONE:
            headers.append(("Connection", "close"))
        status = response.status
        head = h11.Response(status_code=status, reason=status.phrase, headers=headers)
        data = self._protocol.send(head)
        data += self._protocol.send(h11.Data(response.body if self._wants_body else b""))
        data += self._protocol.send(h11.EndOfMessage())
        async with asyncio.timeout(EXCHANGE_SECONDS):
            await self._channel.send(data)

    async def _read_head(self) -> h11.Request | None:
        self._wants_body = True
        received = len(self._protocol.trailing_data[0])
        async with asyncio.timeout(EXCHANGE_SECONDS if received else IDLE_SECONDS) as timeout:
            while (event := self._protocol.next_event()) is h11.NEED_DATA:
                if received >= MAX_REQUEST_BYTES:
                    raise Refusal(
                        HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                        f"A request may have {MAX_REQUEST_BYTES} bytes.",
                    )
                data = await self._channel.receive(MAX_REQUEST_BYTES - received)
                if not received:
                    timeout.reschedule(asyncio.get_running_loop().time() + EXCHANGE_SECONDS)
                received += len(data)
                self._protocol.receive_data(data)
        return event if isinstance(event, h11.Request) else None

    def _request(self, head: h11.Request) -> Request:
        self._wants_body = head.method != b"HEAD"
        if head.method not in (b"GET", b"HEAD"):
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET or HEAD.", {"Allow": "GET, HEAD"})
        if not isinstance(self._protocol.next_event(), h11.EndOfMessage):
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Send the request without a body.")
        headers: dict[str, str] = {}
        for raw_name, raw_value in head.headers:
            name, value = raw_name.decode(), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return Request(_ORIGIN.sub("", head.target.decode("latin-1")).partition("?")[0], headers)
