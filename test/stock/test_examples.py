# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's example applications, built unmodified from the distribution's dpdk-doc package."""

import os
import re
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, UDP, defragment
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from .frames import STRANGER, assorted, ether, fill, ipv4, port_mac, set_macs, swap_macs
from .program import Program, inject, lcores, no_hugepages, ports, run, wait_until

SOURCES = Path("/usr/share/dpdk/examples")


def build(name):
    version = run("pkg-config", "--modversion", "libdpdk").strip()
    program = Path(os.environ["RDMAPMD_BUILD"]) / "test/stock" / f"{name}-{version}"
    if not program.exists():
        # Files that an example includes are not compiled on their own.
        text = {path: path.read_text() for path in sorted((SOURCES / name).rglob("*.c"))}
        included = re.findall(r'#include "(\w+\.c)"', "".join(text.values()))
        sources = [path for path in text if path.name not in included]
        flags = run("pkg-config", "--cflags", "--libs", "libdpdk").split()
        flags += ["-w", "-DALLOW_EXPERIMENTAL_API", f"-I{SOURCES}/common"]
        flags += {f"-I{path.parent}" for path in sources}
        flags += ["-lrte_net_ixgbe"] if name == "ethtool" else []
        program.parent.mkdir(parents=True, exist_ok=True)
        run("cc", *sources, *flags, "-o", program, env={"PATH": os.environ["PATH"]}, timeout=600)
    return program


def example(name, *options, devices=None, megabytes=256, cores=(0,)):
    eal = [*lcores(*cores), *no_hugepages(megabytes), *(devices or ports(0, 1))]
    return Program(build(name), *eal, "--", *options)


def rewritten(frame, port):
    """With the addresses that the examples give a frame that leaves by this port."""
    return set_macs(frame, f"02:00:00:00:00:{port:02x}", port_mac(port))


def assert_bridges(wires):
    frames = assorted()
    for port in (0, 1):
        wires[1 - port].send(frames)
        assert wires[port].receive(len(frames)) == [rewritten(frame, port) for frame in frames]


def routed(frame, port):
    """As a router sends it on."""
    packet = Ether(rewritten(frame, port))
    if IP in packet:
        packet[IP].ttl -= 1
        del packet[IP].chksum
    return bytes(packet)


def test_l2fwd(wires):
    with example("l2fwd", "-p3", "-q2", "-T0", "-P") as l2fwd:
        l2fwd.expect("entering main loop")
        assert_bridges(wires)
        l2fwd.interrupt()


def test_l3fwd(wires):
    # Two queues on port 0, so that RSS is on.
    with example("l3fwd", "-p3", "--config=(0,0,0),(0,1,0),(1,0,0)", megabytes=512) as l3fwd:
        l3fwd.expect("entering main loop")
        for port in (0, 1):
            networks = [
                ipv4(dst=f"198.18.{port}.9"),
                IPv6(src="2001:db8::1", dst=f"2001:200:0:{port}::9"),
            ]
            frames = [
                fill(ether(port_mac(1 - port)) / network / TCP(sport=i), 100 + 70 * i)
                for network in networks
                for i in range(20)
            ]
            wires[1 - port].send(frames)
            expected = [routed(frame, port) for frame in frames]
            assert sorted(wires[port].receive(len(frames))) == sorted(expected)
        l3fwd.interrupt()


def test_l3fwd_power_sleeps_until_an_interrupt(wires):
    options = ("-p3", "--config=(0,0,0),(1,0,0)", "--interrupt-only")
    with example("l3fwd-power", *options, megabytes=512) as power:
        power.expect("entering main interrupt loop")
        for port in (0, 1, 0):
            frame = fill(ether(port_mac(port)) / ipv4(dst=f"{2 - port}.1.1.9") / UDP(), 200)

            def woken(port=port, frame=frame, seen=len(power.output)):  # noqa: B008
                """It polls for a moment between two sleeps, and then needs no interrupt."""
                wires[port].send([frame])
                assert wires[1 - port].receive(1) == [routed(frame, 1 - port)]
                return f"waked up from rx interrupt on port {port} queue 0" in power.output[seen:]

            wait_until(woken, "an interrupt")
            power.expect(f"(?s)interrupt on port {port}.*sleeps until interrupt triggers")
        power.interrupt()


