# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's bonding driver and its telemetry client."""

import json

from .frames import assorted, port_mac, swap_macs
from .program import DPDK_RELEASE, device_name, inject, no_hugepages, ports, telemetry, wait_until
from .testpmd import Testpmd, passed

ROUND_ROBIN, ACTIVE_BACKUP = 0, 1
MEMBER = "member" if DPDK_RELEASE >= (23, 11) else "slave"
BOTH_ACTIVE = f"Active {MEMBER.capitalize()}s (2)"


def bond(mode):
    members = ",".join(f"{MEMBER}={device_name(port)}" for port in (0, 1))
    devices = [*ports(0, 1), f"--vdev=net_bonding0,mode={mode},{members},primary={device_name(0)}"]
    return Testpmd("--portmask=4", "--port-topology=loop", devices=devices)


def await_members(testpmd, text):
    wait_until(lambda: text in testpmd.ask("show bonding config 2"), text)


def test_a_round_robin_bond_uses_both_ports(wires):
    frames = assorted(port_mac(0))
    with bond(ROUND_ROBIN) as testpmd, testpmd.forwarding("macswap"):
        await_members(testpmd, BOTH_ACTIVE)
        # Port 1 has taken the bond's address, which is port 0's.
        testpmd.do("set promisc all off")
        for wire in wires:
            wire.send(frames)
            returned = wires[0].receive(20) + wires[1].receive(20)
            assert sorted(map(swap_macs, returned)) == sorted(frames)


def test_an_active_backup_bond_fails_over(wires):
    frames = assorted(port_mac(0))
    with bond(ACTIVE_BACKUP) as testpmd, testpmd.forwarding("macswap"):
        await_members(testpmd, BOTH_ACTIVE)
        testpmd.do("set promisc all off")
        for fault, port in [(None, 0), ("link-down", 1), ("link-up", 0)]:
            if fault:
                inject(f"{fault},port=0")
            await_members(testpmd, f"Primary: [{port}]")
            wait_until(lambda p=port: testpmd.info(p)["MAC address"].lower() == port_mac(0), "MAC")
            wires[port].send(frames)
            assert wires[port].receive(len(frames)) == list(map(swap_macs, frames))


def test_the_telemetry_client_reads_the_port_and_its_regions(wires):
    with Testpmd(memory=no_hugepages(prefix="telemetry")) as testpmd:
        with testpmd.forwarding():
            assert passed(wires, assorted()) == assorted()
        questions = [
            "/ethdev/stats,0",
            "/ethdev/xstats,1",
            "/rdmapmd/regions,0",
            "/rdmapmd/mp2mr,1,0",
        ]
        stats, xstats, regions, table = telemetry("telemetry", *questions)
    assert stats["ipackets"] == xstats["tx_good_packets"] == 41
    assert xstats["tx_q0_mp2mr_misses"] == 1
    assert "mb_pool_0" in json.dumps(regions) and "mb_pool_0" in json.dumps(table)
