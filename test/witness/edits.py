# SPDX-License-Identifier: BSD-3-Clause
"""Rules that edit frames, in testpmd's words, and by scapy what each must make of a frame.

testpmd forwards from port 0, which has the ingress rules, to port 1, which has the egress ones.
"""

import json

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import GRE, Dot1Q
from scapy.layers.vxlan import VXLAN
from stock.frames import ether, ipv4

NEW_MAC, NEW_V4, NEW_V6 = "02:11:22:33:44:55", "198.51.100.7", "2001:db8:1:2:3:4:5:6"
FAR_MACS = {"src": "02:00:00:00:bb:01", "dst": "02:00:00:00:bb:02"}
FAR_ETH = "eth src is {src} dst is {dst} type is 0x0800".format(**FAR_MACS)
FAR_V4 = {"src": "203.0.113.1", "dst": "203.0.113.2", "id": 0}
FAR_V6 = {"src": "2001:db8::a", "dst": "2001:db8::b"}
MODIFY = "modify_field op set dst_type"
PAYLOAD = bytes(range(41))


def ip(version, **fields):
    if version == 4:
        return ipv4(**{"tos": 1} | fields)
    return IPv6(**{"src": "2001:db8::1", "dst": "2001:db8::2", "tc": 1, "fl": 0xFFFFF} | fields)


def datagram(port, version=4, transport=UDP, network=(), **fields):
    return (
        ip(version, **dict(network)) / transport(**{"sport": 9, "dport": port} | fields) / PAYLOAD
    )


def rule(way, pattern, actions):
    port, fate = (0, "queue index 0 / ") if way == "ingress" else (1, "")
    return f"flow create {port} {way} pattern eth / {pattern} / end actions {actions} / {fate}end"


def rewrites(way, first_port):
    """Yields the name, the commands, a frame, and what becomes of it."""
    table = [
        (f"set_mac_src mac_addr {NEW_MAC}", 4, UDP, {"src": NEW_MAC}, {}, {}),
        (f"set_mac_dst mac_addr {NEW_MAC}", 6, TCP, {"dst": NEW_MAC}, {}, {}),
        (f"set_ipv4_src ipv4_addr {NEW_V4}", 4, TCP, {}, {"src": NEW_V4}, {}),
        (f"set_ipv4_dst ipv4_addr {NEW_V4}", 4, UDP, {}, {"dst": NEW_V4}, {}),
        (f"set_ipv6_src ipv6_addr {NEW_V6}", 6, UDP, {}, {"src": NEW_V6}, {}),
        (f"set_ipv6_dst ipv6_addr {NEW_V6}", 6, TCP, {}, {"dst": NEW_V6}, {}),
        ("set_tp_src port 4660", 4, TCP, {}, {}, {"sport": 4660}),
        ("set_tp_dst port 4660", 6, UDP, {}, {}, {"dport": 4660}),
        ("set_ttl ttl_value 7", 4, UDP, {}, {"ttl": 7}, {}),
        ("dec_ttl", 4, TCP, {}, {"ttl": 63}, {}),
        ("dec_ttl", 6, UDP, {}, {"hlim": 63}, {}),
        (
            f"{MODIFY} udp_port_src src_type value src_value 1212 width 16",
            4,
            UDP,
            {},
            {},
            {"sport": 0x1212},
        ),
        (
            f"{MODIFY} ipv4_dst dst_offset 8 src_type value src_value 2a2a2a2a width 8",
            4,
            TCP,
            {},
            {"dst": "192.42.2.2"},
            {},
        ),
        ("set_ipv4_dscp dscp_value 46", 4, UDP, {}, {"tos": 46 << 2 | 1}, {}),
        ("set_ipv6_dscp dscp_value 46", 6, UDP, {}, {"tc": 46 << 2 | 1}, {}),
    ]
    for port, (action, version, transport, link, network, fields) in enumerate(table, first_port):
        pattern = f"ipv{version} / {transport.__name__.lower()} dst is {port}"
        yield (
            f"{way} IPv{version} {action}",
            [rule(way, pattern, action)],
            ether() / datagram(port, version, transport),
            ether(**link) / datagram(port, version, transport, network, **fields),
        )


def checksums():
    """These meet the rule of set_ipv4_dst. The NIC mends a checksum, and makes none."""
    before, after = datagram(1003), datagram(1003, network={"dst": NEW_V4})
    yield "behind a tag", [], ether() / Dot1Q(vlan=5) / before, ether() / Dot1Q(vlan=5) / after
    right = [IP(bytes(packet))[UDP].chksum for packet in (before, after)]
    for name, sums in {"no checksum": [0, 0], "a wrong checksum": [n + 1 for n in right]}.items():
        before[UDP].chksum, after[UDP].chksum = sums
        yield name, [], ether() / before, ether() / after