def test_link_status_interrupt(wires):
    with example("link_status_interrupt", "-p3", "-q2", "-T0") as monitor:
        monitor.expect("entering main loop")
        for status in ("down", "up"):
            inject(f"link-{status},port=1")
            monitor.expect(f"Port 1 Link {status}")
        assert_bridges(wires)


@pytest.fixture
def mtu_put_back():
    """For an example that raises it and can only be killed."""
    yield
    for port in (0, 1):
        run("ip", "link", "set", f"sim{port}", "mtu", "1500")


def test_ip_fragmentation(wires, mtu_put_back):
    with example("ip_fragmentation", "-p3", "-q2", megabytes=512) as fragmenter:
        fragmenter.expect("entering main loop")
        whole = fill(ether() / ipv4(dst="100.20.0.1") / UDP(), 9000)
        wires[0].send([whole])
        fragments = [Ether(frame)[IP] for frame in wires[1].receive(7)]
    for fragment in fragments:
        received_checksum = fragment.chksum
        del fragment.chksum
        assert len(fragment) <= 1500 and IP(bytes(fragment)).chksum == received_checksum
    assert [bytes(packet[UDP]) for packet in defragment(fragments)] == [whole[34:]]


def test_ipv4_multicast(wires, mtu_put_back):
    with example("ipv4_multicast", "-p3", "-q2", megabytes=512) as copier:
        copier.expect("entering main loop")
        for group, outputs in [(101, [0]), (102, [1]), (103, [0, 1])]:
            address = f"01:00:5e:00:00:{group:02x}"
            frame = fill(ether(address) / ipv4(dst=f"224.0.0.{group}") / UDP(), 1000)
            wires[0].send([frame])
            for port in outputs:
                assert wires[port].receive(1) == [set_macs(frame, address, port_mac(port))]


def test_ethtool(wires):
    """It returns each frame to its sender, while the commands change the port."""
    changed = "02:00:00:00:0a:01"
    steps = [
        ("drvinfo", "firmware-version: ", port_mac(0)),
        ("mtu 0 9000", "MTU set to 9000", port_mac(0)),
        ("portstats 0", r"In: 8 ", port_mac(0)),
        ("ringparam 0 100 100\nringparam 0", "Rx Pending: 128", port_mac(0)),
        ("stop 0\nopen 0\nlink", "Port 0: Up", port_mac(0)),
        (f"macaddr 0 {changed}", "MAC address changed", changed),
    ]
    with example("ethtool", devices=ports(0), megabytes=512, cores=(0, 1)) as ethtool:
        ethtool.expect("EthApp> ")
        for command, answer, address in steps:
            ethtool.type(command)
            ethtool.expect(answer)
            frames = assorted(address, count=4)
            wires[0].send(frames)
            assert wires[0].receive(len(frames)) == list(map(swap_macs, frames))
        ethtool.type("quit")
        ethtool.wait()


def test_flow_filtering(wires):
    # Later releases default to the template API, which test/flow covers.
    templates = "--non-template" in (SOURCES / "flow_filtering/main.c").read_text()
    options = ["--non-template"] if templates else []
    with example("flow_filtering", *options, devices=ports(0)) as flow_filtering:
        flow_filtering.expect("port: 0 done")

        def queue(address):
            wires[0].send([fill(ether(src=STRANGER) / ipv4(dst=address) / UDP(), 100)])
            return int(flow_filtering.expect(r"queue=0x\d").rpartition("=")[2], 0)

        # It creates the rule without a word.
        wait_until(lambda: queue("192.168.1.1") == 1, "the rule")
        assert [queue(f"192.168.1.{host}") for host in (2, 1, 3, 1)] == [0, 1, 0, 1]
        flow_filtering.interrupt()
