import asyncio
import socket
from http import HTTPStatus

import pytest

from clexporter.web import exchange
from clexporter.web.channel import PlainChannel
from clexporter.web.http import Response
from tests.web.clients import request


@pytest.mark.parametrize(
    ("sent", "answer_bytes", "limit"),
    [
        pytest.param(b"", 0, "IDLE_SECONDS", id="says nothing"),
        pytest.param(b"GET /metr", 0, "EXCHANGE_SECONDS", id="stops halfway"),
        pytest.param(request() + b"GET", 0, "EXCHANGE_SECONDS", id="stops in its second request"),
        pytest.param(request(), 16 << 20, "EXCHANGE_SECONDS", id="takes no answer"),
    ],
)
def test_stalled_client_runs_out_of_time(monkeypatch, sent, answer_bytes, limit):
    async def converse(server):
        while await server.read():
            await server.write(Response(HTTPStatus.OK, bytes(answer_bytes)), {})

    async def ending(server):
        task = asyncio.create_task(converse(server))
        await asyncio.wait([task], timeout=20)
        return task.exception()

    monkeypatch.setattr(exchange, limit, 0.01)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        theirs.sendall(sent)
        assert isinstance(asyncio.run(ending(exchange.Exchange(PlainChannel(ours)))), TimeoutError)
