"""Clients that misbehave, against the test's own daemon."""

import asyncio
import contextlib
import select

import pytest

from clexporter.web.connections import MAX_CONNECTIONS, MAX_UNSENT_BYTES, Connections
from tests.machine import wait_for
from tests.simulator import gpu
from tests.web.clients import ELSEWHERE, ask, connection, fetch, raw, request
from tests.web.site import TLS


@pytest.fixture
def crowd():
    """Opens connections that stay open until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda count, *how: [stack.enter_context(raw(*how)) for _ in range(count)]


def closed_by_daemon(clients):
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLRDHUP)
    return len(poll.poll(0))


def test_idle_and_slow_clients_make_way_for_a_scrape(machine, crowd):
    daemon = machine.serve("--no-benchmark")
    clients = []
    for sent in (b"", b"GET /metr", request("/-/healthy")):
        clients += crowd(MAX_CONNECTIONS, daemon, sent)
        assert fetch(daemon).status == 200
    wait_for(lambda: closed_by_daemon(clients) >= len(clients) - MAX_CONNECTIONS)
    assert "Traceback" not in daemon.log


def test_crowd_from_elsewhere_cannot_oust_a_scrapers_connection(machine, crowd):
    daemon = machine.serve("--no-benchmark")
    with connection(daemon) as scraper:
        assert ask(scraper).status == 200
        clients = crowd(2 * MAX_CONNECTIONS, daemon, b"", ELSEWHERE)
        wait_for(lambda: closed_by_daemon(clients) > MAX_CONNECTIONS)
        assert ask(scraper).status == 200


def test_stalled_handshakes_make_way_for_a_scrape(serve, site, crowd):
    daemon = serve(tls_server_config=TLS)
    crowd(2 * MAX_CONNECTIONS, daemon, b"\x16\x03\x01")
    assert fetch(daemon, tls=site.client()).status == 200


def test_clients_that_never_read_do_not_hold_up_a_scrape(machine, crowd):
    machine.add_driver("acme", *(gpu(bus) for bus in range(1, 65)))
    daemon = machine.serve("--no-benchmark")
    wait_for(lambda: fetch(daemon, "/-/ready").status == 200)
    clients = crowd(8, daemon, request() * 1000)
    wait_for(lambda: closed_by_daemon(clients))
    assert fetch(daemon).status == 200
    assert "Traceback" not in daemon.log


def test_untaken_answers_are_bounded_at_the_cost_of_who_holds_most():
    async def dropped(*peers):
        connections = Connections()

        async def stall():
            with connections.sending(MAX_UNSENT_BYTES // 3):
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(stall()) for _ in peers]
        for task, peer in zip(tasks, peers, strict=True):
            connections.add(task, peer)
        await asyncio.sleep(0)
        return [index for index, task in enumerate(tasks) if task.cancelling()]

    assert asyncio.run(dropped("scraper", "hog", "hog", "hog", "hog")) == [1, 2]
