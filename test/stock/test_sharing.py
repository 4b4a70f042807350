# SPDX-License-Identifier: BSD-3-Clause
"""The kernel and separate DPDK processes on one port, by MAC address or on the host's own."""

import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.layers.inet import UDP

from .frames import (
    BROADCAST,
    STRANGER,
    assorted,
    ether,
    fill,
    ipv4,
    port_mac,
    swap_macs,
    udp,
    wire_mac,
)
from .program import ports, run, wait_until
from .testpmd import Testpmd
from .wire import tcp_connection, transfer

FIRST, SECOND = "02:00:00:00:0a:01", "02:00:00:00:0b:02"
KERNEL = "192.0.2.200"


def tenant(address):
    return Testpmd("--port-topology=loop", devices=ports(0, devargs=f"mac={address}"))


def is_udp(frame):
    return frame[12:14] == b"\x08\0" and frame[23] == socket.IPPROTO_UDP


@pytest.fixture
def peer(host):
    run("ip", "address", "add", f"{KERNEL}/24", "dev", "sim0")
    yield host(0)
    run("ip", "address", "flush", "dev", "sim0")


@contextlib.contextmanager
def busy_connection(peer):
    """Keep data flowing both ways between the peer and the kernel. Yield a wait for more."""
    rounds = 0
    over = threading.Event()

    def talk(client, server):
        nonlocal rounds
        while not over.wait(0.02):
            transfer(client, server, 20000 + rounds)
            transfer(server, client, 20000 + rounds)
            rounds += 1

    def await_progress():
        target = rounds + 2
        wait_until(lambda: rounds >= target or talking.done(), "the TCP connection")
        assert not talking.done(), talking.exception()

    ends = peer.socket(), socket.socket()
    with tcp_connection(*ends, KERNEL) as connection, ThreadPoolExecutor(1) as pool:
        talking = pool.submit(talk, *connection)
        try:
            yield await_progress
        finally:
            over.set()
        talking.result()


def assert_each_gets_its_own(peer, tenants):
    """Each tenant returns the frames for its address and a broadcast, and receives no other."""
    own = {address: assorted(address, 10) for address in (FIRST, SECOND)}
    broadcast = udp(dst=BROADCAST)
    expected = [frame for address in tenants for frame in (*own[address], broadcast)]
    for testpmd in tenants.values():
        testpmd.do("clear port stats 0")
    with contextlib.closing(peer.wire()) as wire:
        wire.send([udp(dst=STRANGER), *own[FIRST], *own[SECOND], broadcast])
        returned = wire.receive(len(expected), only=is_udp)
    assert sorted(map(swap_macs, returned)) == sorted(expected)
    for testpmd in tenants.values():
        assert testpmd.stats(0)["RX-packets"] == 11


def test_tcp_runs_while_two_processes_forward_and_one_is_killed(peer):
    with busy_connection(peer) as await_progress, tenant(FIRST) as first:
        first.do("set fwd macswap", "start")
        with tenant(SECOND) as second:
            second.do("set fwd macswap", "start")
            assert_each_gets_its_own(peer, {FIRST: first, SECOND: second})
            await_progress()
            second.kill()
        await_progress()
        assert_each_gets_its_own(peer, {FIRST: first})
        with tenant(SECOND) as second:
            second.do("set fwd macswap", "start")
            assert_each_gets_its_own(peer, {FIRST: first, SECOND: second})
            await_progress()


def test_a_tenant_cannot_reach_beyond_its_address(peer):
    with busy_connection(peer) as await_progress, tenant(FIRST) as testpmd:
        assert "promiscuous" in testpmd.output.lower().partition("net_rdmapmd0:")[2]
        assert testpmd.info(0)["Promiscuous mode"] == "enabled"
        before = run("ip", "-details", "link", "show", "sim0")
        assert "promiscuity 0" in before
        for command in ("port config mtu 0 1400", "set link-down port 0", "set flow_ctrl rx off 0"):
            assert "mac=" in testpmd.ask(command)
        assert run("ip", "-details", "link", "show", "sim0") == before
        rule = "flow create 0 ingress pattern eth / ipv4 / end actions queue index 0 / end"
        assert "created" in testpmd.ask(rule)
        testpmd.do("set fwd macswap", "start")
        await_progress()
        assert_each_gets_its_own(peer, {FIRST: testpmd})


def echo_server(devargs):
    return Testpmd("--port-topology=loop", "--rxq=2", "--txq=2", devices=ports(0, devargs=devargs))


def assert_echoed(peer):
    """Eight datagrams for the echo port come back, with their addresses and ports swapped."""
    requests, replies = [], []
    for number in range(1024, 1032):
        there = ether() / ipv4(src=peer.address, dst=KERNEL) / UDP(sport=number, dport=7)
        back = ether(wire_mac(0), port_mac(0)) / ipv4(src=KERNEL, dst=peer.address)
        requests.append(fill(there, 100, number))
        replies.append(fill(back / UDP(sport=7, dport=number), 100, number))
    with contextlib.closing(peer.wire()) as wire:
        wire.send(requests)
        assert sorted(wire.receive(len(replies), only=is_udp)) == sorted(replies)


def test_testpmd_echoes_udp_on_the_hosts_address_while_the_kernel_answers_ping(peer):
    with echo_server(f"ip={KERNEL},udp=7") as testpmd:
        testpmd.do("set fwd 5tswap", "start")
        peer.ping(KERNEL)
        assert_echoed(peer)
        with tcp_connection(peer.socket(), socket.socket(), KERNEL) as connection:
            transfer(*connection, 20000)
        assert testpmd.stats(0)["RX-packets"] == 8


def test_two_processes_with_one_claim_or_one_rule_get_each_frame_once(peer):
    rule = (
        "flow create 0 ingress pattern eth / ipv4 / udp dst is 7 / end actions queue index 1 / end"
    )
    with echo_server("udp=7") as first, echo_server("udp=7") as second:
        assert "another port already takes the same frames" in second.output
        for testpmd in (first, second):
            testpmd.do("set fwd 5tswap", "start")
        assert_echoed(peer)
        assert "created" in first.ask(rule)
        assert "another port or process" in second.ask(rule)
        assert_echoed(peer)
        assert [testpmd.stats(0)["RX-packets"] for testpmd in (first, second)] == [16, 0]
        first.kill()
        wait_until(lambda: "created" in second.ask(rule), "the dead process's rules to go")
        assert_echoed(peer)
