# SPDX-License-Identifier: BSD-3-Clause
"""Programs that are proven on hardware must work on the model: perftest, and net_mlx5."""

import random
import re

import pytest
from model_run import NET_MLX5_UVERBS, Run, Testpmd
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment
from scapy.layers.l2 import GRE, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from stock.frames import ether, plain, port_mac, wire_mac

PORT_MAC = port_mac(0)
WIRE_MAC = wire_mac(0)
ETHER = ether()
V4 = IP(src="66.9.149.187", dst="161.142.100.80")
V6 = IPv6(src="3ffe:2501:200:1fff::7", dst="3ffe:2501:200:3::1")
PORTS = {"sport": 2794, "dport": 1766}
PAYLOAD = random.Random(1).randbytes(9000)

# Below what a packet socket holds by default, so that the test itself loses nothing.
WINDOW_BYTES = 40000
WINDOW_FRAMES = 48


def forward(testpmd, frames):
    """Sends the frames a window at a time, and expects each on the other wire."""
    step = min(WINDOW_FRAMES, WINDOW_BYTES // max(map(len, frames)))
    for start in range(0, len(frames), step):
        window = frames[start : start + step]
        testpmd["wire0"].send(*window)
        assert [testpmd["wire1"].receive() for _ in window] == window


def perftest(*arguments):
    # The interfaces last as long as the command, so it waits for its input to end.
    script = 'stdbuf -oL raw_ethernet_bw -d mlx5_0 -F -s 200 "$@" && echo finished && cat'
    return ["sh", "-c", script, "sh", *arguments]


@pytest.mark.parametrize("nic, uverbs", [("cx4", "write"), ("cx5", "ioctl")])
def test_raw_ethernet_bw_sends(nic, uverbs):
    command = perftest("--client", "-n", "50", "-B", PORT_MAC, "-E", WIRE_MAC, "--ethertype=0x88b5")
    with Run(["--nic", nic, "--uverbs", uverbs], command) as run:
        frames = [run["wire0"].receive() for _ in range(50)]
    # Its size includes the CRC.
    assert {(len(frame), frame[:14]) for frame in frames} == {
        (196, bytes(Ether(dst=WIRE_MAC, src=PORT_MAC, type=0x88B5)))
    }
    assert run.report["ports"][0]["tx_frames"] == 50


def test_raw_ethernet_bw_receives():
    command = perftest("--server", "-n", "50", "-E", WIRE_MAC, "-B", PORT_MAC)
    with Run(["--lossless"], command) as run:
        run.expect("#bytes")
        run["wire0"].send(*[plain(196)] * 50)
        run.expect("finished")
    assert run.report["ports"][0]["rx_delivered"] == 50


STRIDING = "mprq_en=1,rxqs_min_mprq=1,mprq_log_stride_size=9,mprq_log_stride_num=6"
FORWARDING = {
    "vector": ([], "", {"send.empw.pointer", "cq.compression.hash"}),
    "scalar": (
        [f"--uverbs={NET_MLX5_UVERBS[-1]}", "--delay=3:3"],
        "rx_vec_en=0,txq_mpw_en=0",
        {"send.plain.pointer"},
    ),
    "inline": (["--nic=cx6"], "txqs_min_inline=1,txq_inline_mpw=256", {"send.empw.inline"}),
    "cx4": (["--nic=cx4"], "", {"send.plain.inline-header"}),
    "striding": ([], STRIDING + ",rx_vec_en=0", {"wq.striding", "cq.compression.stridx"}),
    "striding-vector": ([], STRIDING, {"wq.striding", "cq.compression.stridx"}),
}


@pytest.mark.parametrize("case", FORWARDING)
def test_net_mlx5_forwards_every_length_intact(case):
    options, devargs, formats = FORWARDING[case]
    with Testpmd(options, devargs, ["--auto-start"]) as testpmd:
        forward(testpmd, [plain(length) for length in range(60, 1515)])
    assert formats <= set(testpmd.report["used"])
    assert testpmd.total("rx_compressed") > 0
    assert testpmd.total("error_completions") == testpmd.total("objects_left_at_close") == 0


def test_net_mlx5_scatters_and_gathers_jumbo_frames():
    arguments = ["--auto-start", "--max-pkt-len=9018", "--enable-scatter", "--tx-offloads=0x8000"]
    with Testpmd(arguments=arguments) as testpmd:
        forward(testpmd, [plain(length) for length in range(1900, 8900, 97)])
    assert {"receive.scatter", "send.plain.gather"} <= set(testpmd.report["used"])


def test_net_mlx5_recovers_from_error_completions():
    faults = ["--fault=rx-error,after=1,syndrome=1", "--fault=tx-error,port=1,after=2"]
    frames = [plain(length) for length in range(60, 64)]
    with Testpmd(faults, "rx_vec_en=0", ["--auto-start"]) as testpmd:
        testpmd["wire0"].send(*frames)
        assert [testpmd["wire1"].receive() for _ in range(2)] == [frames[0], frames[2]]
        # It looks for send errors only when it has something more to send.
        while not re.search(r"TX-errors: [1-9]", testpmd.command("show port stats 1")):
            testpmd["wire0"].send(frames[0])
        testpmd["wire0"].send(frames[1])
        while testpmd["wire1"].receive() != frames[1]:
            pass
    assert testpmd.total("error_completions") == 2
    assert "qp.to-reset" in testpmd.report["used"]


def vxlan(outer):
    return ETHER / outer / UDP(sport=1, dport=4789, chksum=0) / VXLAN(flags=8, vni=5) / ETHER


def with_bad_checksums(packet):
    packet = packet.copy()
    for layer in packet.iterpayloads():
        if isinstance(layer, IP | TCP | UDP) and layer.chksum is None:
            layer.chksum = 0x1234
    return packet


def segments(headers, payload, mss):
    """What TSO makes of a TCP packet with the flags CWR, ACK, PSH and FIN, according to scapy."""
    for index, start in enumerate(range(0, len(payload), mss)):
        segment = headers.copy()
        for layer in segment.iterpayloads():
            if isinstance(layer, IP):
                layer.id += index
        segment[TCP].seq += start
        segment[TCP].flags = "A" + "C" * (start == 0) + "PF" * (start + mss >= len(payload))
        yield bytes(segment / payload[start : start + mss]).ljust(60, b"\0")


def test_checksums_and_segments_agree_with_scapy():
    carriers = [ETHER / V4, ETHER / V6, ETHER / Dot1Q(vlan=7) / V4]
    tunnels = [vxlan(V4) / V4, vxlan(V4) / V6, ETHER / V4 / GRE(key_present=1, key=9) / V4]
    with Testpmd(
        ["--mtu=9000"], arguments=["--forward-mode=csum", "--mbuf-size=9400", "--max-pkt-len=9018"]
    ) as testpmd:
        testpmd.command("port stop all", "csum mac-swap off 0", "csum mac-swap off 1")
        testpmd.command(*(f"csum set {layer} hw 1" for layer in ("ip", "udp", "tcp", "outer-ip")))
        testpmd.command("csum parse-tunnel on 1", "port start all", "start")
        for carrier in carriers + tunnels:
            for packet in (
                carrier / TCP(**PORTS) / PAYLOAD[:101],
                carrier / UDP(**PORTS) / PAYLOAD[:64],
            ):
                testpmd["wire0"].send(with_bad_checksums(packet))
                assert testpmd["wire1"].receive() == bytes(packet), packet.summary()

        testpmd.command("stop", "port stop all", "tso set 1000 1", "tunnel_tso set 1000 1")
        testpmd.command("port start all", "start")
        for carrier in carriers + tunnels:
            headers = carrier / TCP(**PORTS, seq=1000, flags="CAPF", options=[("NOP", None)] * 4)
            testpmd["wire0"].send(headers / PAYLOAD[:3001])
            for segment in segments(headers, PAYLOAD[:3001], 1000):
                assert testpmd["wire1"].receive() == segment, headers.summary()
    assert {"send.tso.tunnel", "send.checksum.inner-l4"} <= set(testpmd.report["used"])


def describe(testpmd, packet):
    """What testpmd says of a received packet."""
    since = len(testpmd.output)
    testpmd["wire0"].send(packet)
    testpmd.expect("ol_flags:", since)
    text = testpmd.expect("\n", testpmd.output.index("ol_flags:", since))
    return re.sub(r" - sw ptype:.*? - l2_len", "", testpmd.output[since:]) + text


IP_GOOD, L4_GOOD = "RX_IP_CKSUM_GOOD", "RX_L4_CKSUM_GOOD"
IPV4, IPV6 = "L3_IPV4_EXT_UNKNOWN", "L3_IPV6_EXT_UNKNOWN"
# A packet, what net_mlx5 must say of it, and what it must not. The hashes are Microsoft's.
CLASSES = [
    (ETHER / V4 / TCP(**PORTS), [f"{IPV4} L4_TCP", IP_GOOD, L4_GOOD, "hash=0x51ccc178"], []),
    (ETHER / V6 / UDP(**PORTS), [f"{IPV6} L4_UDP", IP_GOOD, L4_GOOD, "hash=0x40207d3d"], []),
    (ETHER / V4 / TCP(flags="A") / b"data", ["L4_TCP", L4_GOOD], []),
    (ETHER / V4 / TCP(chksum=1), [IP_GOOD], [L4_GOOD]),
    (ETHER / IP(chksum=1) / UDP(), [L4_GOOD], [IP_GOOD]),
    (ETHER / V4 / ICMP(), ["L4_NONFRAG", "hash=0x323e8fc2"], [L4_GOOD]),
    (ETHER / IP(options=[IPOption_NOP()] * 4) / UDP(), ["L4_UDP", IP_GOOD, L4_GOOD], []),
    (ETHER / V6 / IPv6ExtHdrDestOpt() / TCP(**PORTS), ["L4_TCP", L4_GOOD, "hash=0x40207d3d"], []),
    (ETHER / IP(flags="MF") / UDP(), ["L4_FRAG", IP_GOOD], [L4_GOOD]),
    (ETHER / V6 / IPv6ExtHdrFragment(offset=1) / UDP(), ["L4_FRAG", "hash=0x2cc18cd5"], [L4_GOOD]),
    (ETHER / Dot1Q(vlan=9) / V4 / UDP() / bytes(30), ["tci=0x9", "VLAN_STRIPPED", "length=72"], []),
    (plain(60), ["L2_ETHER", "hash=0x0 "], ["L3_", IP_GOOD]),
]


def test_net_mlx5_reads_types_checksums_hashes_and_marks():
    key = "6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa"
    arguments = [
        "--forward-mode=rxonly",
        "--rxq=2",
        "--txq=2",
        "--enable-rx-cksum",
        "--enable-hw-vlan-strip",
        "--enable-rx-timestamp",
    ]
    with Testpmd(arguments=arguments) as testpmd:
        rule = "flow create 0 priority {} ingress pattern {} / end actions {} / end"
        rss = f"rss types ip tcp udp end queues 0 1 end key {key} key_len 40"
        testpmd.command("set verbose 1", rule.format(1, "eth", rss), "start")
        for packet, present, absent in CLASSES:
            text = describe(testpmd, packet)
            assert [word for word in present + ["timestamp"] if word not in text] == [], text
            assert [word for word in absent if word in text] == [], text

        pattern = "eth / ipv4 / udp / vxlan vni is 5 / eth / ipv6 / tcp dst is 1766"
        inner_rss = f"rss level 2 types tcp end queues 0 1 end key {key} key_len 40"
        testpmd.command(rule.format(0, pattern, f"mark id 77 / count / {inner_rss}"))
        text = describe(testpmd, vxlan(V4) / V6 / TCP(**PORTS))
        for word in ("ID=0x4d", f"INNER_{IPV6} INNER_L4_TCP", L4_GOOD, "hash=0x40207d3d"):
            assert word in text
        assert "ID=" not in describe(testpmd, vxlan(V4) / V6 / TCP())
        assert re.search(r"hits: 1\s+bytes: 124", testpmd.command("flow query 0 1 count"))


def test_net_mlx5_follows_the_link_and_reads_the_ports_counters():
    with Testpmd(["--fault=link-down,after=300"], arguments=["--rxd=256"]) as testpmd:
        assert "100 Gbps" in testpmd.command("show port info 0")
        testpmd.command("set flow_ctrl tx off 0")
        assert re.search(r"Rx pause: on\s+Tx pause: off", testpmd.command("show port 0 flow_ctrl"))
        testpmd["wire0"].send(*[plain(100)] * 300)
        testpmd.expect("link state change event")
        assert "Link status: down" in testpmd.command("show port info 0")
        counters = testpmd.command("show port xstats 0")
        assert "rx_unicast_packets: 300" in counters
        assert "rx_phy_bytes: 31200" in counters
