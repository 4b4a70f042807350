# SPDX-License-Identifier: BSD-3-Clause
"""Stock testpmd: checksums, TSO, packet types, VLAN tags, scatter and RSS."""

import ipaddress
import re
import struct

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from .frames import STRANGER, ether, fill, ipv4, udp
from .program import run
from .testpmd import Testpmd, passed
from .wire import tcp_connection, transfer

WRONG = 0x1234
IPV6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
CHECKSUMS = ("ip", "udp", "tcp", "outer-ip")


def checksums_in_hardware(testpmd, *more, undo=()):
    testpmd.reconfigure(
        *(f"csum set {kind} hw 1" for kind in CHECKSUMS),
        *more,
        undo=[*undo, *(f"csum set {kind} sw 1" for kind in CHECKSUMS)],
    )


def toeplitz(key, data):
    key_bits, bit_count = int.from_bytes(key, "big"), 8 * len(data)
    result = 0
    for bit in range(bit_count):
        if int.from_bytes(data, "big") >> (bit_count - 1 - bit) & 1:
            result ^= key_bits >> (8 * len(key) - 32 - bit) & 0xFFFFFFFF
    return result


class TestOffloads:
    options = ("--enable-rx-cksum",)

    @pytest.fixture(autouse=True)
    def csum_keeps_addresses(self, testpmd):
        testpmd.do("csum mac-swap off 0", "csum mac-swap off 1")

    def test_only_right_checksums_are_flagged_good(self, testpmd, wires):
        cases = [
            (ipv4() / UDP(), {"IP", "L4"}),
            (ipv4() / TCP(), {"IP", "L4"}),
            (ipv4(chksum=WRONG) / TCP(), {"L4"}),
            (ipv4() / UDP(chksum=WRONG), {"IP"}),
            (ipv4() / TCP(chksum=WRONG), {"IP"}),
            (IPV6 / TCP(), {"IP", "L4"}),
            (IPV6 / UDP(chksum=WRONG), {"IP"}),
        ]
        mbufs = testpmd.mbufs(wires[0], [fill(ether() / headers, 128) for headers, _ in cases])
        good = [{flag[:2] for flag in mbuf.flags if flag.endswith("CKSUM_GOOD")} for mbuf in mbufs]
        assert good == [expected for _, expected in cases]

    def test_the_nic_fills_in_checksums(self, testpmd, wires):
        def frames(checksum):
            inner = ether(STRANGER) / ipv4(chksum=checksum) / TCP(chksum=checksum)
            stacks = [
                ipv4(chksum=checksum) / UDP(sport=1, dport=2, chksum=checksum),
                ipv4(chksum=checksum) / TCP(chksum=checksum),
                Dot1Q(vlan=7) / ipv4(chksum=checksum) / TCP(chksum=checksum),
                IPV6 / UDP(sport=1, dport=2, chksum=checksum),
                IPV6 / TCP(chksum=checksum),
                ipv4(chksum=checksum) / UDP(dport=4789, chksum=0) / VXLAN(flags=8) / inner,
            ]
            return [fill(ether() / stack, size) for stack in stacks for size in (129, 1514)]

        checksums_in_hardware(testpmd)
        testpmd.change("csum parse-tunnel on 1", undo="csum parse-tunnel off 1")
        with testpmd.forwarding("csum"):
            wires[0].send(frames(WRONG))
            assert wires[1].receive(12) == frames(None)

    @pytest.mark.parametrize("network", [ipv4(), IPV6], ids=["ipv4", "ipv6"])
    def test_tso_cuts_a_packet_into_segments(self, testpmd, wires, network):
        whole = Ether(fill(ether() / network / TCP(sport=1, dport=2, seq=7, flags="PA"), 1500))
        payload = bytes(whole[TCP].payload)
        expected = []
        for number, offset in enumerate(range(0, len(payload), 400)):
            header = network.copy()
            if IP in header:
                header.id += number
            flags = "A" if offset + 400 < len(payload) else "PA"
            tcp = TCP(sport=1, dport=2, seq=7 + offset, flags=flags)
            expected.append(bytes(ether() / header / tcp / payload[offset : offset + 400]))
        checksums_in_hardware(testpmd, "tso set 400 1", undo=["tso set 0 1"])
        with testpmd.forwarding("csum"):
            wires[0].send([whole])
            assert wires[1].receive(len(expected)) == expected

    def test_packet_types_are_reported(self, testpmd, wires):
        four, six = "L3_IPV4_EXT_UNKNOWN", "L3_IPV6_EXT_UNKNOWN"
        cases = [
            (ARP(hwsrc=STRANGER, psrc="192.0.2.1"), set()),
            (ipv4() / TCP(), {four, "L4_TCP"}),
            (ipv4() / UDP(), {four, "L4_UDP"}),
            (ipv4() / ICMP(), {four, "L4_NONFRAG"}),
            (ipv4(frag=5), {four, "L4_FRAG"}),
            (Dot1Q() / ipv4() / UDP(), {four, "L4_UDP"}),
            (IPV6 / TCP(), {six, "L4_TCP"}),
            (IPV6 / UDP(), {six, "L4_UDP"}),
            (IPV6 / IPv6ExtHdrFragment(offset=5), {six, "L4_FRAG"}),
        ]
        mbufs = testpmd.mbufs(wires[0], [fill(ether() / headers, 128) for headers, _ in cases])
        assert [mbuf.types for mbuf in mbufs] == [{"L2_ETHER"} | types for _, types in cases]

    def test_a_vlan_tag_is_stripped_only_when_asked(self, testpmd, wires):
        tagged = fill(ether() / Dot1Q(prio=3, vlan=42) / ipv4() / UDP(), 100)
        with testpmd.forwarding():
            assert passed(wires, [tagged]) == [tagged]
        testpmd.change("vlan set strip on 0", undo="vlan set strip off 0")
        stripped, plain = testpmd.mbufs(wires[0], [tagged, udp(100)])
        assert (stripped.vlan, stripped.length) == (3 << 13 | 42, 96)
        assert "VLAN_STRIPPED" in stripped.flags - plain.flags
        with testpmd.forwarding():
            assert passed(wires, [tagged]) == [tagged[:12] + tagged[16:]]

    def test_a_vlan_tag_is_inserted(self, testpmd, wires):
        frames = [udp(60), udp(1514)]
        testpmd.reconfigure("tx_vlan set 1 51", undo=["tx_vlan reset 1"])
        testpmd.do(f"set eth-peer 1 {STRANGER}")
        with testpmd.forwarding("mac"):
            wires[0].send(frames)
            found = wires[1].receive(2)
        assert [frame[12:] for frame in found] == [b"\x81\0\0\x33" + frame[12:] for frame in frames]


