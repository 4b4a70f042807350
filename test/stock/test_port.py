# SPDX-License-Identifier: BSD-3-Clause
"""Stock testpmd: port control, filters, queues and statistics."""

import re
from pathlib import Path

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Dot1Q

from .frames import BROADCAST, STRANGER, assorted, ether, fill, ipv4, port_mac, udp
from .program import device, device_name, inject, run, wait_until
from .testpmd import Testpmd, passed

EXTRA = "02:00:00:00:12:34"
GROUP = "01:00:5e:00:00:42"
OTHER_GROUP = "01:00:5e:00:00:43"
DESTINATIONS = [port_mac(0), EXTRA, STRANGER, GROUP, OTHER_GROUP, BROADCAST]
ALWAYS = {port_mac(0), BROADCAST}


def accepted(wires):
    """The destinations that port 0 takes. Each frame must come through once."""
    frames = {udp(dst=address): address for address in DESTINATIONS}
    found = [frames[frame] for frame in passed(wires, frames)]
    assert len(found) == len(set(found))
    return set(found)


def tagged(vlan, dst=None):
    return fill(ether(dst) / Dot1Q(vlan=vlan) / ipv4() / UDP(), 100)


def kernel_mtu(port):
    return int(Path(f"/sys/class/net/sim{port}/mtu").read_text())


def assert_forwards(testpmd, wires):
    frames = assorted()
    with testpmd.forwarding():
        assert passed(wires, frames) == frames
        assert passed(wires[::-1], frames) == frames


class TestFilters:
    @pytest.fixture(autouse=True)
    def not_promiscuous(self, testpmd):
        testpmd.change("set promisc 0 off", undo="set promisc 0 on")

    def test_promiscuous_mode_changes_while_forwarding(self, testpmd, wires):
        with testpmd.forwarding():
            assert accepted(wires) == ALWAYS
            testpmd.do("set promisc 0 on")
            assert accepted(wires) == set(DESTINATIONS)
            testpmd.do("set promisc 0 off")
            assert accepted(wires) == ALWAYS

    def test_all_multicast_takes_every_group_and_no_unicast(self, testpmd, wires):
        with testpmd.forwarding():
            testpmd.do("set allmulti 0 on")
            assert accepted(wires) == ALWAYS | {GROUP, OTHER_GROUP}
            testpmd.do("set allmulti 0 off")
            assert accepted(wires) == ALWAYS

    @pytest.mark.parametrize("table, address", [("mac_addr", EXTRA), ("mcast_addr", GROUP)])
    def test_an_address_is_taken_until_removed(self, testpmd, wires, table, address):
        with testpmd.forwarding():
            testpmd.do(f"{table} add 0 {address}")
            assert accepted(wires) == ALWAYS | {address}
            testpmd.do(f"{table} remove 0 {address}")
            assert accepted(wires) == ALWAYS

    def test_a_new_default_address_replaces_the_old(self, testpmd, wires):
        testpmd.change(f"mac_addr set 0 {EXTRA}", undo=f"mac_addr set 0 {port_mac(0)}")
        assert testpmd.info(0)["MAC address"] == EXTRA
        with testpmd.forwarding():
            assert accepted(wires) == {EXTRA, BROADCAST}

    def test_the_address_table_holds_what_it_advertises(self, testpmd, wires):
        size = int(testpmd.info(0)["Maximum number of MAC addresses"])
        addresses = [f"02:00:00:01:{i >> 8:02x}:{i & 255:02x}" for i in range(size - 1)]
        for address in addresses:
            testpmd.change(f"mac_addr add 0 {address}", undo=f"mac_addr remove 0 {address}")
        assert "error" in testpmd.ask(f"mac_addr add 0 {EXTRA}")
        frames = [udp(dst=address) for address in addresses]
        with testpmd.forwarding():
            assert passed(wires, [udp(dst=EXTRA), *frames]) == frames

    def test_vlan_filter_takes_only_its_tags(self, testpmd, wires):
        frames = [tagged(5), tagged(6), tagged(4094)]
        testpmd.change("vlan set filter on 0", undo="vlan set filter off 0")
        testpmd.change("rx_vlan add 5 0", undo="rx_vlan rm 5 0")
        with testpmd.forwarding():
            testpmd.do("rx_vlan add 4094 0")
            wires[0].send(frames)
            assert wires[1].receive(2) == [tagged(5), tagged(4094)]
            testpmd.do("rx_vlan rm 4094 0")
            wires[0].send([*frames, tagged(5, BROADCAST)])
            assert wires[1].receive(2) == [tagged(5), tagged(5, BROADCAST)]

    def test_filters_and_mtu_survive_a_restart(self, testpmd, wires):
        testpmd.change(f"mac_addr add 0 {EXTRA}", undo=f"mac_addr remove 0 {EXTRA}")
        testpmd.change(f"mcast_addr add 0 {GROUP}", undo=f"mcast_addr remove 0 {GROUP}")
        testpmd.change("port config mtu 0 1400", undo="port config mtu 0 1500")
        before = testpmd.info(0)
        testpmd.do("port stop all", "port start all")
        assert testpmd.info(0) == before
        assert kernel_mtu(0) == 1400
        with testpmd.forwarding():
            assert accepted(wires) == ALWAYS | {EXTRA, GROUP}

    def test_vlan_filter_survives_a_restart(self, testpmd, wires):
        testpmd.change("vlan set filter on 0", undo="vlan set filter off 0")
        testpmd.change("rx_vlan add 5 0", undo="rx_vlan rm 5 0")
        testpmd.do("port stop all", "port start all")
        with testpmd.forwarding():
            wires[0].send([tagged(6), tagged(5)])
            assert wires[1].receive(1) == [tagged(5)]


