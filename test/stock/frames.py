# SPDX-License-Identifier: BSD-3-Clause
"""The frames of every Python test.

Scapy loads slowly, above all in a guest, so only the builders that need it load it.
"""

import random
import struct

BROADCAST = "ff:ff:ff:ff:ff:ff"
STRANGER = "02:00:00:00:99:99"
EXPERIMENTAL = 0x88B5


def port_mac(port):
    return f"02:00:00:00:af:{port:02x}"


def wire_mac(port):
    return f"02:00:00:00:ee:{port:02x}"


def set_macs(frame, dst, src):
    return bytes.fromhex((dst + src).replace(":", "")) + frame[12:]


def swap_macs(frame):
    return frame[6:12] + frame[:6] + frame[12:]


def _payload(size, seed):
    return random.Random(f"{size} {seed}").randbytes(size)


def plain(length=60, dst=None, src=None, seed=0):
    """A frame of an EtherType that nothing parses."""
    frame = struct.pack("!12xH", EXPERIMENTAL) + _payload(length - 14, seed)
    return set_macs(frame, dst or port_mac(0), src or wire_mac(0))


def ether(dst=None, src=None):
    from scapy.layers.l2 import Ether

    return Ether(dst=dst or port_mac(0), src=src or wire_mac(0))


def ipv4(**fields):
    from scapy.layers.inet import IP

    return IP(**{"src": "192.0.2.1", "dst": "192.0.2.2"} | fields)


def fill(headers, length, seed=0):
    """Scapy's headers, with a payload that makes the frame this long."""
    return bytes(headers / _payload(length - len(headers), seed))


def udp(length=60, dst=None, seed=0):
    from scapy.layers.inet import UDP

    return fill(ether(dst) / ipv4() / UDP(sport=1024 + seed, dport=9), length, seed)


def assorted(dst=None, count=40):
    """Distinct frames, from the shortest to the longest."""
    return [udp(60 + 1454 * i // (count - 1), dst, seed=i) for i in range(count)]
