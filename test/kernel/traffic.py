# SPDX-License-Identifier: BSD-3-Clause
"""Runs in the guest: has testpmd forward frames from wire0 to wire1, and compares them.

Its arguments are EAL's. It needs only the standard library, which an emulated CPU loads quickly.
"""

import random
import socket
import subprocess
import sys

ETH_P_ALL = 3
ETHER_TYPE = b"\x88\xb5"
PATIENCE = 300
LENGTHS = range(60, 1515, 7)
BURST = 16


def wire(name: str) -> socket.socket:
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    end.bind((name, ETH_P_ALL))
    end.settimeout(PATIENCE)
    return end


def frame(length: int) -> bytes:
    header = bytes.fromhex("02000000aa01 02000000aa02") + ETHER_TYPE
    return header + random.Random(length).randbytes(length - len(header))


def main() -> None:
    command = ["stdbuf", "-oL", "dpdk-testpmd", "--no-huge", "-m", "128", "--no-telemetry"]
    command += ["--lcores", "0@0,1@0", *sys.argv[1:], "--", "--total-num-mbufs", "2048"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as testpmd:
        if not any("Press enter to exit" in line for line in testpmd.stdout or []):
            sys.exit("testpmd did not start")
        sender, receiver = wire("wire0"), wire("wire1")
        frames = [frame(length) for length in LENGTHS]
        for first in range(0, len(frames), BURST):
            burst = frames[first : first + BURST]
            for sent in burst:
                sender.send(sent)
            for sent in burst:
                if receiver.recv(2048) != sent:
                    sys.exit(f"the frame of {len(sent)} bytes was changed or lost")
        testpmd.communicate("\n")
    print(f"forwarded {len(frames)} frames")
    sys.exit(testpmd.returncode)


if __name__ == "__main__":
    main()
