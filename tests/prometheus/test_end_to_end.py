"""From a simulated driver, through the daemon, to a real Prometheus and Alertmanager."""

from tests.machine import wait_for
from tests.prometheus.servers import job, prometheus
from tests.simulator import gpu

CARD = "0000:17:00.0"


def test_query_returns_the_figure_that_the_benchmark_measured(machine, tmp_path):
    machine.add_driver("acme", gpu())
    daemon = machine.serve()
    name = "opencl_benchmark_operations_per_second"
    with prometheus(tmp_path, {"scrape_configs": [job(daemon.port)]}) as server:
        [sample] = wait_for(lambda: server.query(f'{name}{{device="{CARD}", test="fp32"}}'))
    assert sample.value == daemon.metrics().value(name, device=CARD, test="fp32") > 0
