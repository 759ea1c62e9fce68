"""The packages in dist/, on a clean host. Debian's rpm knows nothing of the host, so --nodeps."""

import json

import pytest

from testbed.machine import Metrics, wait_for

INSTALL = {"deb": "dpkg -i /checkout/dist/*.deb", "rpm": "rpm -U --nodeps /checkout/dist/*.rpm"}
# The same version again runs the scripts of an upgrade.
UPGRADE = {"deb": INSTALL["deb"], "rpm": "rpm --reinstall --nodeps /checkout/dist/*.rpm"}
REMOVE = {"deb": "dpkg --remove clexporter", "rpm": "rpm -e clexporter"}
PACKAGED_UNIT = "lib/systemd/system/clexporter.service"
UNIT_BY_HAND = "/etc/systemd/system/clexporter.service"

CONFIGURE = """
mkdir -p /etc/clexporter /etc/systemd/system/clexporter.service.d
echo 'expect: {cards: 3}' >/etc/clexporter/config.yml
echo CLEXPORTER_NO_BENCHMARK=true >/etc/default/clexporter
printf '[Service]\\nExecStopPost=+/bin/sh -c "ls -i /opt/clexporter/bin/clexporter >/root/stop"' \
    >/etc/systemd/system/clexporter.service.d/watch.conf
"""
# As the manual of 0.2.0 has it, but with the package's Python and libraries in place of pip's.
# That release's unit needs the kernel's own boot ID, which the container hides.
BY_HAND = f"""
umount /proc/sys/kernel/random/boot_id
dpkg -x /checkout/dist/*.deb /srv
/srv/opt/clexporter/bin/python3 -m venv --without-pip /opt/clexporter
mv /srv/opt/clexporter/lib/python3.*/site-packages/* /opt/clexporter/lib/python3.*/site-packages
cp /srv/opt/clexporter/bin/clexporter /opt/clexporter/bin
ln -s /opt/clexporter/bin/clexporter /usr/local/bin/
install -D -m 644 /checkout/systemd/clexporter.sysusers /etc/sysusers.d/clexporter.conf
install -m 644 /checkout/tests/packages/unit-of-0.2.0.service {UNIT_BY_HAND}
systemd-sysusers
systemctl enable --now clexporter
"""


def scrape(debian):
    return Metrics(debian("curl -sS localhost:19738/metrics") + "\n")


def upgrade(debian, command):
    """Asserts that the daemon stopped before its files changed, and kept its state and config."""
    debian("clexporter pause --for 5h")
    daemon, program = debian.service("MainPID"), debian("ls -i /opt/clexporter/bin/clexporter")
    output = debian(command)
    assert debian("cat /root/stop") == program != debian("ls -i /opt/clexporter/bin/clexporter")
    assert debian.service("MainPID") not in (daemon, "0")
    assert debian.service("UnitFileState") == "enabled"
    record = json.loads(debian.run("clexporter check --stored --json").stdout)
    assert (record["paused"], record["expected"]) == (True, 3)
    assert "NO_BENCHMARK" in debian(f"cat /proc/{debian.service('MainPID')}/environ")
    return output


def test_installing_starts_a_service_that_proves_the_hosts_device(debian):
    assert debian.run("compgen -c python").stdout == ""
    debian(INSTALL["deb"])
    assert debian(f"stat -c %U /proc/{debian.service('MainPID')}") == "clexporter"
    wait_for(lambda: scrape(debian).value("opencl_device_state", device="cpu-0", state="healthy"))
    other_python = "PYTHONHOME=/nowhere PYTHONPATH=/srv"
    check = f"XDG_CACHE_HOME=/var/cache/clexporter {other_python} clexporter check --json"
    debian("echo 'raise SystemExit(9)' >/srv/msgspec.py")
    [device] = json.loads(debian(f"{check} --benchmark.timeout=5m"))["devices"]
    assert (device["outcome"], device["results"]["fp32"] > 0) == ("ok", True)


def test_service_and_commands_see_the_same_boot(debian):
    """Or each would take what the other has stored to be from before a reboot."""
    debian(CONFIGURE + INSTALL["deb"])
    boot_id = "/proc/sys/kernel/random/boot_id"
    in_service = f"nsenter --mount --target={debian.service('MainPID')}"
    assert debian(f"{in_service} cat {boot_id}") == debian(f"cat {boot_id}")
    for tunables in ("/proc/sys", "/proc/sys/net", "/sys"):  # the sandbox still holds
        options = debian(f"{in_service} findmnt --noheadings -o OPTIONS --target {tunables}")
        assert options.splitlines()[-1].startswith("ro,"), tunables


@pytest.mark.parametrize("kind", INSTALL)
def test_upgrade_and_removal_keep_the_state(debian, kind):
    debian(CONFIGURE + INSTALL[kind])
    assert debian.service("ActiveState") == "active"
    upgrade(debian, UPGRADE[kind])

    debian(f"systemctl disable --now clexporter; {UPGRADE[kind]}")
    assert (debian.service("ActiveState"), debian.service("UnitFileState")) == (
        "inactive",
        "disabled",
    )

    debian(f"systemctl enable --now clexporter; {REMOVE[kind]}")
    assert debian.service("ActiveState") == "inactive"
    assert not debian.has("/opt/clexporter")
    assert debian("ls /var/lib/clexporter")
    assert debian.has("/etc/clexporter/config.yml")
    if kind == "deb":
        debian("dpkg --purge clexporter; rm -r /etc/systemd/system/clexporter.service.d")
        assert debian("find / -xdev -name '*clexporter*'") == ""


@pytest.mark.parametrize(("kind", "edited"), [("deb", False), ("rpm", False), ("deb", True)])
def test_package_takes_over_an_installation_by_hand(debian, kind, edited):
    debian(CONFIGURE + BY_HAND)
    if edited:
        debian(f"echo '# ours' >>{UNIT_BY_HAND}")
    output = upgrade(debian, INSTALL[kind])
    assert debian.service("FragmentPath").endswith(UNIT_BY_HAND if edited else PACKAGED_UNIT)
    assert ("was edited" in output) == edited
    assert debian("/opt/clexporter/bin/python3 -c 'import sys; print(sys.base_prefix)'") == (
        "/opt/clexporter"
    )
    assert debian.has("/opt/clexporter-by-hand.*/pyvenv.cfg")
    assert debian.has("/etc/systemd/system/multi-user.target.wants/clexporter.service")
