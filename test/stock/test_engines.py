# SPDX-License-Identifier: BSD-3-Clause
"""Stock testpmd: its forwarding engines and its kinds of packet memory."""

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from .frames import STRANGER, assorted, port_mac, set_macs, swap_macs
from .program import no_hugepages, wait_until
from .testpmd import Testpmd, passed


class TestEngines:
    options = (f"--eth-peer=1,{STRANGER}", "--tx-offloads=0x8000")

    @pytest.mark.parametrize(
        "engine, rewrite",
        [
            ("io", lambda frame: frame),
            ("mac", lambda frame: set_macs(frame, STRANGER, port_mac(1))),
            ("macswap", swap_macs),
            ("csum", lambda frame: set_macs(frame, STRANGER, port_mac(1))),
        ],
    )
    def test_an_engine_forwards(self, testpmd, wires, engine, rewrite):
        frames = assorted()
        with testpmd.forwarding(engine):
            wires[0].send(frames)
            assert wires[1].receive(len(frames)) == [rewrite(frame) for frame in frames]

    def test_rxonly_receives_and_sends_nothing(self, testpmd, wires):
        testpmd.do("clear port stats all")
        with testpmd.forwarding("rxonly"):
            wires[0].send(assorted(count=40))
            wait_until(lambda: testpmd.stats(0)["RX-packets"] == 40, "40 packets")
        with testpmd.forwarding():
            assert passed(wires, []) == []

    def generated(self, testpmd, wires, engine):
        """The first frames that the engine sends on port 1."""
        testpmd.do("clear port stats all")
        with testpmd.forwarding(engine):
            frames = wires[1].receive(50)
        stats = testpmd.stats(1)
        assert stats["TX-packets"] >= 50 and stats["TX-errors"] == 0
        # What is still in the rings must not reach the next test.
        testpmd.do("port stop all", "port start all")
        return [Ether(frame) for frame in frames]

    @pytest.mark.parametrize("segments", ["64", "60,500,954"])
    def test_txonly_sends(self, testpmd, wires, segments):
        length = sum(map(int, segments.split(",")))
        testpmd.change(f"set txpkts {segments}", undo="set txpkts 64")
        headers = Ether(dst=STRANGER, src=port_mac(1)) / IP(
            src="198.18.0.1", dst="198.18.0.2", id=0, len=length - 14
        )
        headers /= UDP(sport=9, dport=9, len=length - 34, chksum=0)
        for frame in self.generated(testpmd, wires, "txonly"):
            assert (len(frame), bytes(frame)[:42]) == (length, bytes(headers))

    def test_flowgen_sends_one_flow_after_another(self, testpmd, wires):
        frames = self.generated(testpmd, wires, "flowgen")
        assert {(frame.dst, frame[UDP].dport) for frame in frames} == {("00:01:02:03:04:01", 1001)}
        assert len({frame[IP].dst for frame in frames}) == len(frames)


def test_icmpecho_answers_ping(host):
    peer = host(0)
    with Testpmd("--port-topology=loop") as testpmd, testpmd.forwarding("icmpecho"):
        peer.ping("192.0.2.77")
        peer.ping("192.0.2.77", size=1472)


@pytest.mark.parametrize("kind", ["anon", "xmem", "xbuf"])
def test_packets_are_forwarded_from_other_memory(wires, kind):
    # DPDK locks an anonymous pool, and an ordinary user may lock only 8 MiB.
    options = (f"--mp-alloc={kind}", "--total-num-mbufs=2047", "--rxd=256", "--txd=256")
    with Testpmd(*options, memory=no_hugepages(256)) as testpmd, testpmd.forwarding():
        frames = assorted()
        # Enough to use every descriptor twice.
        for _ in range(16):
            assert passed(wires, frames) == frames
        assert passed(wires[::-1], frames) == frames
