from tests.hardware import KernelLog, Nvml
from tests.machine import is_running, wait_for
from tests.simulator import nvidia_gpu


def test_fatal_line_shows_while_nvml_hangs_and_an_unreadable_log_shows_too(machine):
    nvml = Nvml(machine)
    card = nvml.add(bus=0x3B)
    machine.add_driver("nvidia", nvidia_gpu(0x3B))
    # The sensor worker is not given up on within the test, so nothing can wait for it unnoticed.
    daemon = machine.serve("--no-benchmark", "--sensors.interval=300ms", "--inventory.timeout=1h")
    daemon.wait_for(lambda m: m.value("clexporter_source_up", source="kernel_log") == 0)
    log = KernelLog(machine)
    daemon.wait_for(lambda m: m.value("clexporter_source_up", source="kernel_log") == 1)

    card.fail("hang")
    calls = len(nvml.calls())
    worker = wait_for(lambda: [c.pid for c in nvml.calls()[calls:] if c.subject == card.address])[
        -1
    ]
    log.xid(card.address, 119)
    metrics = daemon.wait_for(lambda m: m.state(card.address) == "failed")
    assert is_running(worker)
    assert metrics.faults(card.address) == {"reset_required", "xid"}
    assert metrics.raised("opencl_device_action_info", "action") == {"reset"}
