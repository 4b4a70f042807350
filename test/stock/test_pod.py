# SPDX-License-Identifier: BSD-3-Clause
"""Stock testpmd in a restricted pod: a virtual function, named by its PCI address.

The model has no hw_counters here and a locked-memory limit of 64 KiB, and $RDMAPMD_TEST_VF says
whether the function is trusted.
"""

import os
import re
from pathlib import Path

import pytest

from .frames import STRANGER, assorted, port_mac, udp
from .program import driver, run
from .testpmd import Testpmd, passed

DEVICES = driver() + [f"--vdev=net_rdmapmd{port},pci=0000:af:00.{port}" for port in (0, 1)]
CAP_NET_RAW, CAP_IPC_LOCK = 13, 14


def with_only(*capabilities):
    kept = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set={kept}"]


class TestLeastPrivilege:
    @pytest.fixture(scope="class")
    def testpmd(self):
        wrapper = with_only("net_raw", "ipc_lock")
        with Testpmd("--mlockall", devices=DEVICES, wrapper=wrapper) as testpmd:
            status = Path(f"/proc/{testpmd.process.pid}/status").read_text()
            held = int(re.search(r"CapEff:\s(\w+)", status)[1], 16)
            assert held == 1 << CAP_NET_RAW | 1 << CAP_IPC_LOCK
            yield testpmd

    def test_it_forwards_and_counts(self, testpmd, wires):
        with testpmd.forwarding():
            for port, way in enumerate([wires, wires[::-1]]):
                frames = assorted(port_mac(port))
                assert passed(way, frames) == frames
        for port in (0, 1):
            assert testpmd.xstats(port)["rx_good_packets"] == len(frames) + 1

    def test_only_a_trusted_function_is_promiscuous(self, testpmd, wires):
        frames = [udp(dst=STRANGER)]
        trusted = os.environ["RDMAPMD_TEST_VF"] == "trusted"
        with testpmd.forwarding():
            assert passed(wires, frames) == (frames if trusted else [])

    def test_settings_that_change_nothing_succeed(self, testpmd):
        testpmd.do("port config mtu 0 1500", "set link-up port 0")
        testpmd.do("port stop all", "port config all rxd 512", "port start all")

    @pytest.mark.parametrize("command", ["port config mtu 0 1400", "set link-down port 0"])
    def test_a_real_change_names_the_missing_capability(self, testpmd, command):
        assert "CAP_NET_ADMIN" in testpmd.ask(command)
        assert re.search(r"\bUP\b.* mtu 1500 ", run("ip", "link", "show", "sim0"))


@pytest.mark.parametrize("held, named", [("ipc_lock", "CAP_NET_RAW"), ("net_raw", "CAP_IPC_LOCK")])
def test_each_of_the_two_capabilities_is_needed(held, named):
    testpmd = Testpmd(devices=DEVICES, wrapper=with_only(held))
    try:
        testpmd.expect(f"net_rdmapmd0: .*{named}")
    finally:
        testpmd.__exit__(True)