class TestScatter:
    options = (
        "--mbuf-size=1152",
        "--max-pkt-len=9018",
        "--enable-scatter",
        "--tx-offloads=0x8000",
        "--rxd=2048",
    )
    # Around each multiple of the 1024 bytes that a buffer holds.
    lengths = [60, 1023, 1024, 1025, 2047, 2048, 2049, 4096, 8193, 9014]

    def test_a_long_frame_is_a_chain_of_mbufs(self, testpmd, wires):
        mbufs = testpmd.mbufs(wires[0], map(udp, self.lengths))
        assert [mbuf.length for mbuf in mbufs] == self.lengths
        assert [mbuf.segments > 1 for mbuf in mbufs] == [size > 1024 for size in self.lengths]

    def test_frames_up_to_the_mtu_are_forwarded_whole(self, testpmd, wires):
        frames = [udp(length) for length in self.lengths]
        with testpmd.forwarding():
            assert passed(wires, [udp(9100), *frames]) == frames


class TestRss:
    options = ("--rxq=4", "--txq=4", "--rxd=256", "--txd=256")
    flows = [
        ether() / network(src=source % i, dst=destination) / transport(sport=1000 + i, dport=80)
        for network, source, destination in [
            (IP, "192.0.2.%d", "198.51.100.1"),
            (IPv6, "2001:db8::%d", "2001:db8::ffff"),
        ]
        for transport in (TCP, UDP)
        for i in range(1, 5)
    ]

    def check(self, testpmd, wires, ports_of):
        """Each flow's hash and queue follow from the key and table that the port reports."""
        key = bytes.fromhex(
            re.search(r"[0-9A-F]{80}", testpmd.ask("show port 0 rss-hash key"))[0],
        )
        size = int(testpmd.info(0)["Redirection table size"])
        masks = ",".join(["-1"] * -(-size // 64))
        table = re.findall(r"queue=(\d+)", testpmd.ask(f"show port 0 rss reta {size} ({masks})"))
        mbufs = testpmd.mbufs(wires[0], self.flows)
        for flow, mbuf in zip(self.flows, mbufs, strict=True):
            data = b"".join(ipaddress.ip_address(end).packed for end in (flow[1].src, flow[1].dst))
            if type(flow[2]) in ports_of:
                data += struct.pack("!HH", flow.sport, flow.dport)
            expected = toeplitz(key, data)
            assert (mbuf.rss_hash, mbuf.queue) == (expected, int(table[expected % size]))
        return key, {mbuf.queue for mbuf in mbufs}

    @pytest.mark.parametrize("types, ports_of", [("ip", ()), ("all", (TCP, UDP))])
    def test_the_hash_covers_the_chosen_fields(self, testpmd, wires, types, ports_of):
        testpmd.do(f"port config all rss {types}")
        _, queues = self.check(testpmd, wires, ports_of)
        assert len(queues) > 1

    def test_a_new_key_takes_effect(self, testpmd, wires):
        key = bytes(range(101, 141))
        testpmd.do(f"port config 0 rss-hash-key ipv4 {key.hex()}", "port config all rss all")
        assert self.check(testpmd, wires, (TCP, UDP))[0] == key

    def test_a_new_table_takes_effect(self, testpmd, wires):
        testpmd.do("port config all rss all")
        size = int(testpmd.info(0)["Redirection table size"])
        for start in range(0, size, 8):
            entries = (f"({i},{1 + i % 2 * 2})" for i in range(start, min(start + 8, size)))
            testpmd.do(f"port config 0 rss reta {','.join(entries)}")
        assert self.check(testpmd, wires, (TCP, UDP))[1] == {1, 3}


def test_a_tcp_transfer_survives_the_csum_engine_with_tso(host):
    size, mss = 4 << 20, 1000
    sender, receiver = host(0), host(1)
    for end in (sender, receiver):
        end.run("ip", "link", "set", end.interface, "mtu", "8000")
    options = ("--mbuf-size=9600", "--max-pkt-len=9018", "--total-num-mbufs=4095")
    with Testpmd(*options) as testpmd:
        testpmd.do("csum mac-swap off 0", "csum mac-swap off 1")
        checksums_in_hardware(testpmd, f"tso set {mss} 1")
        ends = sender.socket(), receiver.socket()
        with testpmd.forwarding("csum"), tcp_connection(*ends, receiver.address) as connection:
            transfer(*connection, size)
        handed_over = testpmd.stats(0)["RX-packets"]
    counters = receiver.run("nstat", "-asz", "TcpInCsumErrors", "IpInHdrErrors", "IpInReceives")
    counters = dict(re.findall(r"(\w+) +(\d+)", counters))
    assert counters["TcpInCsumErrors"] == counters["IpInHdrErrors"] == "0"
    # The sender's jumbo frames can only have become this many by TSO.
    assert int(counters["IpInReceives"]) >= size // mss > 2 * handed_over
    assert "mtu 1500" in run("ip", "link", "show", "sim1")
