# SPDX-License-Identifier: BSD-3-Clause
"""The distribution's dpdk-testpmd, driven through its prompt."""

import contextlib
import itertools
import re
from dataclasses import dataclass

from .frames import BROADCAST, plain
from .program import Program, lcores, no_hugepages, ports, wait_until

# It is written a letter at a time, so each port's events, and other messages, can land inside it.
PROMPT = r"(?:\nPort \d+: .* event\n)*(?:.*\n){0,3}?".join("testpmd> ")
COMPLAINT = re.compile(
    r"(?i)bad arguments|command not found|invalid|fail|error|cannot|can not|not supported|please"
)
MBUFS = 8191

_markers = itertools.count(10000)


def marker(dst=BROADCAST):
    """A frame unlike any other, to send behind those under test."""
    return plain(dst=dst, seed=next(_markers))


@dataclass
class Mbuf:
    """What `set verbose` prints of a received packet."""

    queue: int
    length: int
    segments: int
    types: set
    flags: set
    rss_hash: int | None
    vlan: int | None

    @classmethod
    def parse(cls, text):
        def number(name):
            found = re.search(rf"{name}=(\w+)", text)
            return found and int(found[1], 0)

        types = re.search(r"hw ptype: ([^-]*)", text)
        return cls(
            queue=number("Receive queue"),
            length=number(" length"),
            segments=number("nb_segs"),
            types=set(types[1].split() if types else []),
            flags=set(re.findall(r"RTE_MBUF_F_RX_(\w+)", text)),
            rss_hash=number("RSS hash"),
            vlan=number("VLAN tci"),
        )


class Testpmd(Program):
    """Has one polling lcore, whatever the number of ports and queues."""

    __test__ = False

    def __init__(self, *options, devices=None, memory=None, wrapper=(), cores=(0, 1)):
        super().__init__(
            *wrapper,
            "dpdk-testpmd",
            *lcores(*cores),
            *(memory or no_hugepages()),
            *(devices or ports(0, 1)),
            "--",
            "--interactive",
            "--no-mlockall",
            f"--total-num-mbufs={MBUFS}",
            *options,
        )
        self.cleanup = contextlib.ExitStack()

    def __enter__(self):
        try:
            self.expect(PROMPT)
        except BaseException:
            super().__exit__()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.poll() is None:
                self.type("quit")
                self.wait()
        finally:
            super().__exit__()

    def ask(self, command):
        """Run a command, whatever comes of it, and return its output."""
        self.type(command)
        return self.expect(PROMPT)

    def do(self, *commands):
        """Run commands that must succeed."""
        for command in commands:
            output = self.ask(command)
            assert not COMPLAINT.search(output), output

    def change(self, command, undo):
        """Run a command, and another when the test ends."""
        self.do(command)
        self.cleanup.callback(self.do, undo)

    def _while_stopped(self, commands):
        self.do("port stop all", *commands, "port start all")

    def reconfigure(self, *commands, undo):
        """The same, for commands that need the ports stopped."""
        self.cleanup.callback(self._while_stopped, undo)
        self._while_stopped(commands)

    @contextlib.contextmanager
    def forwarding(self, engine="io"):
        self.do(f"set fwd {engine}", "start")
        try:
            yield
        finally:
            self.ask("stop")

    def stats(self, port):
        text = self.ask(f"show port stats {port}")
        return {name: int(value) for name, value in re.findall(r"([RT]X-\w+): +(\d+)", text)}

    def xstats(self, port):
        text = self.ask(f"show port xstats {port}")
        return {name: int(value) for name, value in re.findall(r"(?m)^(\w+): (\d+)$", text)}

    def info(self, port):
        """The port's properties, without its rules, or news of events and queues."""
        lines = re.findall(r"(?m)^\s*(\w[^:\n]*): (.*)$", self.ask(f"show port info {port}"))
        passing = re.compile(r"(Port|.x queue) \d|rule ")
        return {key: value for key, value in lines if not passing.match(key)}

    def await_link(self, port, status):
        wait_until(lambda: self.info(port)["Link status"] == status, f"link {status}")

    def mbufs(self, wire, frames):
        """Send the frames, and return the mbufs that port 0 made of them, in the same order."""
        self.do("set verbose 1")
        found = []
        with self.forwarding("rxonly"):
            for frame in frames:
                wire.send([frame])
                found.append(Mbuf.parse(self.expect(r"ol_flags: .*\n")))
        self.do("set verbose 0")
        return found


def passed(wires, frames):
    """Those of the frames that a program now forwards, unchanged, over a single queue."""
    last = marker()
    wires[0].send([*frames, last])
    return wires[1].receive_before(last)