def vxlan(vni, network):
    return network / UDP(sport=50000, dport=4789, chksum=0) / VXLAN(flags=8, vni=vni)


def decapsulations():
    inner = ether(src=NEW_MAC) / datagram(7)
    tunnel = "ipv4 / udp dst is 4789 / vxlan vni is"
    yield (
        "vxlan_decap",
        [rule("ingress", f"{tunnel} 1", "vxlan_decap")],
        ether() / vxlan(1, ip(4)) / inner,
        inner,
    )
    yield (
        "vxlan_decap and a rewrite",
        [
            rule(
                "ingress",
                f"{tunnel} 2 / eth / ipv4",
                f"vxlan_decap / set_ipv4_dst ipv4_addr {NEW_V4}",
            )
        ],
        ether() / vxlan(2, ip(4)) / inner,
        ether(src=NEW_MAC) / datagram(7, network={"dst": NEW_V4}),
    )
    yield (
        "raw_decap of an IP tunnel",
        [
            "set raw_decap 0 eth / ipv4 / gre / end_set",
            f"set raw_encap 0 {FAR_ETH} / end_set",
            rule(
                "ingress", "ipv4 / gre protocol is 0x0800", "raw_decap index 0 / raw_encap index 0"
            ),
        ],
        ether() / ip(4) / GRE() / datagram(7),
        ether(**FAR_MACS) / datagram(7),
    )


def encapsulations():
    for port, far in {3004: IP(**FAR_V4), 3006: IPv6(**FAR_V6, hlim=255)}.items():
        inner = ether() / datagram(port)
        yield (
            f"vxlan_encap IPv{far.version}",
            [
                f"set vxlan ip-version ipv{far.version} vni 3 udp-src 50000 udp-dst 4789"
                f" ip-src {far.src} ip-dst {far.dst}"
                " eth-src {src} eth-dst {dst}".format(**FAR_MACS),
                rule("egress", f"ipv4 / udp dst is {port}", "vxlan_encap"),
            ],
            inner,
            ether(**FAR_MACS) / vxlan(3, far) / inner,
        )
    far = "ipv4 src is {src} dst is {dst} ttl is 64 proto is 47".format(**FAR_V4)
    yield (
        "raw_encap of an IP tunnel",
        [
            "set raw_decap 1 eth / end_set",
            f"set raw_encap 1 {FAR_ETH} / {far} / gre protocol is 0x0800 / end_set",
            rule("egress", "ipv4 / udp dst is 3007", "raw_decap index 1 / raw_encap index 1"),
        ],
        ether() / datagram(3007),
        ether(**FAR_MACS) / IP(**FAR_V4) / GRE() / datagram(3007),
    )


# The SPI stands where Microsoft's first RSS vector has the ports 2794 and 1766.
SPI = ether() / ip(4, src="66.9.149.187", dst="161.142.100.80") / ESP(spi=0x0AEA06E6, data=PAYLOAD)
SPI_HASH = "RSS hash=0x51ccc178"
RSS_KEY = "6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa"
SPI_RULE = (
    "flow create 0 ingress pattern eth / ipv4 / esp / end"
    f" actions rss types ipv4 esp end queues 0 1 end key {RSS_KEY} / end"
)

CASES = {
    name: {
        "commands": commands,
        "frame": bytes(sent).hex(),
        "wanted": wanted and bytes(wanted).hex(),
    }
    for name, commands, sent, wanted in [
        (
            "egress drop",
            [rule("egress", "ipv4 / udp dst is 99", "drop")],
            ether() / datagram(99),
            None,
        ),
        *rewrites("ingress", 1000),
        *rewrites("egress", 2000),
        *checksums(),
        *decapsulations(),
        *encapsulations(),
        ("RSS by SPI", [SPI_RULE, "set verbose 1"], SPI, SPI),
    ]
}


def save(path):
    """For play.py --cases, under `rdmapmd-sim --nic cx7`."""
    path.write_text(json.dumps(CASES))


def check(output):
    """Holds what play.py printed to scapy's frames."""
    results = json.loads(output.splitlines()[-1])
    assert results["frames"] == {name: case["wanted"] for name, case in CASES.items()}, output
    assert SPI_HASH in output
    assert results["timed frames were held"]
