# SPDX-License-Identifier: BSD-3-Clause
"""The far end of a cable: as a packet socket, or as a host with a network stack."""

import contextlib
import ctypes
import itertools
import os
import random
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

from .program import DEADLINE, run

ETH_P_ALL = 3
SOL_PACKET = 263
PACKET_AUXDATA = 8
PACKET_IGNORE_OUTGOING = 23
TP_STATUS_VLAN_VALID = 1 << 4
SO_RCVBUFFORCE = 33
CLONE_NEWNET = 0x40000000
AUXDATA = struct.Struct("IIIHHHH")


class Wire:
    """Sends frames on an interface, and holds all that arrive there from now on."""

    def __init__(self, interface):
        self.interface = interface
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self._socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self._socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 23)
        except PermissionError:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 23)
        self._socket.settimeout(DEADLINE)
        self._socket.bind((interface, ETH_P_ALL))

    def close(self):
        self._socket.close()

    def send(self, frames):
        for frame in frames:
            self._socket.send(bytes(frame))

    def _next(self):
        try:
            frame, notes, _, _ = self._socket.recvmsg(65536, socket.CMSG_SPACE(AUXDATA.size))
        except TimeoutError:
            raise AssertionError(f"a frame never reached {self.interface}") from None
        status, *_, tag, protocol = AUXDATA.unpack(notes[0][2])
        # The kernel takes the outer VLAN tag out of every frame.
        if status & TP_STATUS_VLAN_VALID:
            frame = frame[:12] + struct.pack("!HH", protocol, tag) + frame[12:]
        return frame

    def _frames(self):
        """Other traffic must not keep a test waiting for ever."""
        end = time.monotonic() + DEADLINE
        while time.monotonic() < end:
            yield self._next()
        raise AssertionError(f"a frame never reached {self.interface}")

    def receive(self, count, only=None):
        return list(itertools.islice(filter(only, self._frames()), count))

    def receive_before(self, last):
        """The frames ahead of a known one: the way to see an absence without waiting it out."""
        return list(itertools.takewhile(last.__ne__, self._frames()))


class Host:
    """An interface in a network namespace of its own, so that its traffic has to take the cable."""

    def __init__(self, interface, address):
        self.interface = interface
        self.address = address
        self._home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self._libc = ctypes.CDLL(None, use_errno=True)
        assert self._libc.unshare(CLONE_NEWNET) == 0
        self._namespace = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self._enter(self._home)
        run("ip", "link", "set", interface, "netns", self._path(self._namespace))
        with self._entered(), contextlib.suppress(FileNotFoundError):  # noqa: SIM117
            with open(f"/proc/sys/net/ipv6/conf/{interface}/disable_ipv6", "w") as setting:
                setting.write("1")
        self.run("ip", "address", "add", f"{address}/24", "dev", interface)
        self.run("ip", "link", "set", interface, "mtu", "1500", "up")

    @staticmethod
    def _path(descriptor):
        return f"/proc/{os.getpid()}/fd/{descriptor}"

    def _enter(self, namespace):
        assert self._libc.setns(namespace, CLONE_NEWNET) == 0

    @contextlib.contextmanager
    def _entered(self):
        self._enter(self._namespace)
        try:
            yield
        finally:
            self._enter(self._home)

    def run(self, *command):
        """The model is out of reach from here, and is left out."""
        with self._entered():
            return run(*command, env=os.environ | {"LD_PRELOAD": ""})

    def socket(self):
        with self._entered():
            return socket.socket()

    def wire(self):
        with self._entered():
            return Wire(self.interface)

    def ping(self, address, size=56):
        """Five requests must be answered, each once and with its own payload."""
        output = self.run("ping", "-n", "-A", "-c5", f"-w{DEADLINE - 1}", f"-s{size}", address)
        assert not any(word in output for word in ("DUP!", "wrong data", "BAD CHECKSUM")), output
        assert output.count(f"{size + 8} bytes from {address}") >= 5, output

    def close(self):
        self.run("ip", "link", "set", self.interface, "netns", self._path(self._home))
        run("ip", "link", "set", self.interface, "mtu", "16384", "up")
        os.close(self._namespace)
        os.close(self._home)


@contextlib.contextmanager
def tcp_connection(client, listener, address):
    """Connect two new sockets, and yield the two ends."""
    with client, listener:
        listener.settimeout(DEADLINE)
        client.settimeout(DEADLINE)
        listener.bind((address, 0))
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            server.settimeout(DEADLINE)
            yield client, server


def transfer(sender, receiver, size):
    """So many random bytes must arrive intact."""
    data = random.Random(size).randbytes(size)
    arrived = bytearray()
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(sender.sendall, data)
        while len(arrived) < size and (piece := receiver.recv(size - len(arrived))):
            arrived += piece
        sending.result()
    intact = arrived == data
    assert intact
