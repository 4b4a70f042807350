# SPDX-License-Identifier: BSD-3-Clause
"""Secondary processes of stock testpmd. They need hugepages."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from scapy.utils import RawPcapNgReader

from .frames import assorted
from .program import Program, driver, hugepages, inject, lcores, ports, preloading, run, wait_until
from .testpmd import Testpmd, passed

# dpdk-dumpcap knows no other.
PREFIX = "rte"
SECONDARY = [*hugepages(PREFIX), "--proc-type=secondary", *driver()]
# Processes must number their mempool drivers alike, and testpmd links some ahead of EAL's.
LIKE_TESTPMD = re.findall(r"(librte_mempool_\S+) =>", run("ldd", shutil.which("dpdk-testpmd")))


def primary_process(*options, devargs=""):
    devices = ports(0, 1, devargs=devargs)
    return Testpmd("--no-flush-rx", *options, devices=devices, memory=hugepages(PREFIX))


class Secondary(Program):
    def __init__(self):
        program = os.environ["RDMAPMD_TEST_SECONDARY"]
        super().__init__(program, *lcores(2), *SECONDARY, env=preloading(*LIKE_TESTPMD))
        self.frames_sent = 0

    def __enter__(self):
        self.expect("ports: 2\n")
        return self

    def ask(self, command, port=0, count=0):
        self.type(f"{command} {port} {count}")
        return int(self.expect(r"(?m)^= -?\d+\n").split()[-1])

    def quit(self):
        self.type("quit")
        self.wait()

    def assert_sends(self, wire, count=20):
        numbers = [2 * (self.frames_sent + i) % 256 for i in range(count)]
        self.frames_sent += count
        assert self.ask("send", 1, count) == count
        assert wire.receive(count) == [bytes([n] * 12 + [255] * 2 + [n] * 986) for n in numbers]

    def assert_forwards(self, wires):
        frames = assorted()
        wires[0].send(frames)
        assert self.ask("forward", 0, len(frames)) == len(frames)
        assert wires[1].receive(len(frames)) == frames


def verbs_files(secondary: Secondary) -> list[str]:
    process = Path("/proc", str(secondary.ask("pid")))
    names = (process / "maps").read_text().splitlines()
    names += [os.path.realpath(fd) for fd in (process / "fd").iterdir()]
    return [name for name in names if "uverbs" in name]


def assert_primary_forwards(primary, wires):
    with primary.forwarding():
        assert passed(wires, assorted()) == assorted()


class TestRunningPrimary:
    @pytest.fixture(scope="class")
    def primary(self):
        # Fast free allows a single pool.
        with primary_process("--tx-offloads=0") as primary:
            yield primary

    @pytest.fixture
    def secondary(self, primary):
        primary.do("clear port stats all")
        with Secondary() as secondary:
            yield secondary
            secondary.quit()

    def test_either_process_forwards_and_both_see_the_counts(self, primary, secondary, wires):
        for _ in range(10):
            secondary.assert_forwards(wires)
        assert primary.stats(1)["TX-packets"] == secondary.ask("ipackets") == 400
        assert_primary_forwards(primary, wires)
        assert primary.stats(0)["RX-packets"] == secondary.ask("ipackets") == 441

    def test_it_goes_on_after_the_primary_restarts_the_ports(self, primary, secondary, wires):
        secondary.assert_forwards(wires)
        primary.do("port stop all")
        primary.do("port config all rxd 512", "port config all txd 512", "port start all")
        secondary.assert_forwards(wires)

    def test_its_pool_is_pinned_from_the_first_send_until_freed(self, primary, secondary, wires):
        def pinned():
            return primary.xstats(1)["mr_pinned_bytes"]

        before = pinned()
        addresses = set()
        for _ in range(3):
            addresses.add(secondary.ask("create"))
            assert pinned() == before
            secondary.assert_sends(wires[1])
            assert pinned() > before + 4095 * 2048
            assert secondary.ask("free", 1) == 0
            assert pinned() == before
        # The same address had new pages each time.
        assert len(addresses) == 1

    def test_its_send_queue_recovers_from_an_error(self, primary, secondary, wires):
        secondary.ask("create")
        inject("tx-error,port=1")
        wait_until(lambda: secondary.ask("send", 1, 1) and secondary.ask("oerrors", 1), "the error")
        lost = secondary.ask("oerrors", 1)
        secondary.frames_sent = primary.stats(1)["TX-packets"]
        wires[1].receive(secondary.frames_sent - lost)
        secondary.assert_sends(wires[1])
        assert secondary.ask("free", 1) == 0
        assert primary.stats(1)["TX-errors"] == lost

    def test_proc_info_shows_the_port(self, primary, wires):
        primary.do("clear port xstats all")
        assert_primary_forwards(primary, wires)

        def show(option):
            return run("dpdk-proc-info", *SECONDARY, "--", "-p", "1", option)

        assert re.search(r"RX-packets: 41\b", show("--stats"))
        xstats = dict(re.findall(r"(?m)^(\w+): (\d+)$", show("--xstats")))
        assert xstats["rx_q0_packets"] == "41"
        assert int(xstats["mr_pinned_bytes"]) == primary.xstats(0)["mr_pinned_bytes"] > 0
        port = show("--show-port")
        assert "driver net_rdmapmd" in port and "Link up" in port
        show("--stats-reset")
        assert primary.stats(0)["RX-packets"] == 0
        assert_primary_forwards(primary, wires)

    def test_dumpcap_captures_what_the_primary_forwards(self, primary, wires, tmp_path):
        capture = tmp_path / "port0.pcapng"
        frames = assorted()
        # It takes no EAL options.
        env = preloading(*LIKE_TESTPMD, "librte_net_rdmapmd.so")
        command = ("dpdk-dumpcap", "-i", "0", "-c", len(frames), "-w", capture)
        with primary.forwarding(), Program(*command, env=env) as dumpcap:
            dumpcap.expect("Packets captured: ")
            wires[0].send(frames)
            assert wires[1].receive(len(frames)) == frames
            dumpcap.wait()
        with contextlib.closing(RawPcapNgReader(str(capture))) as reader:
            assert [frame for frame, _ in reader] == frames


def test_the_primary_outlives_a_secondary_killed_while_sending(wires):
    with primary_process("--tx-offloads=0") as primary:
        with Secondary() as doomed:
            doomed.ask("create")
            doomed.type("send 0 1000000000")
            wait_until(lambda: primary.stats(0)["TX-packets"] > 100, "the secondary to send")
            doomed.kill()
        primary.do("port stop all", "port start all")
        assert_primary_forwards(primary, wires)
        with Secondary() as successor:
            successor.assert_forwards(wires)
            successor.ask("create")
            successor.assert_sends(wires[1])
            assert successor.ask("free", 1) == 0
            successor.quit()


def test_a_secondary_killed_inside_a_burst_does_not_keep_others_memory_pinned(wires):
    with primary_process("--tx-offloads=0") as primary, Secondary() as survivor:
        survivor.ask("create")
        survivor.assert_sends(wires[1])
        assert survivor.ask("reclaim", 1) == 0
        with Secondary() as doomed:
            doomed.ask("create")
            doomed.type("die 1 0")
            doomed.wait(-signal.SIGKILL)
        held = primary.xstats(1)["mr_pinned_bytes"]
        assert survivor.ask("free", 1) == 0
        primary.expect("died in a call on Tx queue 0")
        assert primary.xstats(1)["mr_pinned_bytes"] < held - 4095 * 2048

        survivor.ask("create")
        survivor.assert_sends(wires[1])
        assert_primary_forwards(primary, wires)
        assert survivor.ask("free", 1) == 0
        survivor.quit()


def test_a_pinned_stretch_follows_the_pages_that_a_secondary_maps_and_frees(wires):
    primary = primary_process("--tx-offloads=0", devargs="mr_mempool_reg_en=0")
    with primary, Secondary() as secondary:
        addresses = set()
        for _ in range(3):
            addresses.add(secondary.ask("create"))
            secondary.assert_sends(wires[1])
            assert secondary.ask("free", 1) == 0
            assert_primary_forwards(primary, wires)
        assert len(addresses) == 1
        secondary.quit()


def test_a_secondary_lets_go_of_the_device_when_the_primary_is_killed(wires):
    with primary_process("--tx-offloads=0") as primary, Secondary() as orphan:
        orphan.assert_forwards(wires)
        orphan.ask("create")
        assert verbs_files(orphan) != []
        primary.kill()
        # Linux removes the primary's rules when the last of these goes.
        wait_until(lambda: verbs_files(orphan) == [], "the secondary to let go")
        assert orphan.ask("ipackets") == 40
        assert orphan.ask("offer", 1) == 0
        assert "net_rdmapmd1: the primary process has ended" in orphan.output
        orphan.quit()
    with primary_process() as primary, Secondary() as secondary:
        assert_primary_forwards(primary, wires)
        secondary.assert_forwards(wires)
        secondary.quit()