class TestControl:
    def test_ports_forward_after_each_restart(self, testpmd, wires):
        for _ in range(3):
            testpmd.do("port stop all", "port start all")
            assert_forwards(testpmd, wires)

    @pytest.mark.parametrize("size", [64, 2048])
    def test_ring_sizes_change(self, testpmd, wires, size):
        testpmd.reconfigure(
            f"port config all rxd {size}",
            f"port config all txd {size}",
            undo=["port config all rxd 256", "port config all txd 256"],
        )
        assert f"Number of RXDs: {size}" in testpmd.ask("show rxq info 0 0")
        assert_forwards(testpmd, wires)

    def test_link_is_set_down_and_up(self, testpmd, wires):
        testpmd.do("set link-down port 0")
        testpmd.await_link(0, "down")
        assert "state DOWN" in run("ip", "link", "show", "sim0")
        testpmd.do("set link-up port 0")
        testpmd.await_link(0, "up")
        assert_forwards(testpmd, wires)

    def test_a_pulled_cable_raises_events(self, testpmd, wires):
        for status in ("down", "up"):
            inject(f"link-{status},port=1")
            testpmd.expect("Port 1: link state change event\n")
            assert testpmd.info(1)["Link status"] == status
        assert_forwards(testpmd, wires)

    def test_a_lower_mtu_drops_longer_frames(self, testpmd, wires):
        testpmd.change("port config mtu 0 1000", undo="port config mtu 0 1500")
        assert (testpmd.info(0)["MTU"], kernel_mtu(0)) == ("1000", 1000)
        with testpmd.forwarding():
            assert passed(wires, [udp(1013), udp(1100), udp(1014)]) == [udp(1013), udp(1014)]

    def test_an_mtu_above_the_buffers_drops_only_what_does_not_fit(self, testpmd, wires):
        testpmd.change("port config mtu 0 9000", undo="port config mtu 0 1500")
        assert (testpmd.info(0)["MTU"], kernel_mtu(0)) == ("9000", 9000)
        errors = testpmd.stats(0)["RX-errors"]
        with testpmd.forwarding():
            assert passed(wires, [udp(100), udp(5000), udp(1514)]) == [udp(100), udp(1514)]
        assert testpmd.stats(0)["RX-errors"] == errors + 1

    def test_statistics_count_packets_and_bytes_and_reset(self, testpmd, wires):
        frames = assorted()
        size = sum(map(len, frames))
        testpmd.do("clear port xstats all")
        with testpmd.forwarding():
            wires[0].send(frames)
            assert wires[1].receive(len(frames)) == frames
        counted = [{k: v for k, v in testpmd.stats(port).items() if v} for port in (0, 1)]
        assert counted[0] == {"RX-packets": len(frames), "RX-bytes": size}
        assert counted[1] == {"TX-packets": len(frames), "TX-bytes": size}
        assert testpmd.xstats(0)["rx_q0_packets"] == len(frames)
        assert testpmd.xstats(1)["tx_q0_bytes"] == size
        testpmd.do("clear port stats all")
        assert not any(testpmd.stats(0).values()) and not any(testpmd.stats(1).values())

    def test_frames_beyond_a_full_ring_are_missed(self, testpmd, wires):
        testpmd.do("port stop all", "port start all", "clear port stats all")
        testpmd.change("set flush_rx off", undo="set flush_rx on")
        slots = int(re.search(r"RXDs: (\d+)", testpmd.ask("show rxq info 0 0"))[1])
        wires[0].send([udp()] * (slots + 50))
        wait_until(lambda: testpmd.stats(0)["RX-missed"] >= 50, "missed frames")

        def accounted():
            stats = testpmd.stats(0)
            return stats["RX-packets"] + stats["RX-missed"] == slots + 50

        with testpmd.forwarding("rxonly"):
            wait_until(accounted, "every frame to be counted")


