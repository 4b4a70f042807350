# SPDX-License-Identifier: BSD-3-Clause
"""Runs a program on the model, and reaches its interfaces from outside."""

import json
import os
import select
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stock.program import DPDK_RELEASE

SIM = os.environ["RDMAPMD_SIM"]
DEADLINE = 60
# The kernel interfaces that net_mlx5 can use. Later releases import their device, by ioctl.
NET_MLX5_UVERBS = ["ioctl", "write"] if DPDK_RELEASE < (23, 0) else ["ioctl"]

# After an error completion net_mlx5 dumps its rings into /var/log.
PRIVATE_LOGS = ["unshare", "-m", "sh", "-c", 'mount -n -t tmpfs none /var/log && exec "$@"', "sh"]

SOL_PACKET = 263
PACKET_AUXDATA = 8
PACKET_IGNORE_OUTGOING = 23
TP_STATUS_VLAN_VALID = 1 << 4


def sim(*arguments, **options):
    """Runs the launcher to its end."""
    return subprocess.run(
        [SIM, *map(str, arguments)], capture_output=True, text=True, timeout=DEADLINE, **options
    )


class Interface:
    def __init__(self, fd):
        self.socket = socket.socket(fileno=fd)
        self.socket.settimeout(DEADLINE)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)

    def send(self, *frames):
        for frame in frames:
            self.socket.send(bytes(frame))

    def receive(self):
        frame, extras, _, _ = self.socket.recvmsg(65536, 64)
        status, *_, tag, tag_type = struct.unpack("IIIHHHH", extras[0][2])
        # The kernel takes a VLAN tag out of the frame.
        if status & TP_STATUS_VLAN_VALID:
            return frame[:12] + struct.pack("!HH", tag_type, tag) + frame[12:]
        return frame


class Run:
    """A command on the model. After the `with` block, `report` holds the model's report."""

    def __init__(self, options, command):
        self.directory = tempfile.TemporaryDirectory()
        self.report_file = Path(self.directory.name, "report.json")
        self.output = ""
        ours, theirs = socket.socketpair()
        lender = [sys.executable, "-S", Path(__file__).with_name("lend_sockets.py")]
        self.process = subprocess.Popen(
            [SIM, *options, "--report", self.report_file, "--"]
            + [*lender, str(theirs.fileno()), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[theirs.fileno()],
            bufsize=0,
        )
        theirs.close()
        with ours:
            names, fds, _, _ = socket.recv_fds(ours, 1024, 16)
        self.interfaces = dict(zip(names.decode().split(), map(Interface, fds), strict=True))

    def __getitem__(self, name):
        return self.interfaces[name]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.finish()
        finally:
            self.process.terminate()
            for interface in self.interfaces.values():
                interface.socket.close()
            self.process.stdin.close()
            self.process.wait(DEADLINE)
            self.directory.cleanup()
            print(self.output)

    def finish(self):
        self.output += self.process.communicate(timeout=DEADLINE)[0].decode()
        assert self.process.returncode == 0
        self.report = json.loads(self.report_file.read_text())

    def expect(self, text, since=0, count=1):
        """Waits for the text, and returns the output from position `since` on."""
        deadline = time.monotonic() + DEADLINE
        while self.output.count(text, since) < count:
            ready = select.select([self.process.stdout], [], [], deadline - time.monotonic())[0]
            more = os.read(self.process.stdout.fileno(), 65536) if ready else b""
            assert more, f"no {text!r} in:\n{self.output}"
            self.output += more.decode()
        return self.output[since:]


class Testpmd(Run):
    """The distribution's testpmd with net_mlx5 on both ports."""

    __test__ = False

    def __init__(self, options=(), devargs="", arguments=()):
        ports = [f"-a0000:af:00.{port},dv_flow_en=0,{devargs}".rstrip(",") for port in (0, 1)]
        eal = ["--no-huge", "-m256", "--iova-mode=va", "--no-telemetry", *ports]
        # The lcores may run on any CPU, so that one is enough.
        cpus = ",".join(map(str, os.sched_getaffinity(0)))
        super().__init__(
            ["--lossless", *options],
            [*PRIVATE_LOGS, "stdbuf", "-oL", "dpdk-testpmd", f"--lcores=(0,1)@({cpus})", *eal, "--"]
            + ["-i", "--total-num-mbufs=8192", "--no-mlockall", "--no-flush-rx", *arguments],
        )
        self.expect("testpmd> ")

    def command(self, *lines):
        start = len(self.output)
        for line in lines:
            since = len(self.output)
            self.process.stdin.write(line.encode() + b"\n")
            assert "Bad arguments" not in self.expect("testpmd> ", since)
        return self.output[start:]

    def finish(self):
        self.process.stdin.write(b"quit\n")
        super().finish()

    def total(self, counter):
        return sum(port[counter] for port in self.report["ports"])
