import socket

import pytest

from tests.web.clients import fetch


def _has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


V4, V6 = "127.0.0.1", "::1"
REACHABLE_AT = {":0": [V4], "0.0.0.0:0": [V4], "localhost:0": [V4]}
if _has_ipv6():
    REACHABLE_AT |= {":0": [V4, V6], "[::]:0": [V4, V6], "[::1]:0": [V6]}


@pytest.mark.parametrize(("address", "reachable"), REACHABLE_AT.items())
def test_address_is_reachable_as_it_says(machine, address, reachable):
    daemon = machine.serve("--no-benchmark", address=address)
    for host in reachable:
        assert fetch(daemon, host=host).status == 200


def test_taken_port_gets_one_line_and_exit_2(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        ended = machine.run(f"--web.listen-address={address}")
    assert ended.returncode == 2
    assert ended.stderr == (
        f"clexporter: cannot listen on {address}: the address is in use."
        " Choose another with --web.listen-address.\n"
    )


def test_restart_takes_the_same_port_at_once(machine):
    first = machine.serve("--no-benchmark")
    fetch(first, headers={"Connection": "close"})
    assert first.stop() == 0
    assert fetch(machine.serve("--no-benchmark", address=f"127.0.0.1:{first.port}")).status == 200
