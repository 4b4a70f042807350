# SPDX-License-Identifier: BSD-3-Clause
"""Has testpmd forward frames from wire0 to wire1. Usage: play.py [--cases=FILE] EAL-ARGUMENTS.

With the cases of edits.py it also tries those, and timed sending, and ends with the results as a
line of JSON. It does without scapy, which an emulated CPU loads slowly.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from stock.frames import plain

ETH_P_ALL = 3
SOL_PACKET, PACKET_AUXDATA = 263, 8
PATIENCE = 300
LENGTHS = range(60, 1515, 7)
BURST = 16
SEND_ON_TIMESTAMP = 1 << 21
TIMED_FRAMES = 50  # For each of two queues.
TIMED_GAP_NS = 20_000_000


class Testpmd(subprocess.Popen):
    def __init__(self, eal, options):
        command = ["stdbuf", "-oL", "dpdk-testpmd", "--no-huge", "-m", "128", "--no-telemetry"]
        cpus = ",".join(map(str, os.sched_getaffinity(0)))
        command += [
            "--lcores",
            f"0@({cpus}),1@({cpus})",
            *eal,
            "--",
            "-i",
            "--total-num-mbufs",
            "4096",
            *options,
        ]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def say(self, *commands):
        """Returns once they have run, and passes on what they printed."""
        for command in commands:
            print(command, "show port summary 0", sep="\n", file=self.stdin, flush=True)
            while "Number of available ports" not in (line := self.stdout.readline()):
                if not line:
                    sys.exit(f"testpmd ended at: {command}")
                print(line, end="")


def wire(name):
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    end.bind((name, ETH_P_ALL))
    end.settimeout(PATIENCE)
    return end


def forward(sender, receiver):
    frames = [plain(length) for length in LENGTHS]
    for first in range(0, len(frames), BURST):
        burst = frames[first : first + BURST]
        for sent in burst:
            sender.send(sent)
        for sent in burst:
            if receiver.recv(2048) != sent:
                sys.exit(f"the frame of {len(sent)} bytes was changed or lost")
    print(f"forwarded {len(frames)} frames")


def receive(receiver):
    """Linux takes a VLAN tag off a frame that it receives, and reports it on the side."""
    data, notes, _, _ = receiver.recvmsg(2048, socket.CMSG_SPACE(20))
    tci = notes[0][2][16:18][::-1]
    return data[:12] + (b"\x81\x00" + tci if any(tci) else b"") + data[12:]


def play(testpmd, sender, receiver, case):
    """A frame that should have been dropped takes the place of a later one."""
    testpmd.say(*case["commands"])
    sender.send(bytes.fromhex(case["frame"]))
    return case["wanted"] and receive(receiver).hex()


def timed_frames_are_held(testpmd, receiver):
    """Load can only make them later."""
    testpmd.say("stop", "set verbose 0", "set fwd txonly", "set burst 1", "set portlist 1")
    testpmd.say("flow flush 1", f"set txtimes {TIMED_GAP_NS},0")
    start = time.monotonic_ns()
    testpmd.say("start")
    for _ in range(2 * TIMED_FRAMES):
        receiver.recv(2048)
    return time.monotonic_ns() - start >= (TIMED_FRAMES - 1) * TIMED_GAP_NS


def main():
    eal, cases, options, results = sys.argv[1:], {}, [], {}
    if eal[0].startswith("--cases="):
        cases = json.loads(Path(eal.pop(0).partition("=")[2]).read_text())
        options = ["--rxq=2", "--txq=2", f"--tx-offloads={SEND_ON_TIMESTAMP:#x}"]
    with Testpmd(eal, options) as testpmd:
        try:
            testpmd.say("start")
            ends = wire("wire0"), wire("wire1")
            ends[1].setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
            forward(*ends)
            if cases:
                results["frames"] = {name: play(testpmd, *ends, cases[name]) for name in cases}
                results["timed frames were held"] = timed_frames_are_held(testpmd, ends[1])
            testpmd.say("stop")
        finally:
            testpmd.communicate("quit\n")
    print(json.dumps(results))
    sys.exit(testpmd.returncode)


if __name__ == "__main__":
    main()
