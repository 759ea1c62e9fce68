from tests.simulator import gpu

CARD = "0000:17:00.0"


def test_first_probe_runs_at_start_up(machine):
    machine.add_driver("acme", gpu())
    metrics = machine.serve().wait_for(lambda metrics: metrics.runs(CARD))
    assert metrics.value("opencl_benchmark_operations_per_second", device=CARD, test="fp32") > 0
