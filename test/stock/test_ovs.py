# SPDX-License-Identifier: BSD-3-Clause
"""Open vSwitch, with every file and socket of its own in a private directory."""

import functools
import os
import re
import tempfile
from pathlib import Path

import pytest

from .program import Program, device, driver, no_hugepages, run, wait_until
from .wire import tcp_connection, transfer

ROOT = Path(os.environ["RDMAPMD_UNPACKED"])


@pytest.fixture
def directory(monkeypatch):
    with tempfile.TemporaryDirectory() as path:
        for name in ("RUN", "DB", "LOG", "SYSCONF"):
            monkeypatch.setenv(f"OVS_{name}DIR", path)
        yield Path(path)


@pytest.fixture
def vsctl(directory):
    database, socket = directory / "conf.db", directory / "db.sock"
    run("ovsdb-tool", "create", database, ROOT / "usr/share/openvswitch/vswitch.ovsschema")
    with Program("ovsdb-server", database, f"--remote=punix:{socket}", "-vsyslog:off"):
        wait_until(socket.exists, "the database")
        yield lambda *words: run(
            ROOT / "usr/bin/ovs-vsctl", f"--db=unix:{socket}", "--retry", "--no-syslog", *words
        ).strip()


def assert_offloaded(appctl, near, far):
    """The NIC marks frames for their datapath flows, so that the switch need not classify them."""

    def offloaded():
        return appctl("dpctl/dump-flows", "type=partially-offloaded")

    def marked():
        return sum(map(int, re.findall(r"phwol hits: (\d+)", appctl("dpif-netdev/pmd-stats-show"))))

    def marks_both_ways():
        before = marked()
        near.ping(far.address)
        return marked() >= before + 10

    # A thread of the switch makes and removes rules in its own time. The list of flows shows a
    # rule before the switch knows its mark, and also while it waits to be removed.
    wait_until(marks_both_ways, "marks on five requests and their replies")
    wait_until(lambda: offloaded().count("eth_type(0x0800)") >= 2, "a rule for each direction")


def purge(appctl):
    def purged():
        """A late frame brings its flow back."""
        appctl("revalidator/purge")
        return not appctl("dpctl/dump-flows", "type=partially-offloaded")

    wait_until(purged, "the rules' removal")


# Each makes the switch stop a port that has rules, and destroy those rules afterwards.
CHANGES = [
    ("Interface", "p0", "mtu_request=2000"),
    ("Open_vSwitch", ".", f"other_config:pmd-cpu-mask={1 << max(os.sched_getaffinity(0)):x}"),
    ("Interface", "p0", "options:n_rxq=2"),
]


def test_hosts_talk_through_an_offloaded_bridge_while_it_is_changed(directory, vsctl, host):
    near, far = host(0), host(1)
    eal = " ".join([*no_hugepages(384), "--legacy-mem", *driver()])
    settings = ("other_config:dpdk-init=true", f'other_config:dpdk-extra="{eal}"')
    settings += ("other_config:hw-offload=true", "other_config:max-idle=600000")
    settings += ("other_config:per-port-memory=true",)
    vsctl("--no-wait", "init", "--", "set", "Open_vSwitch", ".", *settings)
    switch = ROOT / "usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
    control = directory / "switch.ctl"
    appctl = functools.partial(run, "ovs-appctl", "-t", control)
    options = (f"--unixctl={control}", "--disable-system", "-vsyslog:off")
    with Program(switch, f"unix:{directory}/db.sock", *options) as daemon:
        daemon.expect("DPDK Enabled - initialized")
        vsctl("add-br", "br0", "--", "set", "Bridge", "br0", "datapath_type=netdev")
        for port in (0, 1):
            settings = ("type=dpdk", f'options:dpdk-devargs="{device(port)}"')
            vsctl("add-port", "br0", f"p{port}", "--", "set", "Interface", f"p{port}", *settings)
            assert vsctl("get", "Interface", f"p{port}", "error") == "[]", daemon.output
        near.ping(far.address)
        far.ping(near.address, size=1472)
        with tcp_connection(near.socket(), far.socket(), far.address) as connection:
            transfer(*connection, 1 << 18)
        assert_offloaded(appctl, near, far)
        for change in CHANGES:
            vsctl("set", *change)
            near.ping(far.address)
            purge(appctl)
            near.ping(far.address)
            assert_offloaded(appctl, near, far)
        assert vsctl("get", "Interface", "p0", "mtu") == "2000"
        assert "rte_flow_destroy failed" not in daemon.output
        vsctl("del-br", "br0")
        appctl("exit")
        daemon.wait()