class TestQueues:
    options = ("--rxq=4", "--txq=4", "--rxd=256", "--txd=256")
    flows = [fill(ether() / ipv4(src=f"192.0.2.{i}") / UDP(), 60) for i in range(64)]

    def queues(self, testpmd, wires):
        """The queue that each of the flows takes."""
        return [mbuf.queue for mbuf in testpmd.mbufs(wires[0], self.flows)]

    @pytest.mark.parametrize("count", [1, 3, 8])
    def test_queue_count_changes(self, testpmd, wires, count):
        testpmd.reconfigure(
            f"port config all rxq {count}",
            f"port config all txq {count}",
            undo=["port config all rxq 4", "port config all txq 4"],
        )
        testpmd.do("clear port xstats all")
        with testpmd.forwarding():
            wires[0].send(self.flows)
            assert sorted(wires[1].receive(len(self.flows))) == sorted(self.flows)
        received, sent = testpmd.xstats(0), testpmd.xstats(1)
        for queue in range(count):
            assert received[f"rx_q{queue}_packets"] == sent[f"tx_q{queue}_packets"] > 0

    @pytest.mark.parametrize("port, kind", [(0, "rxq"), (1, "txq")])
    def test_a_queue_stops_and_starts_while_the_others_run(self, testpmd, wires, port, kind):
        queues = self.queues(testpmd, wires)
        others = [flow for flow, queue in zip(self.flows, queues, strict=True) if queue != 2]
        assert len(others) < len(self.flows)
        testpmd.do(f"port {port} {kind} 2 stop")
        assert "queue state: stopped" in testpmd.ask(f"show {kind} info {port} 2")
        with testpmd.forwarding():
            wires[0].send(self.flows)
            assert sorted(wires[1].receive(len(others))) == sorted(others)
        testpmd.do(f"port {port} {kind} 2 start")
        with testpmd.forwarding():
            wires[0].send(self.flows)
            assert sorted(wires[1].receive(len(self.flows))) == sorted(self.flows)

    def test_a_deferred_queue_waits_for_its_start(self, testpmd, wires):
        testpmd.reconfigure(
            "port 0 rxq 1 deferred_start on", undo=["port 0 rxq 1 deferred_start off"]
        )
        assert "queue state: stopped" in testpmd.ask("show rxq info 0 1")
        testpmd.do("port 0 rxq 1 start")
        assert set(self.queues(testpmd, wires)) == {0, 1, 2, 3}


def test_a_port_is_detached_and_attached_again(wires):
    with Testpmd() as testpmd:
        testpmd.do("port config mtu 1 1400", "port stop 1", f"device detach {device_name(1)}")
        assert kernel_mtu(1) == 1500
        testpmd.do(f"port attach {device(1)}", "port start 1")
        assert_forwards(testpmd, wires)
