import pytest

from clexporter.worker.probes.deep.host_memory import available_bytes

MEMINFO = {"proc/meminfo": "MemTotal:  9000 kB\nMemFree:  1 kB\nMemAvailable:    8000 kB\n"}
POD = {
    "proc/self/cgroup": "0::/pod/container\n",
    "sys/fs/cgroup/pod/container/memory.max": "max\n",
    "sys/fs/cgroup/pod/container/memory.current": "100\n",
    "sys/fs/cgroup/pod/memory.max": "5000\n",
    "sys/fs/cgroup/pod/memory.current": "1000\n",
}
OLD_CONTAINER = {  # its own group is mounted as the root
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
}


@pytest.mark.parametrize(
    ("files", "available"),
    [
        ({}, None),
        (MEMINFO, 8000 * 1024),
        (MEMINFO | POD, 4000),
        (MEMINFO | POD | {"sys/fs/cgroup/pod/memory.current": "6000\n"}, 0),
        (MEMINFO | OLD_CONTAINER, 2000),
    ],
)
def test_tightest_limit_decides(tmp_path, files, available):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_bytes(tmp_path) == available
